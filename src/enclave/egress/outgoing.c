#include "enclave/egress/outgoing.h"

#include "enclave/task/task.h"
#include "wire/http_parser.h"
#include "wire/http_write.h"

#include <inttypes.h>
#include <string.h>

#define HEADER_COST_NS 200
#define HEADER_BYTE_COST_NS 4

void outgoing_free(struct outgoing *request) {
    buf_free(&request->head);
}

static bool is_one_of(const char *method, const char *methods) {
    for (struct slice rest = slice_from_text(methods); rest.len;) {
        if (slice_is(slice_take_field(&rest, ' '), method)) {
            return true;
        }
    }
    return false;
}

result outgoing_begin(struct outgoing *request, const char *method, struct slice url, const uint64_t *body_len,
                      struct err *err) {
    struct url parsed;
    TRY(url_parse(url, &parsed, err));
    request->authority = parsed.authority;
    request->is_head = strcmp(method, "HEAD") == 0;
    request->expects_no_body = is_one_of(method, "GET HEAD");
    request->is_repeatable = is_one_of(method, "GET HEAD OPTIONS PUT DELETE");
    // Servers refuse these three without a length, even when there is nothing to send (RFC 9110, 8.6).
    request->has_body = body_len || is_one_of(method, "POST PUT PATCH");
    request->body_len = body_len ? *body_len : 0;

    struct buf *head = &request->head;
    *head = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    slice_skip_prefix(&parsed.target, "/");
    buf_printf(head, "%s /", method);
    buf_put(head, parsed.target);
    buf_put_text(head, " HTTP/1.1\r\nHost: ");
    authority_put(head, &request->authority);
    buf_put_text(head, "\r\n");
    return task_step(HEADER_COST_NS + HEADER_BYTE_COST_NS * url.len, err);
}

// Where one address serves many sites, another Host would reach a site that the allow-list does not name.
static result check_host(const struct outgoing *request, struct slice value, struct err *err) {
    struct authority named;
    REQUIRE(!failed(authority_parse(value, &named, err)) && strcmp(named.host, request->authority.host) == 0 &&
                (!named.port || named.port == request->authority.port),
            err, ERR_MALFORMED, "the Host header differs from the host in the URL");
    return OK;
}

static result check_length(const struct outgoing *request, struct slice value, struct err *err) {
    uint64_t len = 0;
    REQUIRE(slice_to_u64(value, &len) && len == request->body_len, err, ERR_MALFORMED,
            "the Content-Length header differs from the body's length of %" PRIu64 " bytes", request->body_len);
    return OK;
}

result outgoing_add_header(struct outgoing *request, struct slice name, struct slice value, struct err *err) {
    REQUIRE(++request->header_count <= HTTP_HEADERS_MAX, err, ERR_LIMIT,
            "the request has more headers than the limit of %d", HTTP_HEADERS_MAX);
    REQUIRE(name.len + value.len <= HTTP_HEAD_MAX_BYTES, err, ERR_LIMIT,
            "a header is larger than the limit of %zu bytes", HTTP_HEAD_MAX_BYTES);
    TRY(task_step(HEADER_COST_NS + HEADER_BYTE_COST_NS * (name.len + value.len), err));
    REQUIRE(http_is_token(name), err, ERR_MALFORMED, "'%s' is not a valid header name", PRINTABLE(name));
    REQUIRE(http_is_field_value(value), err, ERR_MALFORMED, "the header '%s' holds CR, LF or another control character",
            PRINTABLE(name));
    REQUIRE(!slice_is_nocase(name, "transfer-encoding") && !slice_is_nocase(name, "upgrade"), err, ERR_UNSUPPORTED,
            "a request may set neither the Transfer-Encoding nor the Upgrade header");

    if (slice_is_nocase(name, "host")) {
        return check_host(request, slice_trim(value), err);
    }
    if (slice_is_nocase(name, "content-length")) {
        request->has_body = request->is_length_stated = true;
        return check_length(request, slice_trim(value), err);
    }
    if (slice_is_nocase(name, "connection") && !slice_is_nocase(slice_trim(value), "keep-alive")) {
        request->is_last = true;
    }
    http_put_header(&request->head, name, value);
    return OK;
}

void outgoing_set_length(struct outgoing *request, uint64_t body_len) {
    request->body_len = body_len;
    request->has_body = request->has_body || body_len;
}

void outgoing_set_chunked(struct outgoing *request) {
    request->is_chunked = true;
}

result outgoing_end(struct outgoing *request, struct err *err) {
    if (request->is_chunked) {
        buf_put_text(&request->head, "Transfer-Encoding: chunked\r\n");
    } else if (request->has_body) {
        buf_printf(&request->head, "Content-Length: %" PRIu64 "\r\n", request->body_len);
    }
    buf_put_text(&request->head, "\r\n");
    return buf_finish(&request->head, "the request's head", err);
}
