#include "client/frames.h"

#include "client/document.h"
#include "client/transport.h"

#define HEAD_BYTES 5

void frames_free(struct frames *frames) {
    buf_free(&frames->frame);
    *frames = (struct frames){0};
}

// Falls short of `len` only if it may not wait.
static result fill(struct frames *frames, size_t len, bool may_wait, struct err *err) {
    while (frames->frame.len < len) {
        if (!frames->unread.len) {
            TRY(client_read(frames->client, may_wait ? TRANSPORT_WAIT_FOREVER : 0, &frames->unread, err));
        }
        if (!frames->unread.len) {
            REQUIRE(!client_has_reply(frames->client), err, ERR_IO, "the server's reply ends before it is complete");
            break;
        }
        buf_put(&frames->frame, slice_take_up_to(&frames->unread, len - frames->frame.len));
        TRY(buf_finish(&frames->frame, "a frame of the server's reply", err));
    }
    return OK;
}

static result fail_as_told(struct slice json, struct err *err) {
    DEFER(json_object_putp) struct json_object *failure = NULL;
    TRY(document_parse(json, &failure, err));
    return FAIL(err, client_code_for_status(document_number(failure, "status")), "%s",
                *document_text(failure, "error") ? document_text(failure, "error") : "the server gave up");
}

// Reads the last chunk, so that the connection can be used again.
static result expect_end(struct frames *frames, struct err *err) {
    if (!frames->unread.len) {
        TRY(client_read(frames->client, TRANSPORT_WAIT_FOREVER, &frames->unread, err));
    }
    REQUIRE(!frames->unread.len, err, ERR_IO, "the server's reply goes on after its end");
    return OK;
}

result frames_next(struct frames *frames, bool may_wait, struct frame *out, struct err *err) {
    *out = (struct frame){0};
    frames->frame.limit = HEAD_BYTES + CLOISTER_PIECE_MAX_BYTES;
    if (frames->is_given) {
        buf_clear(&frames->frame);
        frames->is_given = false;
    }
    TRY(fill(frames, HEAD_BYTES, may_wait, err));
    struct slice in = buf_slice(&frames->frame);
    uint8_t kind = 0;
    uint32_t len = 0;
    if (!slice_take_u8(&in, &kind) || !slice_take_u32(&in, &len)) {
        return OK;
    }
    REQUIRE(kind >= 'A' && kind <= 'Z' && len <= CLOISTER_PIECE_MAX_BYTES, err, ERR_IO,
            "the server's reply is not in frames");
    TRY(fill(frames, HEAD_BYTES + len, may_wait, err));
    in = buf_slice(&frames->frame);
    slice_take_up_to(&in, HEAD_BYTES);
    if (in.len < len) {
        return OK;
    }
    frames->is_given = true;
    if (kind == 'E') {
        return fail_as_told(in, err);
    }
    *out = (struct frame){(char)kind, in};
    return kind == 'S' ? expect_end(frames, err) : OK;
}
