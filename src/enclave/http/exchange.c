#include "enclave/http/exchange.h"

#include "enclave/memory/heap.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <inttypes.h>

// A body up to this size shares a TLS record with its head.
#define JOINED_BODY_MAX_BYTES (6 * KIB)
#define STATUS_NO_CONTENT 204
#define STATUS_NOT_MODIFIED 304
// A chunk with its size and line ends fills a TLS record.
#define CHUNK_MAX_BYTES (TLS_RECORD_BYTES - sizeof "4000\r\n\r\n")

void exchange_init(struct exchange *exchange, struct socket *socket, uint64_t patience_ns) {
    *exchange = (struct exchange){
        .stream.socket = socket,
        .patience_ns = patience_ns,
        .gathered = buf_with_limit(EXCHANGE_GATHER_BYTES + TLS_RECORD_BYTES),
    };
    http_parser_init_request(&exchange->stream.parser);
}

void exchange_free(struct exchange *exchange) {
    binding_leave(&exchange->binding);
    buf_free(&exchange->gathered);
    http_stream_free(&exchange->stream);
}

bool exchange_next(struct exchange *exchange) {
    if (exchange->must_close || !exchange->has_replied || binding_has_ended(&exchange->binding)) {
        return false;
    }
    http_stream_next(&exchange->stream);
    buf_free(&exchange->gathered);
    exchange->path = exchange->query = (struct slice){0};
    exchange->deadline_ns = exchange->refusal = 0;
    exchange->has_replied = exchange->has_head = exchange->has_whole_body = false;
    exchange->has_given_gathered = exchange->owes_continue = false;
    return true;
}

static void renew_patience(struct exchange *exchange) {
    exchange->deadline_ns = task_now_ns() + exchange->patience_ns;
}

// Bytes buy time at the lowest rate allowed, and none can be saved up beyond the patience.
static void credit_progress(struct exchange *exchange, size_t len) {
    exchange->deadline_ns = min_u64(exchange->deadline_ns + len * NS_PER_S / EXCHANGE_MIN_BYTES_PER_S,
                                    task_now_ns() + exchange->patience_ns);
}

static result check_in_time(struct exchange *exchange, struct err *err) {
    if (task_now_ns() < exchange->deadline_ns) {
        return OK;
    }
    exchange->refusal = 408;
    return FAIL(err, ERR_TIMEOUT, "the request came too slowly: the limit is %" PRIu64 " ms, then %zu bytes a second",
                exchange->patience_ns / NS_PER_MS, EXCHANGE_MIN_BYTES_PER_S);
}

static result send_all(struct exchange *exchange, struct slice bytes, struct err *err) {
    while (bytes.len) {
        size_t before = bytes.len;
        bool is_blocked = false;
        TRY(http_stream_offer(&exchange->stream, &bytes, &is_blocked, err));
        credit_progress(exchange, before - bytes.len);
        if (is_blocked) {
            TRY(socket_wait(exchange->stream.socket, exchange->deadline_ns, err));
        }
    }
    return OK;
}

static result send_continue(struct exchange *exchange, struct err *err) {
    if (!exchange->owes_continue) {
        return OK;
    }
    exchange->owes_continue = false;
    return send_all(exchange, SLICE("HTTP/1.1 100 Continue\r\n\r\n"), err);
}

static result take_head(struct exchange *exchange, struct err *err) {
    const struct http_head *head = exchange_head(exchange);
    exchange->has_head = true;
    exchange->query = head->target;
    exchange->path = slice_take_field(&exchange->query, '?');
    // A server must accept the absolute form (RFC 9112, 3.2.2).
    if (slice_skip_prefix(&exchange->path, "https://")) {
        struct slice rest = exchange->path;
        slice_take_up_to(&exchange->path, slice_take_field(&rest, '/').len);
    }
    struct slice value;
    REQUIRE(http_head_find(head, "host", &value) <= 1, err, ERR_MALFORMED, "there is more than one Host header");
    exchange->owes_continue = http_head_find(head, "expect", &value) && slice_is_nocase(value, "100-continue") &&
                              !head->is_http_1_0 && (head->is_chunked || head->length);
    renew_patience(exchange);
    return OK;
}

// Gives HTTP_GOT_BODY, HTTP_GOT_END or HTTP_NEED_INPUT, or HTTP_GOT_HEAD once.
static result poll_request(struct exchange *exchange, struct http_event *event, struct err *err) {
    result polled = http_stream_poll(&exchange->stream, event, err);
    if (polled.code == ERR_MALFORMED || polled.code == ERR_UNSUPPORTED || polled.code == ERR_LIMIT) {
        exchange->refusal = polled.code == ERR_LIMIT ? 431 : 400;
    }
    TRY(polled);
    REQUIRE(event->kind != HTTP_NEED_INPUT || !exchange->stream.is_closed, err, ERR_CLOSED,
            "the client closed the connection");
    exchange->has_whole_body = event->kind == HTTP_GOT_END;
    credit_progress(exchange, event->body.len);
    return event->kind == HTTP_GOT_HEAD ? take_head(exchange, err) : OK;
}

// A large body is not asked for, or waited for, before its handler has had the chance to refuse it.
static bool has_gathered_enough(const struct exchange *exchange) {
    const struct http_head *head = exchange_head(exchange);
    bool is_small = !head->is_chunked && head->length <= EXCHANGE_GATHER_BYTES;
    return exchange->has_head &&
           (exchange->has_whole_body || head->length > EXCHANGE_BODY_MAX_BYTES ||
            (!is_small && (exchange->owes_continue || exchange->gathered.len >= EXCHANGE_GATHER_BYTES)));
}

result exchange_gather(struct exchange *exchange, bool *is_ready, struct err *err) {
    for (*is_ready = false; !has_gathered_enough(exchange);) {
        TRY(send_continue(exchange, err));
        struct http_event event;
        TRY(poll_request(exchange, &event, err));
        buf_put(&exchange->gathered, event.body);
        TRY(buf_finish(&exchange->gathered, "the body", err));
        if (event.kind != HTTP_NEED_INPUT) {
            continue;
        }
        if (!http_parser_has_begun(&exchange->stream.parser)) {
            exchange->deadline_ns = 0;
            return OK;
        }
        if (!exchange->deadline_ns) {
            renew_patience(exchange);
        }
        return check_in_time(exchange, err);
    }
    *is_ready = true;
    return OK;
}

uint64_t exchange_body_size(const struct exchange *exchange) {
    return max_u64(exchange_head(exchange)->length, exchange->gathered.len);
}

bool exchange_has_whole_body(const struct exchange *exchange) {
    return exchange->has_whole_body;
}

result exchange_check_body_size(struct exchange *exchange, uint64_t received, uint64_t limit, struct err *err) {
    if (max_u64(received, exchange_body_size(exchange)) <= limit) {
        return OK;
    }
    exchange->refusal = 413;
    return FAIL(err, ERR_LIMIT, "the body is larger than the limit of %" PRIu64 " bytes", limit);
}

struct exchange *exchange_begin_bulk(struct exchange *exchange) {
    socket_set_account(exchange->stream.socket, heap_account());
    return exchange;
}

void exchange_end_bulk(struct exchange **exchange) {
    socket_set_account((*exchange)->stream.socket, NULL);
}

result exchange_read(struct exchange *exchange, struct slice *piece, struct err *err) {
    *piece = (struct slice){0};
    if (!exchange->has_given_gathered) {
        exchange->has_given_gathered = true;
        // The time that the handler took to get here is not the client's.
        renew_patience(exchange);
        *piece = buf_slice(&exchange->gathered);
    }
    while (!piece->len && !exchange->has_whole_body) {
        TRY(send_continue(exchange, err));
        struct http_event event;
        TRY(poll_request(exchange, &event, err));
        *piece = event.body;
        if (event.kind == HTTP_NEED_INPUT) {
            result waited = socket_wait(exchange->stream.socket, exchange->deadline_ns, err);
            TRY(socket_has_input(exchange->stream.socket) ? OK : check_in_time(exchange, err));
            TRY(waited.code == ERR_TIMEOUT && task_now_ns() < task_deadline_ns() ? OK : waited);
        }
    }
    return OK;
}

result exchange_read_all(struct exchange *exchange, struct buf *out, struct err *err) {
    TRY(exchange_check_body_size(exchange, 0, out->limit, err));
    TRY(sliced_reserve(out, exchange_body_size(exchange) - min_u64(exchange_body_size(exchange), out->len), "the body",
                       err));
    DEFER(exchange_end_bulk) struct exchange *bulk = exchange_begin_bulk(exchange);
    for (;;) {
        struct slice piece;
        TRY(exchange_read(bulk, &piece, err));
        if (!piece.len) {
            return OK;
        }
        TRY(exchange_check_body_size(exchange, out->len + piece.len, out->limit, err));
        TRY(sliced_append(out, piece, "the body", err));
    }
}

static const char *reason_for(unsigned status) {
    static const struct {
        unsigned status;
        const char *reason;
    } reasons[] = {
        {200, "OK"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {421, "Misdirected Request"},
        {423, "Locked"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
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
    if (reply.status != STATUS_NO_CONTENT) {
        buf_put_text(&head, "Content-Type: application/json\r\nContent-Length: ");
        buf_put_decimal(&head, reply.body.len);
        buf_put_text(&head, "\r\n");
    }
    end_head(exchange, slice_from_text(reply.fields ? reply.fields : ""), &head);
    if (exchange_wants_head_only(exchange)) {
        reply.body.len = 0;
    }
    if (reply.body.len <= JOINED_BODY_MAX_BYTES) {
        buf_put(&head, slice_take_up_to(&reply.body, SIZE_MAX));
    }
    TRY(buf_finish(&head, "the reply", err));
    renew_patience(exchange);
    TRY(send_all(exchange, buf_slice(&head), err));
    return send_all(exchange, reply.body, err);
}

static void decide_on_closing(struct exchange *exchange) {
    // What is left of an unread body must never be taken for a request.
    exchange->must_close =
        !exchange->has_whole_body || !exchange_head(exchange)->keeps_alive || binding_has_ended(&exchange->binding);
}

static void give_up(struct exchange *exchange) {
    exchange->must_close = true;
    exchange->sends_chunks = false;
    socket_abort(exchange->stream.socket, ABI_TIMED_OUT);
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
    exchange->deadline_ns = task_now_ns() + exchange->spare_ns;
    result sent = send_all(exchange, bytes, err);
    exchange->spare_ns = exchange->deadline_ns - min_u64(exchange->deadline_ns, task_now_ns());
    if (failed(sent)) {
        give_up(exchange);
    }
    return sent;
}

result exchange_stream_begin(struct exchange *exchange, unsigned status, struct slice fields, struct err *err) {
    ASSERT(!exchange->has_replied);
    REQUIRE(!exchange_head(exchange)->is_http_1_0, err, ERR_UNSUPPORTED, "a streamed reply needs HTTP/1.1");
    bool has_body = status != STATUS_NO_CONTENT && status != STATUS_NOT_MODIFIED;
    DEFER(buf_free) struct buf head = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    put_status(&head, status);
    buf_put_text(&head, has_body ? "Transfer-Encoding: chunked\r\n" : "");
    decide_on_closing(exchange);
    end_head(exchange, fields, &head);
    TRY(buf_finish(&head, "the reply's head", err));
    exchange->has_replied = true;
    // A handler that answers before it has read the body must not ask for it in the middle of the reply.
    exchange->owes_continue = false;
    exchange->sends_chunks = has_body && !exchange_wants_head_only(exchange);
    exchange->spare_ns = exchange->patience_ns;
    return send_part(exchange, buf_slice(&head), err);
}

result exchange_stream_write(struct exchange *exchange, struct slice bytes, struct err *err) {
    DEFER(buf_free) struct buf chunk = buf_with_limit(TLS_RECORD_BYTES);
    while (exchange->sends_chunks && bytes.len) {
        struct slice part = slice_take_up_to(&bytes, CHUNK_MAX_BYTES);
        buf_clear(&chunk);
        buf_printf(&chunk, "%zx\r\n", part.len);
        buf_put(&chunk, part);
        buf_put_text(&chunk, "\r\n");
        TRY(buf_finish(&chunk, "the reply", err));
        TRY(send_part(exchange, buf_slice(&chunk), err));
    }
    return OK;
}

static void send_last(struct exchange *exchange, struct slice bytes) {
    struct err unheard;
    // There is nobody left to tell.
    ignore(exchange->sends_chunks ? send_part(exchange, bytes, &unheard) : OK);
    exchange->sends_chunks = false;
}

void exchange_stream_end(struct exchange *exchange) {
    send_last(exchange, SLICE("0\r\n\r\n"));
}

void exchange_stream_break(struct exchange *exchange, const char *message) {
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
