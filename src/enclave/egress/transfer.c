#include "enclave/egress/transfer.h"

#include "enclave/egress/pool.h"
#include "enclave/memory/heap.h"
#include "enclave/task/nudge.h"

#include <inttypes.h>

// A server may close an idle connection just as we reuse it, and an unsafe request cannot be repeated. Servers keep
// connections for longer than this.
#define UNSAFE_IDLE_MAX_NS NS_PER_S
// How long a server that has finished a 2xx response may take to accept more of the request's body.
#define LATE_UPLOAD_WAIT_NS (2 * NS_PER_S)
#define STATUS_SWITCHING_PROTOCOLS 101
#define STATUS_FIRST_FINAL 200
#define STATUS_FIRST_UNSUCCESSFUL 300

static struct http_stream *stream_of(const struct transfer *transfer) {
    return &transfer->attempt.connection->stream;
}

// With the deadline in the task's scope, steps enforce it as well as waits, so a server that never pauses gains
// nothing.
static struct task_scope enter_deadline(const struct transfer *transfer) {
    return task_scope_enter((struct task_scope){.deadline_ns = min_u64(transfer->deadline_ns, task_deadline_ns())});
}

static bool has_heard_reply(const struct transfer *transfer) {
    return transfer->attempt.interim_count || http_parser_has_begun(&stream_of(transfer)->parser);
}

static void explain_timeout(const struct transfer *transfer, struct err *err) {
    const struct attempt *attempt = &transfer->attempt;
    const char *stage = !attempt->connection ? "a connection was open"
                        : attempt->has_head  ? "the response was complete"
                                             : "the server answered";
    err_set(err, ERR_TIMEOUT, "the egress deadline of %" PRIu64 " ms passed before %s", transfer->max_ns / NS_PER_MS,
            stage);
}

// Words a failure for the guest. It must be called outside the scope of the deadline.
static result explain(struct transfer *transfer, result outcome, struct err *err) {
    if (!failed(outcome) || outcome.code == ERR_CANCELLED || task_now_ns() >= task_deadline_ns()) {
        return outcome;
    }
    if (outcome.code == ERR_TIMEOUT) {
        explain_timeout(transfer, err);
    } else if (!transfer->attempt.connection) {
        const struct authority *authority = &transfer->request->authority;
        err_prefix(err, "cannot connect to %s on port %u", PRINTABLE(slice_from_text(authority->host)),
                   authority->port);
    } else if (outcome.code == ERR_CLOSED) {
        transfer->attempt.is_dead = !has_heard_reply(transfer);
        err_prefix(err, transfer->attempt.is_dead ? "no response came" : "the response was cut short");
    } else {
        err_prefix(err, outcome.code == ERR_MALFORMED ? "the response is malformed" : "cannot read the response");
    }
    return outcome;
}

static result take_head(struct transfer *transfer, struct err *err) {
    struct attempt *attempt = &transfer->attempt;
    struct http_stream *stream = stream_of(transfer);
    unsigned status = stream->parser.head.status;
    REQUIRE(status >= 100 && status != STATUS_SWITCHING_PROTOCOLS, err, ERR_MALFORMED,
            "the status %03u answers no request of ours", status);
    if (status < STATUS_FIRST_FINAL) {
        REQUIRE(++attempt->interim_count <= TRANSFER_INTERIM_MAX, err, ERR_LIMIT,
                "there are more 1xx replies than the limit of %d", TRANSFER_INTERIM_MAX);
        return OK;
    }
    attempt->has_head = true;
    // The server has made up its mind, and may have stopped reading (RFC 9112, 9.5).
    if (status >= STATUS_FIRST_UNSUCCESSFUL) {
        attempt->has_stopped_sending = true;
    }
    socket_set_account(stream->socket, heap_account());
    return OK;
}

// Looks for the next event of the final response, without waiting. If there is none, no step has come since it looked.
static result poll_response(struct transfer *transfer, struct err *err) {
    struct attempt *attempt = &transfer->attempt;
    struct http_stream *stream = stream_of(transfer);
    while (attempt->pending.kind == HTTP_NEED_INPUT && !attempt->has_ended) {
        struct http_event event;
        stream->parser.answers_head = transfer->request->is_head;
        TRY(http_stream_poll(stream, &event, err));
        if (event.kind == HTTP_NEED_INPUT) {
            if (!stream->is_closed) {
                return OK;
            }
            // Only close_notify gets here. A bare FIN, which the host could forge, has failed above.
            REQUIRE(attempt->has_head && stream->parser.head.ends_at_close, err, ERR_CLOSED,
                    "the server closed the connection");
            event.kind = HTTP_GOT_END;
        } else if (event.kind == HTTP_GOT_HEAD) {
            TRY(take_head(transfer, err));
        }
        if (attempt->has_head) {
            attempt->pending = event;
            attempt->has_ended = event.kind == HTTP_GOT_END;
            attempt->ended_ns = task_now_ns();
        } else if (event.kind == HTTP_GOT_END) {
            http_stream_next(stream);
        }
    }
    return OK;
}

static result offer(struct transfer *transfer, struct slice *bytes, bool *is_blocked, struct err *err) {
    result offered = http_stream_offer(stream_of(transfer), bytes, is_blocked, err);
    // The server may have answered before it hung up. If it did not, reading will fail.
    if (offered.code == ERR_CLOSED) {
        transfer->attempt.has_stopped_sending = true;
        return OK;
    }
    return offered;
}

static result await_room(struct transfer *transfer, struct err *err) {
    struct attempt *attempt = &transfer->attempt;
    uint64_t until_ns = attempt->has_ended ? task_now_ns() + LATE_UPLOAD_WAIT_NS : NO_DEADLINE;
    result waited = socket_wait(stream_of(transfer)->socket, until_ns, err);
    if (waited.code == ERR_TIMEOUT && attempt->has_ended) {
        attempt->has_stopped_sending = true;
        return OK;
    }
    return waited;
}

// Sends until `bytes` is empty, the server wants no more, or the response has an event for the caller.
static result send_bytes(struct transfer *transfer, struct slice *bytes, struct err *err) {
    struct attempt *attempt = &transfer->attempt;
    while (bytes->len && !attempt->has_stopped_sending) {
        bool is_blocked = false;
        TRY(poll_response(transfer, err));
        if (!attempt->has_stopped_sending) {
            TRY(offer(transfer, bytes, &is_blocked, err));
        }
        if (attempt->pending.kind != HTTP_NEED_INPUT) {
            return OK;
        }
        if (!attempt->has_stopped_sending) {
            TRY(is_blocked ? await_room(transfer, err) : task_step(0, err));
        }
    }
    return OK;
}

// Nothing is read meanwhile, so that no bytes from before the request can pass for its response.
static result send_head(struct transfer *transfer, struct err *err) {
    struct attempt *attempt = &transfer->attempt;
    if (!transfer->request->is_repeatable) {
        TRY(task_commit(err));
    }
    transfer->may_have_been_sent = true;
    for (struct slice head = buf_slice(&transfer->request->head); head.len && !attempt->has_stopped_sending;) {
        bool is_blocked = false;
        TRY(offer(transfer, &head, &is_blocked, err));
        if (is_blocked) {
            TRY(await_room(transfer, err));
        }
    }
    return OK;
}

static result start(struct transfer *transfer, uint64_t idle_max_ns, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = enter_deadline(transfer);
    struct attempt *attempt = &transfer->attempt;
    *attempt =
        (struct attempt){.unsent_body_len = transfer->request->is_chunked ? UINT64_MAX : transfer->request->body_len};
    TRY(pool_borrow(transfer->egress, transfer->request, idle_max_ns, transfer->deadline_ns, &attempt->connection,
                    &attempt->is_reused, err));
    return send_head(transfer, err);
}

result transfer_open(struct transfer *transfer, struct egress *egress, const struct outgoing *request,
                     struct err *err) {
    uint64_t max_ns = pool_deadline_ns(egress);
    *transfer = (struct transfer){egress, request, max_ns, .deadline_ns = task_now_ns() + max_ns};
    return explain(transfer, start(transfer, request->is_repeatable ? NO_DEADLINE : UNSAFE_IDLE_MAX_NS, err), err);
}

bool transfer_may_repeat(const struct transfer *transfer) {
    return transfer->attempt.is_dead && transfer->attempt.is_reused && transfer->request->is_repeatable;
}

result transfer_repeat(struct transfer *transfer, struct err *err) {
    ASSERT(transfer_may_repeat(transfer));
    transfer_close(transfer);
    return explain(transfer, start(transfer, 0, err), err);
}

static result write_piece(struct transfer *transfer, struct slice *piece, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = enter_deadline(transfer);
    struct attempt *attempt = &transfer->attempt;
    size_t offered = piece->len;
    ASSERT(offered <= attempt->unsent_body_len);
    TRY(send_bytes(transfer, piece, err));
    attempt->unsent_body_len -= offered - piece->len;
    if (attempt->has_stopped_sending) {
        *piece = (struct slice){0};
    }
    return OK;
}

result transfer_write(struct transfer *transfer, struct slice *piece, struct err *err) {
    return explain(transfer, write_piece(transfer, piece, err), err);
}

static result offer_piece(struct transfer *transfer, struct slice *piece, bool is_last, bool *is_blocked,
                          struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = enter_deadline(transfer);
    struct attempt *attempt = &transfer->attempt;
    size_t offered = piece->len;
    ASSERT(offered <= attempt->unsent_body_len);
    TRY(offered && !attempt->has_stopped_sending ? offer(transfer, piece, is_blocked, err) : OK);
    attempt->unsent_body_len -= offered - piece->len;
    if (transfer->request->is_chunked && is_last && !piece->len) {
        attempt->unsent_body_len = 0;
    }
    if (!*is_blocked) {
        attempt->ended_ns = task_now_ns();
    } else if (attempt->has_ended && task_now_ns() - attempt->ended_ns >= LATE_UPLOAD_WAIT_NS) {
        attempt->has_stopped_sending = true;
    }
    return OK;
}

result transfer_offer(struct transfer *transfer, struct slice *piece, bool is_last, bool *is_blocked, struct err *err) {
    return explain(transfer, offer_piece(transfer, piece, is_last, is_blocked, err), err);
}

bool transfer_wants_body(const struct transfer *transfer) {
    return !transfer->attempt.has_stopped_sending;
}

static void on_socket(void *nudge) {
    nudge_send(nudge);
}

static result await_nudge(struct transfer *transfer, struct nudge *nudge, uint64_t until_ns, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = enter_deadline(transfer);
    struct attempt *attempt = &transfer->attempt;
    if (!attempt->is_watched) {
        // What came before this was not announced, so the caller must look once more.
        attempt->is_watched = true;
        socket_watch(stream_of(transfer)->socket, on_socket, nudge);
        return OK;
    }
    if (attempt->has_ended && task_now_ns() - attempt->ended_ns < LATE_UPLOAD_WAIT_NS) {
        until_ns = min_u64(until_ns, attempt->ended_ns + LATE_UPLOAD_WAIT_NS);
    }
    nudge->queue.cause = WAIT_UPSTREAM;
    result waited = nudge_wait(nudge, until_ns, err);
    return waited.code == ERR_TIMEOUT && until_ns < task_deadline_ns() ? OK : waited;
}

result transfer_wait(struct transfer *transfer, struct nudge *nudge, uint64_t until_ns, struct err *err) {
    return explain(transfer, await_nudge(transfer, nudge, until_ns, err), err);
}

static result read_event(struct transfer *transfer, bool may_wait, struct http_event *event, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = enter_deadline(transfer);
    struct attempt *attempt = &transfer->attempt;
    TRY(poll_response(transfer, err));
    while (may_wait && attempt->pending.kind == HTTP_NEED_INPUT && !attempt->has_ended) {
        TRY(socket_wait(stream_of(transfer)->socket, NO_DEADLINE, err));
        TRY(poll_response(transfer, err));
    }
    *event = attempt->has_ended ? (struct http_event){HTTP_GOT_END} : attempt->pending;
    attempt->pending = (struct http_event){HTTP_NEED_INPUT};
    return OK;
}

result transfer_read(struct transfer *transfer, struct http_event *event, struct err *err) {
    return explain(transfer, read_event(transfer, true, event, err), err);
}

result transfer_poll(struct transfer *transfer, struct http_event *event, struct err *err) {
    return explain(transfer, read_event(transfer, false, event, err), err);
}

const struct http_head *transfer_head(const struct transfer *transfer) {
    ASSERT(transfer->attempt.has_head);
    return &stream_of(transfer)->parser.head;
}

void transfer_close(struct transfer *transfer) {
    struct attempt *attempt = &transfer->attempt;
    if (!attempt->connection) {
        return;
    }
    struct http_stream *stream = stream_of(transfer);
    enum pool_outcome outcome = POOL_BROKEN;
    if (attempt->has_ended && !attempt->unsent_body_len) {
        outcome = stream->parser.head.keeps_alive && !transfer->request->is_last ? POOL_REUSABLE : POOL_SPENT;
    } else {
        // Otherwise the host would go on offering its queue to a server that may not be reading.
        socket_abort(stream->socket, ABI_RESET);
    }
    pool_return(TAKE(attempt->connection), outcome);
}

void transfer_note_outcome(const struct transfer *transfer, struct err *err) {
    const char *outcome =
        transfer->may_have_been_sent ? "(the request may have been processed)" : "(the request was not sent)";
    int room = ERR_MESSAGE_MAX - (int)slice_from_text(outcome).len - 2;
    err_set(err, err->code, "%.*s %s", room, err->message, outcome);
}
