// The methods and streams of wasi:filesystem that move a file's bytes.
#include "enclave/apps/usage.h"
#include "enclave/files/content.h"
#include "enclave/guest/call.h"
#include "enclave/guest/wasi.h"
#include "enclave/guest/wasi_filesystem.h"
#include "enclave/guest/wasi_poll.h"
#include "enclave/guest/wasi_streams.h"
#include "enclave/memory/heap.h"

#include <stdlib.h>

// A longer read comes out short, as WASI allows.
#define READ_MAX_BYTES (16 * MIB)

static result read_counted(const struct guest_call *guest, struct files *files, const struct inode *inode,
                           uint64_t offset, uint8_t *out, size_t len, struct err *err) {
    TRY(content_read(files, inode, offset, out, len, err));
    guest->usage->ledger_read_calls++;
    guest->usage->ledger_read_bytes += len;
    return OK;
}

static result write_counted(const struct guest_call *guest, struct files *files, struct inode *inode, uint64_t offset,
                            struct slice *bytes, struct err *err) {
    size_t len = bytes->len;
    result written = content_write(files, inode, offset, bytes, err);
    guest->usage->ledger_write_calls++;
    guest->usage->ledger_write_bytes += len - bytes->len;
    return written;
}

static result sync_if_asked(struct files *files, uint32_t flags, struct err *err) {
    return flags & (DESCRIPTOR_FILE_SYNC | DESCRIPTOR_DATA_SYNC) ? journal_flush(files->journal, err) : OK;
}

result filesystem_read(struct file_method *method, struct err *err) {
    struct inode inode;
    TRY(descriptor_require(&method->files, method->self, DESCRIPTOR_READ, err));
    TRY(file_method_inode(method, &inode, err));
    size_t len = min_u64(value_unsigned(host_argument(method->call, 1)), READ_MAX_BYTES);
    uint64_t offset = value_unsigned(host_argument(method->call, 2));
    const struct guest_call *guest = method->call->context;
    struct place list = place_field(method->ok, 0);
    struct place_list bytes = {0};
    // Another call may cut the file while the guest makes room. Then that room shrinks, since the adapter for WASI
    // preview 1 aborts if it is asked for a second block.
    do {
        len = content_available(&inode, offset, len);
        place_bool(place_field(method->ok, 1), offset + len >= inode.size);
        files_end(&method->files);
        TRY(file_method_in_guest(method, bytes.count ? place_list_shorten(list, len, &bytes, err)
                                                     : place_list(list, len, &bytes, err)));
        TRY(files_begin(&method->files, guest->files, err));
        TRY(file_method_inode(method, &inode, err));
    } while (content_available(&inode, offset, len) < len);
    return read_counted(guest, &method->files, &inode, offset, place_list_bytes(bytes), len, err);
}

// A write that stops half way is an error and not a short count, since guests of Enclave OS (Mini) have never had to
// look at the count.
result filesystem_write(struct file_method *method, struct err *err) {
    const struct descriptor *self = method->self;
    struct inode inode;
    struct slice bytes;
    TRY(descriptor_require(&method->files, self, DESCRIPTOR_WRITE, err));
    TRY(file_method_inode(method, &inode, err));
    TRY(value_bytes(host_argument(method->call, 1), &bytes, err));
    place_unsigned(method->ok, bytes.len);
    uint64_t offset = value_unsigned(host_argument(method->call, 2));
    TRY(write_counted(method->call->context, &method->files, &inode, offset, &bytes, err));
    return sync_if_asked(&method->files, self->flags, err);
}

result filesystem_set_size(struct file_method *method, struct err *err) {
    const struct descriptor *self = method->self;
    struct inode inode;
    TRY(descriptor_require(&method->files, self, DESCRIPTOR_WRITE, err));
    TRY(file_method_inode(method, &inode, err));
    TRY(content_resize(&method->files, &inode, value_unsigned(host_argument(method->call, 1)), err));
    return sync_if_asked(&method->files, self->flags, err);
}

result filesystem_sync(struct file_method *method, struct err *err) {
    return journal_flush(method->files.journal, err);
}

// Waiting for the store is like waiting for a disk: even an operation that is not blocking does it, and so a stream is
// always ready.
struct file_stream {
    struct wasi_input_stream input;
    struct wasi_output_stream output;
    struct file_hold hold;
    struct charge charge;
    uint64_t offset;
    uint32_t flags;
    bool appends;
    bool has_failed;
};

static void stream_free(struct file_stream *stream) {
    file_hold_end(&stream->hold);
    charge_end(&stream->charge);
    free(stream);
}

static result read_piece(struct file_stream *stream, const struct guest_call *guest, struct files *files, size_t most,
                         struct slice *bytes, struct err *err) {
    struct inode inode;
    TRY(files_begin(files, guest->files, err));
    TRY(inode_get(files, file_hold_id(&stream->hold), &inode, err));
    REQUIRE(stream->offset < inode.size || !most, err, ERR_CLOSED, "the file ends here");
    size_t len = content_available(&inode, stream->offset, most);
    struct buf *piece = &guest->files->piece;
    piece->limit = WASI_STREAM_PIECE_BYTES;
    buf_clear(piece);
    uint8_t *room = buf_extend(piece, max_u64(len, 1));
    REQUIRE_MEMORY(room, err);
    TRY(read_counted(guest, files, &inode, stream->offset, room, len, err));
    stream->offset += len;
    *bytes = slice_new(room, len);
    return OK;
}

static result write_piece(struct file_stream *stream, const struct guest_call *guest, struct files *files,
                          struct slice bytes, struct err *err) {
    struct inode inode;
    TRY(files_begin(files, guest->files, err));
    TRY(inode_get(files, file_hold_id(&stream->hold), &inode, err));
    uint64_t offset = stream->appends ? inode.size : stream->offset;
    stream->offset = offset + bytes.len;
    TRY(write_counted(guest, files, &inode, offset, &bytes, err));
    return sync_if_asked(files, stream->flags, err);
}

static result conclude(struct file_stream *stream, struct wasi_stream_use use, const struct files *files,
                       result outcome, struct err *err) {
    if (!failed(outcome)) {
        return OK;
    }
    enum file_error error = FILE_IO;
    TRY(files_explain(files, outcome, &error, err));
    stream->has_failed = true;
    return wasi_stream_fail(use, (struct wasi_cause){&wasi_filesystem_types, error}, err);
}

static result require_open(const struct file_stream *stream, struct err *err) {
    REQUIRE(!stream->has_failed, err, ERR_CLOSED, "the stream has failed");
    return OK;
}

static result input_read(struct wasi_input_stream *input, struct wasi_stream_use use, size_t most, struct slice *bytes,
                         struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    struct file_stream *stream = CONTAINER_OF(input, struct file_stream, input);
    TRY(require_open(stream, err));
    DEFER(files_end) struct files files = {0};
    return conclude(stream, use, &files, read_piece(stream, use.call, &files, most, bytes, err), err);
}

static result input_subscribe(struct wasi_input_stream *input, struct place pollable, struct err *err) {
    (void)input;
    return wasi_place_timer(pollable, 0, err);
}

static void input_free(struct wasi_input_stream *input) {
    stream_free(CONTAINER_OF(input, struct file_stream, input));
}

static result output_room(struct wasi_output_stream *output, struct wasi_stream_use use, size_t *bytes,
                          struct err *err) {
    (void)use;
    *bytes = WASI_STREAM_PIECE_BYTES;
    return require_open(CONTAINER_OF(output, struct file_stream, output), err);
}

static result output_write(struct wasi_output_stream *output, struct wasi_stream_use use, struct slice bytes,
                           struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    struct file_stream *stream = CONTAINER_OF(output, struct file_stream, output);
    DEFER(files_end) struct files files = {0};
    return conclude(stream, use, &files, write_piece(stream, use.call, &files, bytes, err), err);
}

static result output_subscribe(struct wasi_output_stream *output, struct place pollable, struct err *err) {
    (void)output;
    return wasi_place_timer(pollable, 0, err);
}

static void output_free(struct wasi_output_stream *output) {
    stream_free(CONTAINER_OF(output, struct file_stream, output));
}

static result stream_new(struct file_method *method, uint32_t flag, struct file_stream **out, struct err *err) {
    const struct descriptor *self = method->self;
    TRY(descriptor_require(&method->files, self, flag, err));
    DEFER(freep) struct file_stream *stream = malloc(sizeof *stream);
    REQUIRE_MEMORY(stream, err);
    *stream = (struct file_stream){
        .input = {.read = input_read, .subscribe = input_subscribe, .free = input_free},
        .output = {.room = output_room, .write = output_write, .subscribe = output_subscribe, .free = output_free},
        .flags = self->flags,
    };
    TRY(charge_begin(&stream->charge, heap_account(), heap_size_of(stream), err));
    file_hold_begin(&stream->hold, &method->files, file_hold_id(&self->hold));
    *out = TAKE(stream);
    return OK;
}

result filesystem_read_via_stream(struct file_method *method, struct err *err) {
    struct file_stream *stream = NULL;
    TRY(stream_new(method, DESCRIPTOR_READ, &stream, err));
    stream->offset = value_unsigned(host_argument(method->call, 1));
    return file_method_in_guest(method, wasi_place_input_stream(method->ok, &stream->input, err));
}

result filesystem_write_via_stream(struct file_method *method, struct err *err) {
    struct file_stream *stream = NULL;
    TRY(stream_new(method, DESCRIPTOR_WRITE, &stream, err));
    stream->offset = value_unsigned(host_argument(method->call, 1));
    return file_method_in_guest(method, wasi_place_output_stream(method->ok, &stream->output, err));
}

result filesystem_append_via_stream(struct file_method *method, struct err *err) {
    struct file_stream *stream = NULL;
    TRY(stream_new(method, DESCRIPTOR_WRITE, &stream, err));
    stream->appends = true;
    return file_method_in_guest(method, wasi_place_output_stream(method->ok, &stream->output, err));
}

result filesystem_error_code(const struct host_call *call, struct err *err) {
    const struct wasi_error *error = NULL;
    TRY(wasi_read_error(host_argument(call, 0), &error, err));
    bool is_ours = error->cause.interface == &wasi_filesystem_types;
    struct place code = place_case(call->result, is_ours ? CASE_SOME : CASE_NONE);
    if (is_ours) {
        place_case(code, error->cause.code);
    }
    return OK;
}
