#include "enclave/http/exchange.h"

#include "enclave/memory/heap.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <inttypes.h>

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
    exchange->host = exchange->path = exchange->query = (struct slice){0};
    exchange->deadline_ns = exchange->refusal = 0;
    exchange->has_replied = exchange->has_head = exchange->has_whole_body = false;
    exchange->has_given_gathered = exchange->owes_continue = false;
    return true;
}

static void renew_patience(struct exchange *exchange) {
    exchange->deadline_ns = task_now_ns() + exchange->patience_ns;
}

// Bytes buy time at the lowest rate allowed, and none can be saved up beyond the patience.
static uint64_t credit_progress(const struct exchange *exchange, uint64_t deadline_ns, size_t len) {
    return min_u64(deadline_ns + len * NS_PER_S / EXCHANGE_MIN_BYTES_PER_S, task_now_ns() + exchange->patience_ns);
}

static result check_in_time(struct exchange *exchange, struct err *err) {
    if (task_now_ns() < exchange->deadline_ns) {
        return OK;
    }
    exchange->refusal = 408;
    return FAIL(err, ERR_TIMEOUT, "the request came too slowly: the limit is %" PRIu64 " ms, then %zu bytes a second",
                exchange->patience_ns / NS_PER_MS, EXCHANGE_MIN_BYTES_PER_S);
}

result exchange_send(struct exchange *exchange, struct slice bytes, struct err *err) {
    uint64_t deadline_ns = task_now_ns() + exchange->spare_ns;
    while (bytes.len) {
        size_t before = bytes.len;
        bool is_blocked = false;
        TRY(http_stream_offer(&exchange->stream, &bytes, &is_blocked, err));
        deadline_ns = credit_progress(exchange, deadline_ns, before - bytes.len);
        TRY(is_blocked ? socket_wait(exchange->stream.socket, deadline_ns, err) : OK);
    }
    exchange->spare_ns = deadline_ns - min_u64(deadline_ns, task_now_ns());
    return OK;
}

result exchange_invite_body(struct exchange *exchange, struct err *err) {
    if (!exchange->owes_continue) {
        return OK;
    }
    exchange->owes_continue = false;
    exchange->spare_ns = exchange->patience_ns;
    return exchange_send(exchange, SLICE("HTTP/1.1 100 Continue\r\n\r\n"), err);
}

static result take_head(struct exchange *exchange, struct err *err) {
    const struct http_head *head = exchange_head(exchange);
    exchange->has_head = true;
    exchange->query = head->target;
    exchange->path = slice_take_field(&exchange->query, '?');
    REQUIRE(http_head_find(head, "host", &exchange->host) <= 1, err, ERR_MALFORMED,
            "there is more than one Host header");
    // A server must accept the absolute form, whose authority counts instead of Host (RFC 9112, 3.2.2).
    struct slice rest = exchange->path;
    if (slice_is_nocase(slice_take_up_to(&rest, sizeof "https://" - 1), "https://")) {
        exchange->path = rest;
        exchange->host = slice_take_up_to(&exchange->path, slice_take_field(&rest, '/').len);
    }
    struct slice value;
    exchange->owes_continue = http_head_find(head, "expect", &value) && slice_is_nocase(value, "100-continue") &&
                              !head->is_http_1_0 && (head->is_chunked || head->length);
    renew_patience(exchange);
    return OK;
}

// Gives HTTP_GOT_BODY, HTTP_GOT_END or HTTP_NEED_INPUT, or HTTP_GOT_HEAD once.
static result poll_request(struct exchange *exchange, struct http_event *event, struct err *err) {
    result polled = http_stream_poll(&exchange->stream, event, err);
    if (polled.code == ERR_MALFORMED || polled.code == ERR_UNSUPPORTED || polled.code == ERR_LIMIT) {
        unsigned too_large = http_parser_has_long_target(&exchange->stream.parser) ? 414 : 431;
        exchange->refusal = polled.code == ERR_LIMIT ? too_large : 400;
    }
    TRY(polled);
    REQUIRE(event->kind != HTTP_NEED_INPUT || !exchange->stream.is_closed, err, ERR_CLOSED,
            "the client closed the connection");
    exchange->has_whole_body = event->kind == HTTP_GOT_END;
    exchange->deadline_ns = credit_progress(exchange, exchange->deadline_ns, event->body.len);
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
        TRY(exchange_invite_body(exchange, err));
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
        renew_patience(exchange);
        *piece = buf_slice(&exchange->gathered);
    } else {
        // The time that the handler took to come back is not the client's.
        exchange->deadline_ns += task_now_ns() - exchange->read_at_ns;
    }
    while (!piece->len && !exchange->has_whole_body) {
        TRY(exchange_invite_body(exchange, err));
        struct http_event event;
        TRY(poll_request(exchange, &event, err));
        *piece = event.body;
        if (event.kind == HTTP_NEED_INPUT) {
            result waited = socket_wait(exchange->stream.socket, exchange->deadline_ns, err);
            TRY(socket_has_input(exchange->stream.socket) ? OK : check_in_time(exchange, err));
            TRY(waited.code == ERR_TIMEOUT && task_now_ns() < task_deadline_ns() ? OK : waited);
        }
    }
    exchange->read_at_ns = task_now_ns();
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
