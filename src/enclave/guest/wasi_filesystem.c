// The table of wasi:filesystem, and the methods on a file's attributes.
#include "enclave/guest/wasi_filesystem.h"

#include "enclave/guest/call.h"
#include "enclave/guest/wasi_table.h"

#include <stdlib.h>

#define ERROR_CODE                                                                                                     \
    "enum{access, would-block, already, bad-descriptor, busy, deadlock, quota, exist, file-too-large, "                \
    "illegal-byte-sequence, in-progress, interrupted, invalid, io, is-directory, loop, too-many-links, message-size, " \
    "name-too-long, no-device, no-entry, no-lock, insufficient-memory, insufficient-space, not-directory, not-empty, " \
    "not-recoverable, unsupported, no-tty, no-such-device, overflow, not-permitted, pipe, read-only, invalid-seek, "   \
    "text-file-busy, cross-device}"
#define TYPE "enum{unknown, block-device, character-device, directory, fifo, symbolic-link, regular-file, socket}"
#define FLAGS "flags{read, write, file-integrity-sync, data-integrity-sync, requested-write-sync, mutate-directory}"
#define PATH "flags{symlink-follow}, string"
#define OPEN_FLAGS "flags{create, directory, exclusive, truncate}"
#define DATETIME "record{seconds: u64, nanoseconds: u32}"
#define STAT                                                                                                           \
    "record{type: " TYPE ", link-count: u64, size: u64, data-access-timestamp: option<" DATETIME                       \
    ">, data-modification-timestamp: option<" DATETIME ">, status-change-timestamp: option<" DATETIME ">}"
#define NEW_TIME "variant{no-change, now, timestamp: " DATETIME "}"
#define ADVICE "enum{normal, sequential, random, will-need, dont-need, no-reuse}"
#define HASH "record{lower: u64, upper: u64}"

enum {
    TIME_NO_CHANGE,
    TIME_NOW,
    TIME_GIVEN
};

struct file_handler {
    const struct host_resource *self;
    result (*run)(struct file_method *method, struct err *err);
    // For the methods that come in two forms: on a descriptor, and on a path from it.
    result (*find_subject)(struct file_method *method, struct inode *out, struct err *err);
};

static void drop_descriptor(void *context, void *object) {
    (void)context;
    struct descriptor *descriptor = object;
    file_hold_end(&descriptor->hold);
    free(descriptor);
}

const struct host_resource descriptor_resource = {"descriptor", drop_descriptor};

result descriptor_require(struct files *files, const struct descriptor *descriptor, uint32_t flag, struct err *err) {
    FILES_REQUIRE(descriptor->type == FILE_REGULAR, files, err, FILE_IS_DIRECTORY);
    FILES_REQUIRE(descriptor->flags & flag, files, err, FILE_BAD_DESCRIPTOR);
    return OK;
}

result file_method_inode(struct file_method *method, struct inode *out, struct err *err) {
    const struct descriptor *self = method->self;
    return inode_get(&method->files, file_hold_id(&self->hold), out, err);
}

static result advise(struct file_method *method, struct err *err) {
    return descriptor_require(&method->files, method->self, DESCRIPTOR_READ | DESCRIPTOR_WRITE, err);
}

static result get_flags(struct file_method *method, struct err *err) {
    (void)err;
    const struct descriptor *self = method->self;
    place_unsigned(method->ok, self->flags);
    return OK;
}

static result get_type(struct file_method *method, struct err *err) {
    (void)err;
    const struct descriptor *self = method->self;
    place_case(method->ok, self->type);
    return OK;
}

static void place_time(struct place place, uint64_t time_ns) {
    struct place datetime = place_case(place, CASE_SOME);
    place_unsigned(place_field(datetime, 0), time_ns / NS_PER_S);
    place_unsigned(place_field(datetime, 1), time_ns % NS_PER_S);
}

static result find_subject(struct file_method *method, struct inode *out, struct err *err) {
    const struct file_handler *handler = method->call->data;
    return handler->find_subject(method, out, err);
}

static result stat_of(struct file_method *method, struct err *err) {
    struct inode inode;
    TRY(find_subject(method, &inode, err));
    place_case(place_field(method->ok, 0), inode.type);
    place_unsigned(place_field(method->ok, 1), inode.links);
    place_unsigned(place_field(method->ok, 2), inode.size);
    place_time(place_field(method->ok, 3), inode.accessed_ns);
    place_time(place_field(method->ok, 4), inode.modified_ns);
    place_time(place_field(method->ok, 5), inode.changed_ns);
    return OK;
}

// C libraries make an inode number of it, so it must not change when the file does.
static result metadata_hash(struct file_method *method, struct err *err) {
    struct inode inode;
    TRY(find_subject(method, &inode, err));
    place_unsigned(place_field(method->ok, 0), inode.id);
    place_unsigned(place_field(method->ok, 1), 0);
    return OK;
}

static result read_new_time(struct file_method *method, uint32_t argument, uint64_t *time_ns, struct err *err) {
    uint32_t kind = 0;
    struct value datetime;
    TRY(value_case(host_argument(method->call, argument), &kind, &datetime, err));
    if (kind != TIME_GIVEN) {
        *time_ns = kind == TIME_NOW ? inode_now_ns() : *time_ns;
        return OK;
    }
    uint64_t seconds = value_unsigned(value_field(datetime, 0));
    uint64_t nanoseconds = value_unsigned(value_field(datetime, 1));
    FILES_REQUIRE(nanoseconds < NS_PER_S, &method->files, err, FILE_INVALID);
    FILES_REQUIRE(seconds < UINT64_MAX / NS_PER_S, &method->files, err, FILE_OVERFLOW);
    *time_ns = seconds * NS_PER_S + nanoseconds;
    return OK;
}

static result set_times(struct file_method *method, struct err *err) {
    struct inode inode;
    uint32_t count = method->call->arguments.type->member_count;
    TRY(find_subject(method, &inode, err));
    TRY(read_new_time(method, count - 2, &inode.accessed_ns, err));
    TRY(read_new_time(method, count - 1, &inode.modified_ns, err));
    TRY(inode_put(&method->files, &inode, err));
    return files_apply(&method->files, err);
}

static result is_same_object(const struct host_call *call, struct err *err) {
    void *objects[2] = {0};
    TRY(value_resource(host_argument(call, 0), &descriptor_resource, &objects[0], err));
    TRY(value_resource(host_argument(call, 1), &descriptor_resource, &objects[1], err));
    const struct descriptor *one = objects[0];
    const struct descriptor *other = objects[1];
    place_bool(call->result, file_hold_id(&one->hold) == file_hold_id(&other->hold));
    return OK;
}

static void file_method_end(struct file_method *method) {
    files_end(&method->files);
    buf_free(&method->spares[0]);
    buf_free(&method->spares[1]);
}

static result serve(const struct host_call *call, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    const struct guest_call *guest = call->context;
    const struct file_handler *handler = call->data;
    DEFER(file_method_end) struct file_method method = {call, .ok = place_case(call->result, CASE_OK)};
    TRY(value_resource(host_argument(call, 0), handler->self, &method.self, err));
    result outcome = files_begin(&method.files, guest->files, err);
    outcome = failed(outcome) ? outcome : handler->run(&method, err);
    if (!failed(outcome) || method.has_guest_failed) {
        return outcome;
    }
    enum file_error error = FILE_IO;
    TRY(files_explain(&method.files, outcome, &error, err));
    place_case(place_case(call->result, CASE_ERROR), error);
    return OK;
}

// clang-format off
#define ENTRY(resource, name, parameters, ok, ...)                                                                     \
    {"[method]" resource "." name, "(borrow<" resource ">" parameters ") -> result<" ok ", " ERROR_CODE ">", serve,    \
     .may_wait = true, .data = &(const struct file_handler){__VA_ARGS__}}
#define METHOD(name, parameters, ok, run) ENTRY("descriptor", name, parameters, ok, &descriptor_resource, run)
#define METHOD_AND_AT(name, parameters, ok, run)                                                                       \
    ENTRY("descriptor", name, parameters, ok, &descriptor_resource, run, file_method_inode),                           \
    ENTRY("descriptor", name "-at", ", " PATH parameters, ok, &descriptor_resource, run, file_method_inode_at)

static const struct host_function functions[] = {
    METHOD("read-via-stream", ", u64", "own<input-stream>", filesystem_read_via_stream),
    METHOD("write-via-stream", ", u64", "own<output-stream>", filesystem_write_via_stream),
    METHOD("append-via-stream", "", "own<output-stream>", filesystem_append_via_stream),
    METHOD("read", ", u64, u64", "tuple<list<u8>, bool>", filesystem_read),
    METHOD("write", ", list<u8>, u64", "u64", filesystem_write),
    METHOD("set-size", ", u64", "_", filesystem_set_size),
    METHOD("sync", "", "_", filesystem_sync),
    METHOD("sync-data", "", "_", filesystem_sync),
    METHOD("advise", ", u64, u64, " ADVICE, "_", advise),

    METHOD("get-flags", "", FLAGS, get_flags),
    METHOD("get-type", "", TYPE, get_type),
    METHOD_AND_AT("stat", "", STAT, stat_of),
    METHOD_AND_AT("metadata-hash", "", HASH, metadata_hash),
    METHOD_AND_AT("set-times", ", " NEW_TIME ", " NEW_TIME, "_", set_times),
    {"[method]descriptor.is-same-object", "(borrow<descriptor>, borrow<descriptor>) -> bool", is_same_object},

    METHOD("open-at", ", " PATH ", " OPEN_FLAGS ", " FLAGS, "own<descriptor>", filesystem_open_at),
    METHOD("create-directory-at", ", string", "_", filesystem_create_directory_at),
    METHOD("remove-directory-at", ", string", "_", filesystem_remove_directory_at),
    METHOD("unlink-file-at", ", string", "_", filesystem_unlink_file_at),
    METHOD("rename-at", ", string, borrow<descriptor>, string", "_", filesystem_rename_at),
    METHOD("link-at", ", " PATH ", borrow<descriptor>, string", "_", filesystem_link_at),
    METHOD("symlink-at", ", string, string", "_", filesystem_symlink_at),
    METHOD("readlink-at", ", string", "string", filesystem_readlink_at),
    METHOD("read-directory", "", "own<directory-entry-stream>", filesystem_read_directory),
    ENTRY("directory-entry-stream", "read-directory-entry", "", "option<record{type: " TYPE ", name: string}>",
          &listing_resource, filesystem_read_directory_entry),

    {"filesystem-error-code", "(borrow<error>) -> option<" ERROR_CODE ">", filesystem_error_code},
};
// clang-format on

const struct host_interface wasi_filesystem_types = {
    "wasi:filesystem/types@0.2.0",
    functions,
    COUNT_OF(functions),
    WASI_RESOURCES(&descriptor_resource, &listing_resource),
};

const struct host_interface wasi_filesystem_preopens = {
    "wasi:filesystem/preopens@0.2.0",
    WASI_FUNCTIONS({"get-directories", "() -> list<tuple<own<descriptor>, string>>", filesystem_get_directories,
                    .may_wait = true}),
};
