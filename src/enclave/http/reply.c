// The replying half of exchange.h.
#include "enclave/http/exchange.h"

#include "enclave/clock/clock.h"
#include "enclave/task/task.h"

#include <time.h>

// A body up to this size shares a TLS record with its head.
#define JOINED_BODY_MAX_BYTES (6 * KIB)
#define STATUS_NO_CONTENT 204
#define STATUS_RESET_CONTENT 205
#define STATUS_NOT_MODIFIED 304

static const char *reason_for(unsigned status) {
    static const struct {
        unsigned status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {303, "See Other"},
        {304, "Not Modified"},
        {307, "Temporary Redirect"},
        {308, "Permanent Redirect"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {414, "URI Too Long"},
        {421, "Misdirected Request"},
        {422, "Unprocessable Content"},
        {423, "Locked"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (reasons[i].status == status) {
            return reasons[i].reason;
        }
    }
    return "";
}

static void put_status(struct buf *out, unsigned status) {
    buf_put_text(out, "HTTP/1.1 ");
    buf_put_decimal(out, status);
    buf_put_u8(out, ' ');
    buf_put_text(out, reason_for(status));
    buf_put_text(out, "\r\n");
}

// A server whose clock has stopped must send none (RFC 9110, 6.6.1). Nothing rests on this time, so it does not raise
// the floor, which would have every request for /healthz write to the disk.
static void put_date(struct buf *out) {
    static char line[sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n"];
    static size_t len;
    static time_t written_s;
    struct err unknown;
    if (failed(clock_check(&unknown))) {
        return;
    }
    time_t now_s = (time_t)(clock_peek_ns() / NS_PER_S);
    if (now_s != written_s) {
        struct tm parts;
        len = gmtime_r(&now_s, &parts) ? strftime(line, sizeof line, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &parts) : 0;
        written_s = now_s;
    }
    buf_put(out, slice_new(line, len));
}

static void put_length(struct buf *out, uint64_t length) {
    buf_put_text(out, "Content-Length: ");
    buf_put_decimal(out, length);
    buf_put_text(out, "\r\n");
}

static void end_head(const struct exchange *exchange, struct slice fields, struct buf *out) {
    buf_put(out, fields);
    if (exchange->must_close) {
        buf_put_text(out, "Connection: close\r\n");
    } else if (exchange_head(exchange)->is_http_1_0) {
        buf_put_text(out, "Connection: keep-alive\r\n");
    }
    buf_put_text(out, "\r\n");
}

bool exchange_wants_head_only(const struct exchange *exchange) {
    return exchange->has_head && slice_is(slice_from_text(exchange_head(exchange)->method), "HEAD");
}

static result send_reply(struct exchange *exchange, struct reply reply, struct err *err) {
    DEFER(buf_free) struct buf head = buf_with_limit(TLS_RECORD_BYTES);
    put_status(&head, reply.status);
    put_date(&head);
    if (reply.status != STATUS_NO_CONTENT) {
        buf_put_text(&head, "Content-Type: application/json\r\n");
        put_length(&head, reply.body.len);
    }
    end_head(exchange, slice_from_text(reply.fields ? reply.fields : ""), &head);
    if (exchange_wants_head_only(exchange)) {
        reply.body.len = 0;
    }
    if (reply.body.len <= JOINED_BODY_MAX_BYTES) {
        buf_put(&head, slice_take_up_to(&reply.body, SIZE_MAX));
    }
    TRY(buf_finish(&head, "the reply", err));
    exchange->spare_ns = exchange->patience_ns;
    TRY(exchange_send(exchange, buf_slice(&head), err));
    return exchange_send(exchange, reply.body, err);
}

static void decide_on_closing(struct exchange *exchange) {
    // What is left of an unread body must never be taken for a request.
    exchange->must_close = exchange->must_close || !exchange->has_whole_body || !exchange_head(exchange)->keeps_alive ||
                           binding_has_ended(&exchange->binding);
}

static void give_up(struct exchange *exchange) {
    exchange->must_close = true;
    exchange->framing = FRAMING_NONE;
    socket_abort(exchange->stream.socket, ABI_TIMED_OUT);
}

void exchange_inform(struct exchange *exchange, struct slice fields) {
    ASSERT(!exchange->has_replied);
    DEFER(buf_free) struct buf head = buf_with_limit(TLS_RECORD_BYTES);
    buf_put_text(&head, "HTTP/1.1 102 Processing\r\n");
    buf_put(&head, fields);
    buf_put_text(&head, "\r\n");
    struct err unheard;
    if (exchange_head(exchange)->is_http_1_0 || failed(buf_finish(&head, "the reply", &unheard))) {
        return;
    }
    exchange->spare_ns = 0;
    if (failed(exchange_send(exchange, buf_slice(&head), &unheard))) {
        give_up(exchange);
    }
}

void exchange_reply(struct exchange *exchange, struct reply reply) {
    ASSERT(!exchange->has_replied);
    TASK_ACTIVITY(ACTIVITY_HTTP);
    exchange->has_replied = true;
    decide_on_closing(exchange);
    struct err unheard;
    if (failed(send_reply(exchange, reply, &unheard))) {
        give_up(exchange);
    }
}

static result send_part(struct exchange *exchange, struct slice bytes, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_HTTP);
    result sent = exchange_send(exchange, bytes, err);
    if (failed(sent)) {
        give_up(exchange);
    }
    return sent;
}

static bool may_have_body(unsigned status) {
    return status != STATUS_NO_CONTENT && status != STATUS_RESET_CONTENT && status != STATUS_NOT_MODIFIED;
}

bool exchange_sends_body(const struct exchange *exchange, unsigned status) {
    return may_have_body(status) && !exchange_wants_head_only(exchange);
}

static enum framing put_framing(const struct exchange *exchange, const struct stream_head *head, struct buf *out) {
    // It may have no content, yet is framed like one that may (RFC 9110, 15.3.6).
    if (head->status == STATUS_RESET_CONTENT) {
        put_length(out, 0);
        return FRAMING_LENGTH;
    }
    if (head->has_length && head->status != STATUS_NO_CONTENT) {
        put_length(out, head->length);
        return FRAMING_LENGTH;
    }
    if (exchange_head(exchange)->is_http_1_0) {
        return FRAMING_CLOSE;
    }
    buf_put_text(out, may_have_body(head->status) ? "Transfer-Encoding: chunked\r\n" : "");
    return FRAMING_CHUNKS;
}

result exchange_stream_begin(struct exchange *exchange, const struct stream_head *head, struct err *err) {
    ASSERT(!exchange->has_replied);
    DEFER(buf_free) struct buf start = buf_with_limit(2 * HTTP_HEAD_MAX_BYTES);
    put_status(&start, head->status);
    if (!head->has_date) {
        put_date(&start);
    }
    enum framing framing = put_framing(exchange, head, &start);
    REQUIRE(framing != FRAMING_CLOSE || head->may_end_at_close, err, ERR_UNSUPPORTED,
            "a streamed reply needs HTTP/1.1");
    framing = exchange_sends_body(exchange, head->status) ? framing : FRAMING_NONE;
    decide_on_closing(exchange);
    exchange->must_close = exchange->must_close || framing == FRAMING_CLOSE;
    end_head(exchange, head->fields, &start);
    if (framing != FRAMING_NONE) {
        (framing == FRAMING_CHUNKS ? http_put_chunk : buf_put)(&start, head->first);
    }
    TRY(buf_finish(&start, "the reply's head", err));
    exchange->has_replied = true;
    // A handler that answers before it has read the body must not ask for it in the middle of the reply.
    exchange->owes_continue = false;
    exchange->framing = framing;
    exchange->spare_ns = exchange->patience_ns;
    return send_part(exchange, buf_slice(&start), err);
}

result exchange_stream_write(struct exchange *exchange, struct slice bytes, struct err *err) {
    if (exchange->framing != FRAMING_CHUNKS) {
        return exchange->framing == FRAMING_NONE ? OK : send_part(exchange, bytes, err);
    }
    DEFER(buf_free) struct buf chunk = buf_with_limit(TLS_RECORD_BYTES);
    while (bytes.len) {
        buf_clear(&chunk);
        http_put_chunk(&chunk, slice_take_up_to(&bytes, HTTP_CHUNK_MAX_BYTES));
        TRY(buf_finish(&chunk, "the reply", err));
        TRY(send_part(exchange, buf_slice(&chunk), err));
    }
    return OK;
}

static void send_last(struct exchange *exchange, struct slice bytes) {
    struct err unheard;
    // There is nobody left to tell.
    ignore(exchange->framing == FRAMING_CHUNKS ? send_part(exchange, bytes, &unheard) : OK);
    exchange->framing = FRAMING_NONE;
}

void exchange_stream_end(struct exchange *exchange) {
    send_last(exchange, SLICE(HTTP_LAST_CHUNK));
}

void exchange_stream_break(struct exchange *exchange, const char *message) {
    if (exchange->framing == FRAMING_CLOSE) {
        // Without close_notify, the client can tell that this is not the end.
        give_up(exchange);
    }
    DEFER(buf_free) struct buf line = buf_with_limit(3 * (size_t)ERR_MESSAGE_MAX);
    buf_put_text(&line, "1;error=\"");
    struct slice rest = slice_from_text(message);
    for (uint8_t byte = 0; slice_take_u8(&rest, &byte);) {
        buf_put_text(&line, byte == '"' || byte == '\\' ? "\\" : "");
        buf_put_u8(&line, byte >= ' ' && byte <= '~' ? byte : '?');
    }
    buf_put_text(&line, "\"\r\n");
    exchange->must_close = true;
    send_last(exchange, buf_slice(&line));
}
