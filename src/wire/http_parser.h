// HTTP/1.1 requests or responses, parsed by llhttp. It does no I/O: feed it bytes and take events.
#pragma once

#include "base/buf.h"

#include <llhttp.h>

// Bounds a head, and also the chunk extensions or trailers between two pieces of a body.
#define HTTP_HEAD_MAX_BYTES (32 * KIB)
#define HTTP_HEADERS_MAX 128

enum http_event_kind {
    HTTP_NEED_INPUT,  // all input is used
    HTTP_GOT_HEAD,    // parser->head is filled in
    HTTP_GOT_BODY,    // the next piece of the body, without chunk framing
    HTTP_GOT_END,     // the message is whole. Call http_parser_next before feeding more.
};

struct http_event {
    enum http_event_kind kind;
    struct slice body;  // points into the input
};

// Its slices are valid until http_parser_next.
struct http_head {
    const char *method;    // requests
    struct slice target;   // requests
    unsigned status;       // responses
    struct slice headers;  // read with http_headers_take or http_head_find
    bool is_http_1_0;
    bool keeps_alive;
    bool is_chunked;
    bool has_length;
    uint64_t length;
    bool ends_at_close;  // a response whose body only the end of the stream delimits
};

// Only `head` and `answers_head` are for callers. It may not be moved once initialised.
struct http_parser {
    struct http_head head;
    bool answers_head;  // set it before feeding the response to a HEAD request
    llhttp_t llhttp;
    struct buf text;
    size_t target_len;
    size_t name_len;
    size_t header_count;
    size_t framing_bytes;
    bool has_begun;
    bool has_head;
    bool has_nameless_header;
    struct http_event event;
};

void http_parser_init_request(struct http_parser *parser);
void http_parser_init_response(struct http_parser *parser);
// Accepts a zeroed parser.
void http_parser_free(struct http_parser *parser);
// Gets ready for the next message on the stream.
void http_parser_next(struct http_parser *parser);

// Advances `in` up to the next event. Call it again, even with nothing left, until it says HTTP_NEED_INPUT.
// Fails with ERR_MALFORMED, ERR_UNSUPPORTED or ERR_LIMIT, after which the stream cannot be used.
RESULT http_parser_feed(struct http_parser *parser, struct slice *in, struct http_event *event, struct err *err);
// Whether any byte of the current message has been fed.
bool http_parser_has_begun(const struct http_parser *parser);

// After ERR_LIMIT: whether most of the head that was too large is its target.
bool http_parser_has_long_target(const struct http_parser *parser);

// Takes the next header, in its original order and case, with the value trimmed.
MUST_USE bool http_headers_take(struct slice *headers, struct slice *name, struct slice *value);
// Returns how many headers have this name, and the value of the first.
size_t http_head_find(const struct http_head *head, const char *name, struct slice *value);

// What RFC 9110 (5.1, 5.5) allows in a header that we write.
bool http_is_token(struct slice name);
bool http_is_field_value(struct slice value);
