#include "wire/http_parser.h"

// The head is kept as the target followed by a "name:value\n" line for each header. llhttp lets no colon into a name
// and no line feed into either.

static struct http_parser *parser_of(llhttp_t *llhttp) {
    return CONTAINER_OF(llhttp, struct http_parser, llhttp);
}

static int on_text(llhttp_t *llhttp, const char *text, size_t len) {
    struct http_parser *parser = parser_of(llhttp);
    // Trailers are dropped: nobody who has seen the head should find it changed.
    if (!parser->has_head) {
        buf_put(&parser->text, slice_new(text, len));
    }
    return HPE_OK;
}

static int on_target(llhttp_t *llhttp, const char *text, size_t len) {
    parser_of(llhttp)->target_len += len;
    return on_text(llhttp, text, len);
}

static int on_name(llhttp_t *llhttp, const char *text, size_t len) {
    parser_of(llhttp)->name_len += len;
    return on_text(llhttp, text, len);
}

static int on_name_end(llhttp_t *llhttp) {
    struct http_parser *parser = parser_of(llhttp);
    // llhttp 8 lets a line start with its colon, though a name is a token (RFC 9110, 5.1).
    parser->has_nameless_header = parser->has_nameless_header || !parser->name_len;
    parser->name_len = 0;
    parser->header_count++;
    return on_text(llhttp, ":", 1);
}

static int on_value_end(llhttp_t *llhttp) {
    return on_text(llhttp, "\n", 1);
}

static int pause_for(llhttp_t *llhttp, enum http_event_kind kind, struct slice body) {
    parser_of(llhttp)->event = (struct http_event){kind, body};
    return HPE_PAUSED;
}

static int on_head_end(llhttp_t *llhttp) {
    // We switch to no other protocol, so the body is framed as usual.
    llhttp->upgrade = 0;
    unsigned status = llhttp->status_code;
    // These have no body, whatever their headers say (RFC 9112, 6.3).
    if (llhttp->type == HTTP_RESPONSE &&
        (parser_of(llhttp)->answers_head || status < 200 || status == 204 || status == 304)) {
        llhttp->flags |= F_SKIPBODY;
    }
    return pause_for(llhttp, HTTP_GOT_HEAD, (struct slice){0});
}

static int on_body(llhttp_t *llhttp, const char *bytes, size_t len) {
    return len ? pause_for(llhttp, HTTP_GOT_BODY, slice_new(bytes, len)) : HPE_OK;
}

static int on_message_end(llhttp_t *llhttp) {
    return pause_for(llhttp, HTTP_GOT_END, (struct slice){0});
}

static const llhttp_settings_t callbacks = {
    .on_url = on_target,
    .on_header_field = on_name,
    .on_header_field_complete = on_name_end,
    .on_header_value = on_text,
    .on_header_value_complete = on_value_end,
    .on_headers_complete = on_head_end,
    .on_body = on_body,
    .on_message_complete = on_message_end,
};

static void init(struct http_parser *parser, llhttp_type_t type) {
    *parser = (struct http_parser){.text = buf_with_limit(HTTP_HEAD_MAX_BYTES)};
    llhttp_init(&parser->llhttp, type, &callbacks);
}

void http_parser_init_request(struct http_parser *parser) {
    init(parser, HTTP_REQUEST);
}

void http_parser_init_response(struct http_parser *parser) {
    init(parser, HTTP_RESPONSE);
}

void http_parser_free(struct http_parser *parser) {
    buf_free(&parser->text);
}

void http_parser_next(struct http_parser *parser) {
    http_parser_free(parser);
    init(parser, parser->llhttp.type);
}

static result take_head(struct http_parser *parser, struct err *err) {
    TRY(buf_finish(&parser->text, "the head", err));
    llhttp_t *llhttp = &parser->llhttp;
    REQUIRE(llhttp->http_major == 1, err, ERR_UNSUPPORTED, "only HTTP/1.1 and 1.0 are spoken");
    bool may_have_body = !(llhttp->flags & F_SKIPBODY);
    struct http_head *head = &parser->head;
    *head = (struct http_head){
        .method = llhttp->type == HTTP_REQUEST ? llhttp_method_name(llhttp->method) : NULL,
        .status = llhttp->status_code,
        .headers = buf_slice(&parser->text),
        .is_http_1_0 = llhttp->http_minor == 0,
        .keeps_alive = llhttp_should_keep_alive(llhttp),
        .is_chunked = may_have_body && (llhttp->flags & F_CHUNKED),
        .has_length = may_have_body && (llhttp->flags & F_CONTENT_LENGTH),
        .ends_at_close = llhttp_message_needs_eof(llhttp),
    };
    head->length = head->has_length ? llhttp->content_length : 0;
    head->target = slice_take_up_to(&head->headers, parser->target_len);
    parser->has_head = true;

    struct slice coding;
    size_t codings = may_have_body ? http_head_find(head, "transfer-encoding", &coding) : 0;
    REQUIRE(!codings || (codings == 1 && slice_is_nocase(coding, "chunked")), err, ERR_UNSUPPORTED,
            "the only Transfer-Encoding that is understood is chunked");
    // A proxy before us might frame these two differently (RFC 9112, 6.1 and 6.3).
    REQUIRE(!codings || (head->is_chunked && !head->has_length && !head->is_http_1_0), err, ERR_MALFORMED,
            "Transfer-Encoding goes neither with Content-Length nor with HTTP/1.0");
    return OK;
}

result http_parser_feed(struct http_parser *parser, struct slice *in, struct http_event *event, struct err *err) {
    const char *start = in->len ? (const char *)in->data : "";
    parser->has_begun = parser->has_begun || in->len;
    parser->event = (struct http_event){HTTP_NEED_INPUT};
    llhttp_errno_t status = llhttp_execute(&parser->llhttp, start, in->len);
    REQUIRE(status == HPE_OK || status == HPE_PAUSED, err, ERR_MALFORMED, "not valid HTTP/1.1: %s",
            llhttp_get_error_reason(&parser->llhttp));

    REQUIRE(!parser->has_nameless_header, err, ERR_MALFORMED, "not valid HTTP/1.1: a header has no name");
    size_t used = status == HPE_OK ? in->len : (size_t)(llhttp_get_error_pos(&parser->llhttp) - start);
    slice_take_up_to(in, used);
    llhttp_resume(&parser->llhttp);
    *event = parser->event;

    parser->framing_bytes += used - event->body.len;
    REQUIRE(parser->framing_bytes <= HTTP_HEAD_MAX_BYTES, err, ERR_LIMIT, "%s larger than the limit of %zu bytes",
            parser->has_head ? "the chunk extensions or trailers are" : "the head is", HTTP_HEAD_MAX_BYTES);
    REQUIRE(parser->header_count <= HTTP_HEADERS_MAX, err, ERR_LIMIT, "there are more headers than the limit of %d",
            HTTP_HEADERS_MAX);
    if (event->kind != HTTP_NEED_INPUT) {
        parser->framing_bytes = 0;
    }
    return event->kind == HTTP_GOT_HEAD ? take_head(parser, err) : OK;
}

bool http_parser_has_begun(const struct http_parser *parser) {
    return parser->has_begun;
}

bool http_parser_has_long_target(const struct http_parser *parser) {
    return !parser->has_head && parser->target_len > HTTP_HEAD_MAX_BYTES / 2;
}

bool http_headers_take(struct slice *headers, struct slice *name, struct slice *value) {
    if (!slice_split(slice_take_field(headers, '\n'), ':', name, value)) {
        return false;
    }
    *value = slice_trim(*value);
    return true;
}

size_t http_head_find(const struct http_head *head, const char *name, struct slice *value) {
    size_t count = 0;
    struct slice rest = head->headers;
    *value = (struct slice){0};
    for (struct slice each_name, each_value; http_headers_take(&rest, &each_name, &each_value);) {
        if (slice_is_nocase(each_name, name) && count++ == 0) {
            *value = each_value;
        }
    }
    return count;
}

bool http_is_token(struct slice name) {
    for (size_t i = 0; i < name.len; i++) {
        if (name.data[i] <= ' ' || name.data[i] > '~' || slice_contains(SLICE("\"(),/:;<=>?@[\\]{}"), name.data[i])) {
            return false;
        }
    }
    return name.len > 0;
}

bool http_is_field_value(struct slice value) {
    for (size_t i = 0; i < value.len; i++) {
        if ((value.data[i] < ' ' && value.data[i] != '\t') || value.data[i] == 0x7F) {
            return false;
        }
    }
    return true;
}
