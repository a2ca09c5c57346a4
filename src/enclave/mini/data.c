// POST /data. Its body says what is asked and of whom, so the first part of it decides who pays for reading the rest.

#include "enclave/api/access.h"
#include "enclave/apps/state.h"
#include "enclave/auth/staff.h"
#include "enclave/mini/commands.h"
#include "enclave/mini/fields.h"
#include "enclave/mini/routes.h"
#include "enclave/task/sliced.h"
#include "enclave/task/wipe.h"
#include "wire/json_write.h"

// The command and its app must be named this early in a large body.
#define OPENING_BYTES (20 * KIB)

struct command {
    const char *key;
    enum access access;
    result (*manage)(struct order *order, struct err *err);
    result (*invoke)(struct invocation *invocation, struct err *err);  // for ACCESS_APP_RULE
    bool is_call;          // its body may be large, and it reads that itself
    bool has_default_app;  // an empty name stands for the only app
    bool says_not_found;   // an unknown app has a reply of its own
};

static const struct command commands[] = {
    {"wasm_call", ACCESS_APP_RULE, .invoke = mini_call_tagged, .is_call = true},
    {"connect_call", ACCESS_APP_RULE, .invoke = mini_call_named, .is_call = true, .has_default_app = true},
    {"wasm_schema", ACCESS_APP_RULE, .invoke = mini_schema, .says_not_found = true},
    {"mcp_tools", ACCESS_APP_RULE, .invoke = mini_manifest, .has_default_app = true, .says_not_found = true},
    {"app_roles", ACCESS_APP_RULE, .invoke = mini_roles},
    {"wasm_load", ACCESS_TENANT, mini_load},
    {"wasm_unload", ACCESS_TENANT, mini_unload},
    {"wasm_freeze", ACCESS_TENANT, mini_freeze},
    {"wasm_set_dependencies", ACCESS_TENANT, mini_set_dependencies},
    {"wasm_list", ACCESS_OBSERVER, mini_list},
};

void mini_open_reply(struct buf *out, const char *status, struct slice name) {
    json_open(out, '{');
    json_member_text(out, "status", status);
    json_key(out, "name");
    json_string(out, name);
}

static result refuse_token(struct api_request *request, struct err *err) {
    request->is_call = false;
    request->failure_status = 0;
    return FAIL(err, ERR_UNAUTHENTICATED, "invalid or expired token");
}

result mini_check_platform_token(struct api_request *request, struct err *err) {
    struct slice token = api_bearer_token(request);
    enum staff_role role = STAFF_NONE;
    result verified = staff_may_own(token) ? staff_verify(token, &role, err) : OK;
    return verified.code == ERR_UNAUTHENTICATED ? refuse_token(request, err) : verified;
}

struct slice mini_app_token(const struct api_request *request) {
    struct slice token = api_app_token(request);
    return token.data == api_bearer_token(request).data && staff_may_own(token) ? SLICE("") : token;
}

// A small body stays where it is. The start of a large one is copied to `room`.
static result read_opening(struct exchange *exchange, struct buf *room, struct slice *opening, struct err *err) {
    if (exchange_has_whole_body(exchange)) {
        return exchange_read(exchange, opening, err);
    }
    while (room->len < OPENING_BYTES && !exchange_has_whole_body(exchange)) {
        struct slice piece;
        TRY(exchange_read(exchange, &piece, err));
        TRY(piece.len ? sliced_append(room, piece, "the body", err) : OK);
    }
    *opening = buf_slice(room);
    return OK;
}

// The object may be cut short anywhere after the key.
static result find_command(struct slice opening, const struct command **out, struct lookup *fields, struct err *err) {
    struct lookup root;
    struct lookup_walk walk = {0};
    result read = lookup_root(opening, &root, err);
    for (read = failed(read) ? read : lookup_first(root, &walk, err); !failed(read) && walk.has_item;
         read = lookup_next(&walk, err)) {
        for (*out = commands; *out < commands + COUNT_OF(commands); ++*out) {
            if (json_string_equals(walk.key, slice_from_text((*out)->key))) {
                *fields = walk.item;
                REQUIRE(fields->kind == JSON_OBJECT, err, ERR_MALFORMED, "%s must be an object", (*out)->key);
                return OK;
            }
        }
    }
    TRY(read);
    return FAIL(err, ERR_UNSUPPORTED, "the body names no command that this server has, such as wasm_call");
}

// Likewise. A member that does not lie whole in the opening is left empty.
static result peek_string(struct lookup fields, const char *key, struct json_string *out, struct err *err) {
    struct lookup_walk walk = {0};
    result read = lookup_first(fields, &walk, err);
    while (!failed(read) && walk.has_item && !json_string_equals(walk.key, slice_from_text(key))) {
        read = lookup_next(&walk, err);
    }
    read = failed(read) || !walk.has_item ? read : lookup_string(walk.item, out, err);
    if (read.code == ERR_MALFORMED) {
        *out = (struct json_string){0};
        return OK;
    }
    return read;
}

static result peek_text(struct lookup fields, const char *key, char *out, size_t size, struct err *err) {
    struct json_string string = {0};
    TRY(peek_string(fields, key, &string, err));
    REQUIRE(string.len < size, err, ERR_NOT_FOUND, "there is no %s '%s'", key, PRINTABLE(string.raw));
    out[string.len] = '\0';
    json_string_take(&string, (uint8_t *)out, string.len);
    return OK;
}

static result invoke(struct api_request *request, const struct command *command, struct slice opening,
                     struct lookup fields, struct err *err) {
    bool is_whole = exchange_has_whole_body(request->exchange);
    REQUIRE(is_whole || command->is_call, err, ERR_LIMIT, "the body of %s is larger than the limit of %zu bytes",
            command->key, EXCHANGE_GATHER_BYTES);
    TRY(mini_check_platform_token(request, err));
    struct invocation invocation = {request, .opening = opening, .arguments = fields};
    struct name app = {0};
    struct json_string token = {0};
    TRY(is_whole ? field_name(fields, "app", &app, err) : peek_text(fields, "app", app.text, sizeof app.text, err));
    result found = !*app.text && command->has_default_app ? mini_only_app(request, &app, err) : OK;
    TRY(is_whole ? found : OK);
    REQUIRE(*app.text || is_whole, err, ERR_MALFORMED, "a large body must name its app in the first %zu bytes",
            OPENING_BYTES);
    TRY(peek_text(fields, "function", invocation.function, sizeof invocation.function, err));
    TRY(peek_string(fields, "app_auth", &token, err));
    invocation.app_name = name_slice(&app);
    invocation.token = token.len ? token.raw : mini_app_token(request);
    result outcome = command->invoke(&invocation, err);
    if (outcome.code == ERR_NOT_FOUND && command->says_not_found) {
        mini_open_reply(&request->reply, "not_found", invocation.app_name);
        json_close(&request->reply, '}');
        return OK;
    }
    return outcome;
}

static result authorise(struct api_request *request, enum access access, struct err *err) {
    const char *role = access == ACCESS_OBSERVER ? "monitoring" : "manager";
    REQUIRE(api_bearer_token(request).len, err, ERR_UNAUTHENTICATED, "OIDC authentication required (%s role)", role);
    result outcome = api_authorise(request, access, err);
    REQUIRE(outcome.code != ERR_DENIED, err, ERR_DENIED, "%s role required", role);
    return outcome.code == ERR_UNAUTHENTICATED ? refuse_token(request, err) : outcome;
}

static result read_order(struct order *order, const struct command *command, struct slice opening, struct err *err) {
    struct exchange *exchange = order->request->exchange;
    struct lookup root;
    TRY(exchange_check_body_size(exchange, 0, order->body.limit, err));
    TRY(sliced_reserve(&order->body, exchange_body_size(exchange), "the body", err));
    buf_put(&order->body, opening);
    TRY(exchange_read_all(exchange, &order->body, err));
    TASK_ACTIVITY(ACTIVITY_JSON);
    TRY(lookup_checked_object(buf_slice(&order->body), "the body", &root, err));
    return field_required(root, command->key, JSON_OBJECT, &order->fields, err);
}

static result manage(struct api_request *request, const struct command *command, struct slice opening,
                     struct err *err) {
    TRY(binding_check_attested(&request->exchange->binding, err));
    TRY(authorise(request, command->access, err));
    DEFER(api_leave_tenant) struct api_stay stay = {0};
    TRY(request->tenant ? api_enter_tenant(request, &stay, err) : OK);
    TRY(request->tenant ? state_require(request->tenant, api_bearer_token(request), err) : OK);
    size_t limit = command->manage == mini_load ? EXCHANGE_BODY_MAX_BYTES : CONTROL_MAX_BYTES;
    struct order order = {request, .body = buf_with_limit(limit)};
    result outcome = read_order(&order, command, opening, err);
    outcome = failed(outcome) ? outcome : command->manage(&order, err);
    buf_free(&order.body);
    wipe_freed_memory();
    api_reply(request, outcome, err);
    return OK;
}

result mini_data_post(struct api_request *request, struct err *err) {
    // Enclave OS's clients take any other status for a failure of the transport.
    request->is_call = true;
    request->failure_status = 200;
    DEFER(buf_free) struct buf room = buf_with_limit(EXCHANGE_BODY_MAX_BYTES);
    struct slice opening = {0};
    TRY(exchange_check_body_size(request->exchange, 0, room.limit, err));
    TRY(read_opening(request->exchange, &room, &opening, err));
    TRY(exchange_has_whole_body(request->exchange) ? json_check(opening, err) : OK);
    const struct command *command = NULL;
    struct lookup fields = {0};
    TRY(find_command(opening, &command, &fields, err));
    return command->invoke ? invoke(request, command, opening, fields, err) : manage(request, command, opening, err);
}
