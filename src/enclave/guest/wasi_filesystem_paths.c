// The methods of wasi:filesystem on paths and directories.
#include "enclave/files/names.h"
#include "enclave/guest/wasi_filesystem.h"
#include "enclave/memory/heap.h"

#include <stdlib.h>

// The bits of `open-flags`.
enum {
    OPEN_CREATE = 1 << 0,
    OPEN_DIRECTORY = 1 << 1,
    OPEN_EXCLUSIVE = 1 << 2,
    OPEN_TRUNCATE = 1 << 3,
};

result filesystem_get_directories(const struct host_call *call, struct err *err) {
    struct place_list list;
    TRY(place_list(call->result, 1, &list, err));
    TRY(place_string(place_field(place_element(list, 0), 1), SLICE("/"), err));
    struct descriptor *root = malloc(sizeof *root);
    REQUIRE_MEMORY(root, err);
    *root = (struct descriptor){file_hold_root(), FILE_DIRECTORY, DESCRIPTOR_READ | DESCRIPTOR_MUTATE_DIRECTORY};
    return place_resource(place_field(place_element(list, 0), 0), &descriptor_resource, root, err);
}

// The text may lie in guest memory. A method reads at most two.
static result read_text(struct file_method *method, uint32_t argument, struct slice *text, struct err *err) {
    struct buf *spare = &method->spares[method->spares[0].limit != 0];
    spare->limit = PATH_MAX_BYTES;
    result read = value_string(host_argument(method->call, argument), spare, text, err);
    FILES_REQUIRE(read.code != ERR_LIMIT, &method->files, err, FILE_NAME_TOO_LONG);
    return read;
}

static result read_path(struct file_method *method, uint32_t argument, struct path *out, struct err *err) {
    const struct descriptor *self = method->self;
    *out = (struct path){file_hold_id(&self->hold)};
    return read_text(method, argument, &out->text, err);
}

static result read_flags_and_path(struct file_method *method, struct path *out, struct err *err) {
    TRY(read_path(method, 2, out, err));
    out->follows_symlink = value_unsigned(host_argument(method->call, 1)) & 1;
    return OK;
}

// A descriptor, and then a path from it.
static result read_other_path(struct file_method *method, uint32_t argument, struct path *out, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(method->call, argument), &descriptor_resource, &object, err));
    const struct descriptor *other = object;
    *out = (struct path){file_hold_id(&other->hold)};
    return read_text(method, argument + 1, &out->text, err);
}

result file_method_inode_at(struct file_method *method, struct inode *out, struct err *err) {
    struct path path;
    TRY(read_flags_and_path(method, &path, err));
    return names_find(&method->files, path, out, err);
}

result filesystem_open_at(struct file_method *method, struct err *err) {
    struct path path;
    TRY(read_flags_and_path(method, &path, err));
    uint64_t open_flags = value_unsigned(host_argument(method->call, 3));
    uint32_t flags = (uint32_t)value_unsigned(host_argument(method->call, 4));
    struct open_options options = {.creates = open_flags & OPEN_CREATE,
                                   .wants_directory = open_flags & OPEN_DIRECTORY,
                                   .is_exclusive = open_flags & OPEN_EXCLUSIVE,
                                   .truncates = open_flags & OPEN_TRUNCATE,
                                   .writes = flags & DESCRIPTOR_WRITE};
    DEFER(freep) struct descriptor *descriptor = calloc(1, sizeof *descriptor);
    REQUIRE_MEMORY(descriptor, err);
    struct inode inode;
    TRY(names_open(&method->files, path, options, &inode, err));
    if (inode.type == FILE_DIRECTORY) {
        flags = DESCRIPTOR_READ | DESCRIPTOR_MUTATE_DIRECTORY;
    } else if (names_is_key(path, options) || !(flags & (DESCRIPTOR_READ | DESCRIPTOR_WRITE))) {
        // Enclave OS (Mini) ignores the flags, so its guests need not have got them right.
        flags |= DESCRIPTOR_READ | DESCRIPTOR_WRITE;
    }
    descriptor->type = inode.type;
    descriptor->flags = flags;
    file_hold_begin(&descriptor->hold, &method->files, inode.id);
    return file_method_in_guest(method, place_resource(method->ok, &descriptor_resource, TAKE(descriptor), err));
}

result filesystem_create_directory_at(struct file_method *method, struct err *err) {
    struct path path;
    TRY(read_path(method, 1, &path, err));
    return names_make_directory(&method->files, path, err);
}

result filesystem_remove_directory_at(struct file_method *method, struct err *err) {
    struct path path;
    TRY(read_path(method, 1, &path, err));
    return names_remove_directory(&method->files, path, err);
}

result filesystem_unlink_file_at(struct file_method *method, struct err *err) {
    struct path path;
    TRY(read_path(method, 1, &path, err));
    return names_remove_file(&method->files, path, err);
}

result filesystem_rename_at(struct file_method *method, struct err *err) {
    struct path from;
    struct path to;
    TRY(read_path(method, 1, &from, err));
    TRY(read_other_path(method, 2, &to, err));
    return names_rename(&method->files, from, to, err);
}

result filesystem_link_at(struct file_method *method, struct err *err) {
    struct path from;
    struct path to;
    TRY(read_flags_and_path(method, &from, err));
    TRY(read_other_path(method, 3, &to, err));
    return names_link(&method->files, from, to, err);
}

result filesystem_symlink_at(struct file_method *method, struct err *err) {
    struct slice target;
    struct path path;
    TRY(read_text(method, 1, &target, err));
    TRY(read_path(method, 2, &path, err));
    return names_make_symlink(&method->files, path, target, err);
}

result filesystem_readlink_at(struct file_method *method, struct err *err) {
    struct path path;
    struct inode inode;
    TRY(read_path(method, 1, &path, err));
    TRY(names_find(&method->files, path, &inode, err));
    FILES_REQUIRE(inode.type == FILE_SYMLINK, &method->files, err, FILE_INVALID);
    DEFER(buf_free) struct buf target = {0};
    TRY(path_read_symlink(&method->files, &inode, &target, err));
    files_end(&method->files);
    return file_method_in_guest(method, place_string(method->ok, buf_slice(&target), err));
}

// It needs no hold: a directory that has gone has no entries.
struct listing {
    uint64_t directory;
    struct directory_position position;
    struct charge charge;
};

static void drop_listing(void *context, void *object) {
    (void)context;
    struct listing *listing = object;
    charge_end(&listing->charge);
    free(listing);
}

const struct host_resource listing_resource = {"directory-entry-stream", drop_listing};

result filesystem_read_directory(struct file_method *method, struct err *err) {
    const struct descriptor *self = method->self;
    FILES_REQUIRE(self->type == FILE_DIRECTORY, &method->files, err, FILE_NOT_DIRECTORY);
    DEFER(freep) struct listing *listing = calloc(1, sizeof *listing);
    REQUIRE_MEMORY(listing, err);
    TRY(charge_begin(&listing->charge, heap_account(), heap_size_of(listing), err));
    listing->directory = file_hold_id(&self->hold);
    return file_method_in_guest(method, place_resource(method->ok, &listing_resource, TAKE(listing), err));
}

result filesystem_read_directory_entry(struct file_method *method, struct err *err) {
    struct listing *listing = method->self;
    bool has_entry = false;
    TRY(directory_next(&method->files, listing->directory, &listing->position, &has_entry, err));
    struct place entry = place_case(method->ok, has_entry ? CASE_SOME : CASE_NONE);
    if (!has_entry) {
        return OK;
    }
    place_case(place_field(entry, 0), listing->position.type);
    files_end(&method->files);
    return file_method_in_guest(method,
                                place_string(place_field(entry, 1), file_name_slice(&listing->position.name), err));
}
