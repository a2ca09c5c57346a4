#include "enclave/api/request.h"

#include "enclave/platform/tally.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"
#include "wire/url.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (16 * KIB - 64)

struct api_request api_request_new(struct exchange *exchange) {
    return (struct api_request){.exchange = exchange, .reply = buf_with_limit(API_REPLY_MAX_BYTES)};
}

void api_add_field(struct api_request *request, const char *format, ...) {
    char line[API_FIELDS_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    size_t len = strlen(request->fields);
    ASSERT(snprintf(request->fields + len, sizeof request->fields - len, "%s\r\n", line) <
           (int)(sizeof request->fields - len));
}

struct slice api_bearer_token(const struct api_request *request) {
    struct slice value;
    bool is_bearer = http_head_find(exchange_head(request->exchange), "authorization", &value) == 1 &&
                     slice_is_nocase(slice_take_field(&value, ' '), "bearer");
    return is_bearer ? slice_trim(value) : (struct slice){0};
}

struct slice api_app_token(const struct api_request *request) {
    struct slice value;
    return http_head_find(exchange_head(request->exchange), "x-app-auth", &value) == 1 ? value
                                                                                       : api_bearer_token(request);
}

result api_query_take(struct slice *query, struct query_item *item, struct err *err) {
    struct slice encoded = slice_take_field(query, '&');
    item->name = slice_take_field(&encoded, '=');
    // A plus stands for a space, as curl and most HTTP libraries write a query.
    DEFER(buf_free) struct buf spaced = buf_with_limit(encoded.len);
    for (uint8_t byte = 0; slice_take_u8(&encoded, &byte);) {
        buf_put_u8(&spaced, byte == '+' ? ' ' : byte);
    }
    TRY(buf_finish(&spaced, "the query", err));
    REQUIRE(url_decode(buf_slice(&spaced), item->text, sizeof item->text), err, ERR_MALFORMED,
            "the value of %s is badly percent-encoded, or longer than %zu bytes", PRINTABLE(item->name),
            API_QUERY_VALUE_MAX_BYTES);
    item->value = slice_from_text(item->text);
    return OK;
}

result api_hold_own_app(const struct api_request *request, struct app **out, struct err *err) {
    struct app *app = NULL;
    TRY(app_find(request->parts[0], &app, err));
    REQUIRE(app->tenant == request->tenant, err, ERR_DENIED, "the app '%s' belongs to another tenant", app->name.text);
    *out = app_hold(app);
    return OK;
}

result api_lock_own_app(const struct api_request *request, struct lock_turn *turn, struct app **out, struct err *err) {
    TRY(lock_acquire(&request->tenant->changing, turn, err));
    return api_hold_own_app(request, out, err);
}

result api_require_ruled(const struct app *app, const char *what, struct err *err) {
    struct slice unruled = rule_get(&app->release->settings.rule, RULE_UNRULED);
    REQUIRE(!unruled.len, err, ERR_CONFLICT,
            "anyone may call '%s' of the app '%s', only because nobody has said otherwise, and could put the %s to "
            "use. Deploy it again with --private, or with --public if that is what you want",
            PRINTABLE(unruled), app->name.text, what);
    return OK;
}

result api_open_collection(struct api_request *request, struct err *err) {
    return request->collection ? OK : collection_open(request->tenant, request->parts[0], &request->collection, err);
}

result api_document_name(const struct api_request *request, struct document_name *out, struct err *err) {
    REQUIRE(url_decode(request->parts[1], out->text, sizeof out->text), err, ERR_MALFORMED,
            "the document's name is badly percent-encoded, or longer than %zu bytes", DOCUMENT_NAME_MAX_BYTES);
    out->slice = slice_from_text(out->text);
    return document_check_name(out->slice, err);
}

result api_read_label(struct api_request *request, struct json_object **body, struct slice *label, struct err *err) {
    TRY(api_read_control(request, body, err));
    struct json_object *given = json_object_object_get(*body, "label");
    REQUIRE(!given || control_text(given, label), err, ERR_MALFORMED, "label must be a string");
    return OK;
}

void api_write_removed(struct api_request *request, struct slice name) {
    buf_put_text(&request->reply, "{\"removed\":");
    json_string(&request->reply, name);
    json_close(&request->reply, '}');
}

result api_read_control(struct api_request *request, struct json_object **out, struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(CONTROL_MAX_BYTES);
    TRY(exchange_read_all(request->exchange, &body, err));
    return control_parse(buf_slice(&body), out, err);
}

unsigned api_status_for(enum err_code code) {
    switch (code) {
    case ERR_MALFORMED:
    case ERR_UNSUPPORTED:
        return 400;
    case ERR_UNAUTHENTICATED:
        return 401;
    case ERR_DENIED:
        return 403;
    case ERR_NOT_FOUND:
        return 404;
    case ERR_CONFLICT:
        return 409;
    case ERR_LIMIT:
        return 413;
    case ERR_MISDIRECTED:
        return 421;
    case ERR_LOCKED:
        return 423;
    case ERR_MEMORY:
    case ERR_BUSY:
        return 503;
    case ERR_TIMEOUT:
        return 504;
    default:
        return 500;
    }
}

static void reply_with_error(struct api_request *request, const struct err *cause) {
    struct reply reply = {.status = request->exchange->refusal, .fields = request->fields};
    reply.status = reply.status ? reply.status : request->failure_status;
    reply.status = reply.status ? reply.status : api_status_for(cause->code);
    if (reply.status == 503) {
        api_add_field(request, "Retry-After: 1");
        tally.refusals++;
    } else if (reply.status == 401) {
        api_add_field(request, "WWW-Authenticate: Bearer");
    }
    DEFER(buf_free) struct buf body = buf_with_limit(8 * ERR_MESSAGE_MAX);
    json_open(&body, '{');
    bool is_call = request->is_call && !request->exchange->refusal;
    if (is_call) {
        json_member_text(&body, "status", "error");
    }
    json_member_text(&body, is_call ? "message" : "error", cause->message);
    json_close(&body, '}');
    reply.body = body.failure ? SLICE("{\"error\":\"out of memory\"}") : buf_slice(&body);
    exchange_reply(request->exchange, reply);
}

void api_add_state_version(struct api_request *request) {
    if (request->tenant && !request->has_lesser_token && request->tenant->store && !request->tenant->closure) {
        api_add_field(request, "Cloister-State-Version: %" PRIu64, store_version(request->tenant->store));
    }
}

struct piece {
    struct list_node node;
    uint8_t bytes[PIECE_BYTES];
};

result api_set_aside(struct api_request *request, struct err *err) {
    // The JSON writer looks at the last byte, so one always stays.
    while (request->reply.len > PIECE_BYTES) {
        REQUIRE(request->earlier_pieces.count < API_REPLY_MAX_BYTES / PIECE_BYTES, err, ERR_LIMIT,
                "the reply is larger than the limit of %zu bytes", API_REPLY_MAX_BYTES);
        struct piece *piece = calloc(1, sizeof *piece);
        REQUIRE(piece, err, ERR_MEMORY, "not enough memory for the reply");
        memcpy(piece->bytes, request->reply.data, PIECE_BYTES);
        buf_drop(&request->reply, PIECE_BYTES);
        list_push(&request->earlier_pieces, &piece->node);
    }
    return OK;
}

static result send_pieces(struct api_request *request, struct err *err) {
    api_add_field(request, "Content-Type: application/json");
    struct stream_head head = {200, slice_from_text(request->fields), true,
                               request->earlier_pieces.count * PIECE_BYTES + request->reply.len};
    TRY(exchange_stream_begin(request->exchange, &head, err));
    LIST_EACH (piece, &request->earlier_pieces, struct piece, node) {
        TRY(exchange_stream_write(request->exchange, SLICE_OF(piece->bytes), err));
    }
    TRY(exchange_stream_write(request->exchange, buf_slice(&request->reply), err));
    exchange_stream_end(request->exchange);
    return OK;
}

static void free_reply(struct api_request *request) {
    buf_free(&request->reply);
    LIST_EACH (piece, &request->earlier_pieces, struct piece, node) {
        list_remove(&piece->node);
        free(piece);
        task_pause(sliced_copy_cost_ns(PIECE_BYTES));
    }
}

void api_reply(struct api_request *request, result outcome, const struct err *cause) {
    api_add_state_version(request);
    struct err unwritten = {0};
    if (failed(outcome) || failed(buf_finish(&request->reply, "the reply", &unwritten))) {
        free_reply(request);
        reply_with_error(request, failed(outcome) ? cause : &unwritten);
    } else if (request->earlier_pieces.count) {
        ignore(send_pieces(request, &unwritten));  // the connection then closes
    } else {
        exchange_reply(request->exchange, (struct reply){200, request->fields, buf_slice(&request->reply)});
    }
    free_reply(request);
}
