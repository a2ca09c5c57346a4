#include "enclave/web/flight.h"

#include "enclave/apps/usage.h"
#include "enclave/edge/request.h"
#include "enclave/egress/transfer.h"
#include "enclave/guest/call.h"
#include "enclave/memory/heap.h"
#include "enclave/net/tls.h"
#include "enclave/task/group.h"
#include "wire/http_write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct flight {
    const struct guest_call *call;
    struct flight_options options;
    struct outgoing request;
    struct transfer transfer;
    struct nudge nudge;
    struct task *task;  // NULL once it has ended

    struct pipe *upload;  // held for reading, until there is nothing more to send
    struct buf frame;
    struct slice unsent;
    bool is_last_piece;
    bool has_sent_body;

    struct pipe *download;
    struct message *response;  // until the guest takes it
    bool has_head;
    uint64_t heard_ns;  // when the server last made progress, or was last kept waiting by the guest

    struct web_failure failure;
    struct charge charge;
    size_t holders;
};

static void end_upload(struct flight *flight) {
    if (flight->upload) {
        pipe_drop_reading(TAKE(flight->upload));
    }
    flight->unsent = (struct slice){0};
    buf_free(&flight->frame);
}

static void flight_free(struct flight *flight) {
    end_upload(flight);
    message_freep(&flight->response);
    pipe_dropp(&flight->download);
    outgoing_free(&flight->request);
    charge_end(&flight->charge);
    free(flight);
}

DEFINE_FREEP(struct flight, flight_free)

struct flight *flight_hold(struct flight *flight) {
    flight->holders++;
    return flight;
}

void flight_drop(struct flight *flight) {
    if (--flight->holders) {
        return;
    }
    if (!flight->task) {
        flight_free(flight);
    } else if (flight->response) {
        message_free(TAKE(flight->response));
        task_cancel(flight->task);
    }
}

bool flight_has_answer(const struct flight *flight) {
    return flight->has_head || !flight->task;
}

struct message *flight_take_answer(struct flight *flight, const struct web_failure **failure) {
    *failure = &flight->failure;
    return flight->has_head ? TAKE(flight->response) : NULL;
}

static uint64_t timeout_at_ns(const struct flight *flight, enum flight_timeout which, uint64_t from_ns) {
    const struct flight_options *options = &flight->options;
    return options->has_timeout[which] ? from_ns + min_u64(options->timeouts[which], NO_DEADLINE - from_ns)
                                       : NO_DEADLINE;
}

static result fail_in_time(const struct flight *flight, enum flight_timeout which, struct err *err) {
    static const char *const names[] = {"connect", "first-byte", "between-bytes"};
    return FAIL(err, ERR_TIMEOUT, "the request's %s-timeout of %" PRIu64 " ms passed", names[which],
                flight->options.timeouts[which] / NS_PER_MS);
}

// Small, finished bodies are the rule, and servers take those best with a length.
static result end_head(struct flight *flight, struct err *err) {
    const struct pipe *upload = flight->upload;
    struct outgoing *request = &flight->request;
    if (upload && upload->state == PIPE_BROKEN) {
        *err = upload->failure.why;
        return (result){err->code};
    }
    if (upload && !request->is_length_stated) {
        if (upload->state == PIPE_FINISHED) {
            outgoing_set_length(request, upload->len);
        } else if (upload->len || !request->expects_no_body) {
            outgoing_set_chunked(request);
        } else {
            end_upload(flight);
        }
    }
    return outgoing_end(request, err);
}

static result open_transfer(struct flight *flight, struct err *err) {
    TRY(end_head(flight, err));
    uint64_t until_ns = timeout_at_ns(flight, TIMEOUT_CONNECT, task_now_ns());
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.deadline_ns = min_u64(until_ns, task_deadline_ns())});
    result opened = transfer_open(&flight->transfer, flight->call->egress, &flight->request, err);
    return opened.code == ERR_TIMEOUT && task_now_ns() >= until_ns ? fail_in_time(flight, TIMEOUT_CONNECT, err)
                                                                   : opened;
}

static result take_piece(struct flight *flight, struct err *err) {
    struct pipe *upload = flight->upload;
    struct slice piece = pipe_take(upload, HTTP_CHUNK_MAX_BYTES);
    flight->call->usage->https_plain_bytes += piece.len;
    flight->has_sent_body = flight->has_sent_body || piece.len;
    flight->is_last_piece = !upload->len && upload->state == PIPE_FINISHED;
    flight->unsent = piece;
    if (!flight->request.is_chunked) {
        return OK;
    }
    flight->has_sent_body = true;
    buf_clear(&flight->frame);
    http_put_chunk(&flight->frame, piece);
    buf_put_text(&flight->frame, flight->is_last_piece ? HTTP_LAST_CHUNK : "");
    flight->unsent = buf_slice(&flight->frame);
    return buf_finish(&flight->frame, "the request's body", err);
}

static result send_some(struct flight *flight, bool *has_moved, struct err *err) {
    const struct pipe *upload = flight->upload;
    if (upload && upload->state == PIPE_BROKEN) {
        *err = upload->failure.why;
        return (result){err->code};
    }
    if (!upload || (!flight->unsent.len && !pipe_has_news(upload))) {
        return OK;
    }
    TRY(flight->unsent.len ? OK : take_piece(flight, err));
    bool is_blocked = false;
    TRY(transfer_offer(&flight->transfer, &flight->unsent, flight->is_last_piece, &is_blocked, err));
    *has_moved = *has_moved || !is_blocked;
    if ((flight->is_last_piece && !flight->unsent.len) || !transfer_wants_body(&flight->transfer)) {
        end_upload(flight);
    }
    return OK;
}

static result take_head(struct flight *flight, struct err *err) {
    const struct http_head *head = transfer_head(&flight->transfer);
    struct message *response = flight->response;
    REQUIRE(response, err, ERR_CANCELLED, "the guest has dropped the request");
    response->status = head->status;
    fields_add_head(&response->headers, head, NULL);
    TRY(fields_finish(&response->headers, err));
    flight->has_head = true;
    nudge_send(flight->call->events);
    return OK;
}

static result receive_some(struct flight *flight, bool *has_moved, struct err *err) {
    struct pipe *download = flight->download;
    if (download->state != PIPE_OPEN || !pipe_room(download)) {
        return OK;
    }
    struct http_event event;
    TRY(transfer_poll(&flight->transfer, &event, err));
    *has_moved = *has_moved || event.kind != HTTP_NEED_INPUT;
    if (event.kind == HTTP_GOT_END) {
        pipe_finish(download);
    }
    if (event.kind == HTTP_GOT_BODY) {
        flight->call->usage->https_plain_bytes += event.body.len;
        return pipe_write(download, event.body, err);
    }
    return event.kind == HTTP_GOT_HEAD ? take_head(flight, err) : OK;
}

// The guest's timeouts count only the time for which the server is what everyone waits for.
static result await_change(struct flight *flight, struct err *err) {
    enum flight_timeout which = flight->has_head ? TIMEOUT_BETWEEN_BYTES : TIMEOUT_FIRST_BYTE;
    bool awaits_server = flight->download->state == PIPE_OPEN && pipe_room(flight->download) &&
                         (flight->has_head || !flight->upload || flight->unsent.len);
    uint64_t until_ns = awaits_server ? timeout_at_ns(flight, which, flight->heard_ns) : NO_DEADLINE;
    if (task_now_ns() >= until_ns) {
        return fail_in_time(flight, which, err);
    }
    TRY(transfer_wait(&flight->transfer, &flight->nudge, until_ns, err));
    flight->heard_ns = awaits_server ? flight->heard_ns : task_now_ns();
    return OK;
}

static result pump(struct flight *flight, struct err *err) {
    // Whether the guest may be cancelled was settled at the start. This task must end when the guest lets go.
    task_uncommit();
    flight->heard_ns = task_now_ns();
    while (flight->download->state == PIPE_OPEN || flight->upload) {
        REQUIRE(!flight->download->is_abandoned, err, ERR_CANCELLED, "the guest has dropped the response");
        bool has_moved = false;
        TRY(send_some(flight, &has_moved, err));
        TRY(receive_some(flight, &has_moved, err));
        flight->heard_ns = has_moved ? task_now_ns() : flight->heard_ns;
        TRY(has_moved ? task_step(0, err) : await_change(flight, err));
    }
    return OK;
}

static result fly(struct flight *flight, struct err *err) {
    TRY(task_step(0, err));
    TRY(open_transfer(flight, err));
    result pumped = pump(flight, err);
    if (!failed(pumped) || flight->has_sent_body || !transfer_may_repeat(&flight->transfer)) {
        return pumped;
    }
    TRY(transfer_repeat(&flight->transfer, err));
    return pump(flight, err);
}

// The host's reason reaches us only as its fixed text.
static enum web_code code_of_unconnected(const struct err *why) {
    static const struct {
        enum abi_status status;
        enum web_code code;
    } codes[] = {
        {ABI_NO_SUCH_NAME, WEB_DNS_ERROR},        {ABI_DNS_FAILED, WEB_DNS_TIMEOUT},
        {ABI_PRIVATE_ADDRESS, WEB_IP_PROHIBITED}, {ABI_UNREACHABLE, WEB_IP_UNROUTABLE},
        {ABI_REFUSED, WEB_CONNECTION_REFUSED},    {ABI_RESET, WEB_CONNECTION_TERMINATED},
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strstr(why->message, abi_status_text(codes[i].status))) {
            return codes[i].code;
        }
    }
    return WEB_INTERNAL_ERROR;
}

static enum web_code code_of(const struct flight *flight, bool was_connected, const struct err *why) {
    switch (why->code) {
    case ERR_DENIED:
        return WEB_REQUEST_DENIED;
    case ERR_BUSY:
        return WEB_CONNECTION_LIMIT;
    case ERR_TLS:
        return strstr(why->message, TLS_NOT_TRUSTED) ? WEB_TLS_CERTIFICATE_ERROR : WEB_TLS_PROTOCOL_ERROR;
    case ERR_TIMEOUT:
        return !was_connected ? WEB_CONNECTION_TIMEOUT : flight->has_head ? WEB_READ_TIMEOUT : WEB_RESPONSE_TIMEOUT;
    case ERR_CLOSED:
        return flight->has_head ? WEB_RESPONSE_INCOMPLETE : WEB_CONNECTION_TERMINATED;
    case ERR_MALFORMED:
    case ERR_UNSUPPORTED:
        return WEB_PROTOCOL_ERROR;
    case ERR_LIMIT:
        return was_connected ? WEB_RESPONSE_HEAD_SIZE : WEB_REQUEST_HEAD_SIZE;
    case ERR_IO:
        return code_of_unconnected(why);
    default:
        return WEB_INTERNAL_ERROR;
    }
}

static void note_failure(struct flight *flight) {
    struct web_failure *failure = &flight->failure;
    if (flight->upload && flight->upload->state == PIPE_BROKEN) {
        *failure = flight->upload->failure;
    } else {
        failure->code = code_of(flight, flight->transfer.may_have_been_sent, &failure->why);
        failure->size = HTTP_HEAD_MAX_BYTES;
    }
    transfer_note_outcome(&flight->transfer, &failure->why);
    if (failure->why.code != ERR_CANCELLED) {
        web_log_failure(flight->call, "an outgoing request", failure);
    }
    pipe_break(flight->download, failure);
}

static void run(void *argument) {
    TASK_ACTIVITY(ACTIVITY_FETCH);
    struct flight *flight = argument;
    if (failed(fly(flight, &flight->failure.why))) {
        note_failure(flight);
    }
    transfer_close(&flight->transfer);
    end_upload(flight);
    flight->task = NULL;
    nudge_send(flight->call->events);
    if (!flight->holders) {
        flight_free(flight);
    }
}

static result begin_head(struct outgoing *out, const struct message *request, struct web_failure *failure) {
    struct err *err = &failure->why;
    struct slice path = request->has_part[PART_PATH] ? buf_slice(&request->parts[PART_PATH]) : SLICE("");
    char method[MESSAGE_PART_MAX_BYTES + 1];
    failure->code = WEB_METHOD_INVALID;
    REQUIRE(slice_to_text(buf_slice(&request->parts[PART_METHOD]), method, sizeof method) &&
                strcmp(method, "CONNECT") != 0,
            err, ERR_UNSUPPORTED, "CONNECT is not supported");
    failure->code = WEB_REQUEST_DENIED;
    REQUIRE(!request->has_part[PART_SCHEME] || slice_is_nocase(buf_slice(&request->parts[PART_SCHEME]), "https"), err,
            ERR_DENIED, "only https:// URLs are supported, since the host would see anything else");
    failure->code = WEB_URI_INVALID;
    // Otherwise the path would run on from the host's name.
    REQUIRE(request->has_part[PART_AUTHORITY] && (!path.len || path.data[0] == '/' || path.data[0] == '?'), err,
            ERR_MALFORMED, "a request needs an authority, and a path that starts with a slash");
    DEFER(buf_free) struct buf url = buf_with_limit(URL_MAX_BYTES);
    buf_put_text(&url, "https://");
    buf_put(&url, buf_slice(&request->parts[PART_AUTHORITY]));
    buf_put(&url, path);
    TRY(buf_finish(&url, "the URL", err));
    TRY(outgoing_begin(out, method, buf_slice(&url), NULL, err));

    failure->code = WEB_PROTOCOL_ERROR;
    bool has_length = false;
    uint64_t length = 0;
    TRY(fields_length(&request->headers, &has_length, &length, err));
    outgoing_set_length(out, request->body && has_length ? length : 0);
    for (struct slice rest = buf_slice(&request->headers.lines), name, value;
         http_headers_take(&rest, &name, &value);) {
        TRY(outgoing_add_header(out, name, value, err));
    }
    return OK;
}

static result prepare(struct flight *flight, struct message *request, struct web_failure *failure) {
    struct err *err = &failure->why;
    TRY(begin_head(&flight->request, request, failure));
    failure->code = WEB_INTERNAL_ERROR;
    TRY(charge_begin(&flight->charge, heap_account(), sizeof *flight + heap_shared_bytes(flight->request.head.capacity),
                     err));
    TRY(message_new(&flight->response, err));
    TRY(pipe_new(&flight->download, err));
    flight->response->body = pipe_hold_reading(flight->download);
    flight->download->is_sent = true;
    flight->download->writer = &flight->nudge;
    flight->upload = TAKE(request->body);
    if (flight->upload) {
        flight->upload->is_sent = true;
        flight->upload->reader = &flight->nudge;
    }
    // The guest is to learn how such a request ended, even if its own caller leaves.
    return flight->request.is_repeatable ? OK : task_commit(err);
}

result flight_start(const struct guest_call *call, struct message *request, const struct flight_options *options,
                    struct flight **out, struct web_failure *failure) {
    DEFER(message_freep) struct message *taken = request;
    DEFER(flight_freep) struct flight *flight = malloc(sizeof *flight);
    failure->code = WEB_INTERNAL_ERROR;
    REQUIRE_MEMORY(flight, &failure->why);
    *flight = (struct flight){call, *options, .frame = buf_with_limit(TLS_RECORD_BYTES), .holders = 1};
    TRY(prepare(flight, taken, failure));
    TRY(task_group_spawn(call->fetches, task_scope_current(), run, flight, &flight->task, &failure->why));
    call->usage->https_plain_calls++;
    *out = TAKE(flight);
    return OK;
}
