#include "client/docs.h"

#include "base/utf8.h"
#include "wire/http_parser.h"
#include "wire/json_write.h"

#include <inttypes.h>

#define BODY_MAX_BYTES MIB

static const struct route {
    const char *method;
    const char *rest;  // of the path, after the collection
    const char *item;  // what ends the path
    bool has_body;
} routes[] = {
    [DOCS_COLLECTIONS] = {"GET"},
    [DOCS_CREATE] = {"PUT", ""},
    [DOCS_DESTROY] = {"DELETE", ""},
    [DOCS_LIST] = {"GET", "/documents"},
    [DOCS_REMOVE] = {"DELETE", "/documents/", "document"},
    [DOCS_REMOVE_PREFIX] = {"DELETE", "/documents"},
    [DOCS_ISSUE_TOKEN] = {"POST", "/tokens", .has_body = true},
    [DOCS_TOKENS] = {"GET", "/tokens"},
    [DOCS_REVOKE_TOKEN] = {"DELETE", "/tokens/", "token"},
    [DOCS_GRANT] = {"PUT", "/grants/", "app", .has_body = true},
    [DOCS_GRANTS] = {"GET", "/grants"},
    [DOCS_REVOKE_GRANT] = {"DELETE", "/grants/", "app"},
};

result docs_check_name(struct slice name, struct err *err) {
    REQUIRE(name.len, err, ERR_MALFORMED, "a document's name may not be empty");
    REQUIRE(name.len <= DOCS_NAME_MAX_BYTES, err, ERR_LIMIT, "the name '%s' is longer than the limit of %d bytes",
            PRINTABLE(name), DOCS_NAME_MAX_BYTES);
    for (struct slice rest = name; rest.len;) {
        uint32_t scalar = 0;
        REQUIRE(utf8_take(&rest, &scalar), err, ERR_MALFORMED, "the name '%s' is not UTF-8", PRINTABLE(name));
        REQUIRE(scalar >= ' ' && (scalar < 0x7F || scalar > 0x9F), err, ERR_MALFORMED,
                "the name '%s' holds a control character", PRINTABLE(name));
    }
    return OK;
}

result docs_put_path(struct buf *target, const char *collection, const char *rest, const char *item, struct err *err) {
    REQUIRE(collection && *collection, err, ERR_MALFORMED, "a collection's name may not be empty");
    buf_put_text(target, "/v1/docs/");
    url_put_encoded(target, slice_from_text(collection), "");
    buf_put_text(target, rest);
    url_put_encoded(target, slice_from_text(item ? item : ""), "");
    return buf_finish(target, "the name", err);
}

static void put_parameter(struct buf *target, const char *name, const char *value) {
    if (value) {
        buf_printf(target, "%c%s=", slice_contains(buf_slice(target), '?') ? '&' : '?', name);
        url_put_encoded(target, slice_from_text(value), "");
    }
}

static result put_target(struct buf *target, const struct docs_order *order, struct err *err) {
    const struct route *route = &routes[order->verb];
    // Without its last part, the path would be another route's.
    REQUIRE(!route->item || (order->item && *order->item), err, ERR_MALFORMED, "no %s is named", route->item);
    if (route->rest) {
        TRY(docs_put_path(target, order->collection, route->rest, order->item, err));
    } else {
        buf_put_text(target, "/v1/docs");
    }
    put_parameter(target, "prefix", order->prefix);
    put_parameter(target, "after", order->after);
    if (order->limit) {
        put_parameter(target, "limit", "");
        buf_put_decimal(target, order->limit);
    }
    return buf_finish(target, "the name", err);
}

static result put_body(struct buf *body, const struct docs_order *order, struct err *err) {
    json_open(body, '{');
    json_member_text(body, "access", order->may_write ? "write" : "read");
    if (order->label) {
        json_member_text(body, "label", order->label);
    }
    if (order->tenant) {
        json_member_text(body, "tenant", order->tenant);
    }
    json_close(body, '}');
    return buf_finish(body, "the request", err);
}

result docs_ask(struct client *client, const struct docs_order *order, struct slice *reply, struct err *err) {
    const struct route *route = &routes[order->verb];
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    DEFER(buf_free) struct buf body = buf_with_limit(BODY_MAX_BYTES);
    TRY(put_target(&target, order, err));
    if (route->has_body) {
        TRY(put_body(&body, order, err));
    }
    struct client_request request = {.method = route->method, .target = buf_slice(&target), .json = buf_slice(&body)};
    return client_request(client, &request, reply, err);
}

static result put_document_path(struct buf *target, const char *collection, const char *name, struct err *err) {
    TRY(docs_check_name(slice_from_text(name ? name : ""), err));
    return docs_put_path(target, collection, "/documents/", name, err);
}

result docs_put(struct client *client, const char *collection, const char *name, struct source *source,
                struct slice *reply, struct err *err) {
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    TRY(put_document_path(&target, collection, name, err));
    struct client_request request = {.method = "PUT", .target = buf_slice(&target), .source = source};
    return client_request(client, &request, reply, err);
}

result docs_get(struct frames *frames, const char *collection, const char *name, uint64_t offset, uint64_t length,
                struct err *err) {
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    TRY(put_document_path(&target, collection, name, err));
    buf_printf(&target, "?format=frames&offset=%" PRIu64, offset);
    if (length != CLOISTER_UNKNOWN_LENGTH) {
        buf_printf(&target, "&length=%" PRIu64, length);
    }
    TRY(buf_finish(&target, "the name", err));
    return client_start(frames->client, &(struct client_request){.method = "GET", .target = buf_slice(&target)}, err);
}

result docs_read(struct frames *frames, struct slice *out, struct err *err) {
    struct frame frame = {0};
    do {
        TRY(frames_next(frames, true, &frame, err));
        REQUIRE(frame.kind == 'B' || frame.kind == 'S', err, ERR_IO, "the server's reply is not a download");
    } while (frame.kind == 'B' && !frame.contents.len);
    *out = frame.kind == 'B' ? frame.contents : (struct slice){0};
    return OK;
}
