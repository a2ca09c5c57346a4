#include "enclave/api/outflow.h"

#include "wire/json_write.h"

// A record at its longest, with every byte escaped, fits beside what was pending.
#define PENDING_MAX_BYTES MIB
#define PENDING_FULL_BYTES (32 * KIB)
#define PENDING_DELAY_NS (5 * NS_PER_MS)

static const char *const content_types[] = {
    [OUTFLOW_BYTES] = "application/octet-stream",
    [OUTFLOW_FRAMES] = FRAMES_TYPE,
    [OUTFLOW_NDJSON] = "application/x-ndjson",
    [OUTFLOW_JSON] = "application/json",
    [OUTFLOW_PROMETHEUS] = "text/plain; version=0.0.4; charset=utf-8",
};

struct outflow outflow_new(struct api_request *request, enum outflow_form form) {
    return (struct outflow){request, form, buf_with_limit(PENDING_MAX_BYTES)};
}

result outflow_parse_form(struct slice value, enum outflow_form *form, struct err *err) {
    REQUIRE(slice_is(value, "frames"), err, ERR_MALFORMED, "format can only be 'frames', not '%s'", PRINTABLE(value));
    *form = OUTFLOW_FRAMES;
    return OK;
}

void outflow_put_frame_head(struct outflow *outflow, enum frame_kind kind, size_t len) {
    buf_put_u8(&outflow->pending, (uint8_t)kind);
    buf_put_u32(&outflow->pending, (uint32_t)len);
}

static result send_head(const struct outflow *outflow, struct err *err) {
    // If this fails, the error reply must not have these fields, so they go on a copy.
    struct api_request head = *outflow->request;
    // A document must never be taken for a page of this server's.
    api_add_field(&head, "Content-Type: %s\r\nX-Content-Type-Options: nosniff", content_types[outflow->form]);
    api_add_state_version(&head);
    return exchange_stream_begin(head.exchange, &(struct stream_head){200, slice_from_text(head.fields)}, err);
}

result outflow_flush(struct outflow *outflow, struct err *err) {
    struct api_request *request = outflow->request;
    TRY(buf_finish(&outflow->pending, "the reply", err));
    TRY(request->exchange->has_replied ? OK : send_head(outflow, err));
    result written = exchange_stream_write(request->exchange, buf_slice(&outflow->pending), err);
    buf_clear(&outflow->pending);
    outflow->sent_at_ns = task_now_ns();
    return written;
}

result outflow_step(struct outflow *outflow, uint64_t cost_ns, struct err *err) {
    const struct buf *pending = &outflow->pending;
    bool is_due = pending->len && task_now_ns() - outflow->sent_at_ns >= PENDING_DELAY_NS;
    TRY(is_due || pending->len >= PENDING_FULL_BYTES || pending->failure ? outflow_flush(outflow, err) : OK);
    return task_step(cost_ns, err);
}

static void put_last_record(struct outflow *outflow, enum frame_kind kind, struct slice json) {
    if (outflow->form == OUTFLOW_FRAMES) {
        outflow_put_frame_head(outflow, kind, json.len);
        buf_put(&outflow->pending, json);
    } else if (outflow->form == OUTFLOW_NDJSON) {
        buf_put(&outflow->pending, json);
        buf_put_u8(&outflow->pending, '\n');
    }
}

static void break_off(struct outflow *outflow, const struct err *cause) {
    DEFER(buf_free) struct buf json = buf_with_limit(8 * ERR_MESSAGE_MAX);
    json_open(&json, '{');
    json_member_text(&json, "error", cause->message);
    json_member_u64(&json, "status", api_status_for(cause->code));
    json_close(&json, '}');
    if (outflow->pending.failure) {
        buf_clear(&outflow->pending);
    }
    if (!json.failure) {
        put_last_record(outflow, FRAME_ERROR, buf_slice(&json));
    }
    struct err unheard;
    // The missing last chunk tells a client that this does not reach.
    ignore(outflow_flush(outflow, &unheard));
    exchange_stream_break(outflow->request->exchange, cause->message);
}

result outflow_finish(struct outflow *outflow, result outcome, struct slice summary, struct err *err) {
    if (!failed(outcome)) {
        put_last_record(outflow, FRAME_SUCCESS, summary);
        outcome = outflow_flush(outflow, err);
    }
    if (!failed(outcome)) {
        exchange_stream_end(outflow->request->exchange);
    } else if (outflow->request->exchange->has_replied) {
        break_off(outflow, err);
    }
    buf_free(&outflow->pending);
    return outcome;
}
