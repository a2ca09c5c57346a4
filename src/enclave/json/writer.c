#include "enclave/json/writer.h"

#include "base/utf8.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"
#include "wire/json_write.h"

#define PIECE_BYTES (2 * KIB)
// What one byte can become: \u0000 in a string, and ,255 in an array.
#define ESCAPED_BYTE_MAX 6
#define NUMBERED_BYTE_MAX 4

// Asks for no more than the limit, since `extra` is an upper bound and the text may still fit.
static RESULT make_room(const struct json_writer *writer, size_t extra, struct err *err) {
    struct buf *out = writer->out;
    size_t wanted = min_u64(extra + JSON_WRITER_ROOM_BYTES, out->limit - out->len);
    if (out->failure) {
        return buf_finish(out, writer->what, err);
    }
    return wanted <= out->capacity - out->len ? OK : sliced_reserve(out, wanted, writer->what, err);
}

result json_writer_step(const struct json_writer *writer, uint64_t cost_ns, struct err *err) {
    TRY(make_room(writer, 0, err));
    return task_step(cost_ns, err);
}

result json_writer_string(const struct json_writer *writer, struct slice text, struct err *err) {
    struct buf *out = writer->out;
    // Most text has few escapes, so this is usually the only growth.
    TRY(make_room(writer, text.len + ESCAPED_BYTE_MAX * min_u64(text.len, PIECE_BYTES), err));
    json_open(out, '"');
    while (text.len) {
        struct slice piece = utf8_take_step(&text, PIECE_BYTES);
        TRY(make_room(writer, ESCAPED_BYTE_MAX * piece.len, err));
        size_t start = out->len;
        json_escape(out, piece);
        TRY(task_step(5 * (out->len - start), err));
    }
    json_close(out, '"');
    return json_writer_step(writer, 30, err);
}

result json_writer_key(const struct json_writer *writer, struct slice key, struct err *err) {
    TRY(json_writer_string(writer, key, err));
    buf_put_u8(writer->out, ':');
    return OK;
}

// Writes each byte's number and a comma. Going through json_u64 would take ten times as long.
static struct slice number_bytes(struct slice bytes, uint8_t *text) {
    size_t len = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = bytes.data[i];
        text[len] = '0' + byte / 100;
        len += byte >= 100;
        text[len] = '0' + byte / 10 % 10;
        len += byte >= 10;
        text[len++] = '0' + byte % 10;
        text[len++] = ',';
    }
    return slice_new(text, len);
}

result json_writer_bytes(const struct json_writer *writer, struct slice bytes, struct err *err) {
    json_open(writer->out, '[');
    while (bytes.len) {
        UNINITIALIZED uint8_t room[PIECE_BYTES];
        struct slice text = number_bytes(slice_take_up_to(&bytes, sizeof room / NUMBERED_BYTE_MAX), room);
        if (!bytes.len) {
            slice_skip_suffix(&text, ",");
        }
        TRY(make_room(writer, text.len, err));
        buf_put(writer->out, text);
        TRY(task_step(text.len, err));
    }
    json_close(writer->out, ']');
    return json_writer_step(writer, 30, err);
}
