// An owner's routes for its collections, and for their tokens and grants.

#include "enclave/api/handlers.h"
#include "enclave/docs/grants.h"
#include "enclave/docs/tokens.h"
#include "wire/json_write.h"

result collections_get(struct api_request *request, struct err *err) {
    buf_put_text(&request->reply, "{\"collections\":[");
    TRY(collections_list(request->tenant, &request->reply, err));
    buf_put_text(&request->reply, "]}");
    return OK;
}

result collections_put(struct api_request *request, struct err *err) {
    bool is_new = false;
    TRY(collection_create(request->tenant, request->parts[0], &request->collection, &is_new, err));
    collection_describe(request->collection, &request->reply);
    json_member_bool(&request->reply, "created", is_new);
    json_close(&request->reply, '}');
    return OK;
}

result collections_delete(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    TRY(collection_remove(request->collection, err));
    api_write_removed(request, request->parts[0]);
    return OK;
}

// Reads a body of `access` and one other string, both optional.
static result read_terms(struct api_request *request, struct json_object **body, const char *other_name,
                         enum collection_access *access, struct slice *other, struct err *err) {
    TRY(api_read_control(request, body, err));
    *access = COLLECTION_READ;
    CONTROL_EACH(member, *body) {
        struct slice name = slice_from_text(member.key);
        struct slice text;
        REQUIRE(slice_is(name, "access") || slice_is(name, other_name), err, ERR_MALFORMED,
                "the body takes access and %s, and no '%s'", other_name, PRINTABLE(name));
        REQUIRE(control_text(member.val, &text), err, ERR_MALFORMED, "%s must be a string", member.key);
        if (slice_is(name, other_name)) {
            *other = text;
            continue;
        }
        REQUIRE(slice_is(text, "read") || slice_is(text, "write"), err, ERR_MALFORMED,
                "access must be 'read' or 'write', not '%s'", PRINTABLE(text));
        *access = slice_is(text, "write") ? COLLECTION_WRITE : COLLECTION_READ;
    }
    return api_open_collection(request, err);
}

result collection_tokens_post(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    enum collection_access access = COLLECTION_READ;
    struct slice label = {0};
    TRY(read_terms(request, &body, "label", &access, &label, err));
    return collection_token_issue(request->collection, access, label, &request->reply, err);
}

result collection_tokens_get(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    buf_put_text(&request->reply, "{\"tokens\":[");
    TRY(collection_tokens_list(request->collection, &request->reply, err));
    buf_put_text(&request->reply, "]}");
    return OK;
}

result collection_tokens_delete(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    TRY(collection_token_revoke(request->collection, request->parts[1], err));
    api_write_removed(request, request->parts[1]);
    return OK;
}

// Names of apps are first come, first served, so a mistyped one could be a stranger's.
static result check_app_owner(const struct api_request *request, const struct app *app, struct slice expected,
                              struct err *err) {
    REQUIRE(expected.len || app->tenant == request->tenant, err, ERR_CONFLICT,
            "the app '%s' belongs to another tenant; to grant it all the same, give that tenant's name or id",
            app->name.text);
    struct digest id;
    bool is_id = slice_to_bytes_from_hex(expected, id.bytes, sizeof id);
    REQUIRE(!expected.len ||
                (is_id ? digest_equal(&id, &app->tenant->id) : slice_equal(expected, name_slice(&app->tenant->name))),
            err, ERR_CONFLICT, "the app '%s' does not belong to the tenant '%s'", app->name.text, PRINTABLE(expected));
    return OK;
}

result grants_put(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    enum collection_access access = COLLECTION_READ;
    struct slice tenant = {0};
    TRY(read_terms(request, &body, "tenant", &access, &tenant, err));
    struct app *found = NULL;
    TRY(app_find(request->parts[1], &found, err));
    DEFER(app_dropp) struct app *app = app_hold(found);
    TRY(check_app_owner(request, app, tenant, err));
    return grant_give(request->collection, app, access, &request->reply, err);
}

result grants_get(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    buf_put_text(&request->reply, "{\"grants\":[");
    TRY(grants_list(request->collection, &request->reply, err));
    buf_put_text(&request->reply, "]}");
    return OK;
}

result grants_delete(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    TRY(grant_revoke(request->collection, request->parts[1], err));
    api_write_removed(request, request->parts[1]);
    return OK;
}
