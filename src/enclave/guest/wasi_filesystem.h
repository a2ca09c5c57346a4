// What the parts of wasi:filesystem share. They translate; enclave/files/ does the work.
#pragma once

#include "enclave/component/imports.h"
#include "enclave/files/inode.h"

// The bits of `descriptor-flags`.
enum {
    DESCRIPTOR_READ = 1 << 0,
    DESCRIPTOR_WRITE = 1 << 1,
    DESCRIPTOR_FILE_SYNC = 1 << 2,
    DESCRIPTOR_DATA_SYNC = 1 << 3,
    DESCRIPTOR_MUTATE_DIRECTORY = 1 << 5,
};

struct descriptor {
    struct file_hold hold;
    enum file_type type;
    uint32_t flags;
};

extern const struct host_resource descriptor_resource;
extern const struct host_resource listing_resource;

// A call of a method whose result is result<T, error-code>, during its turn at the files. The method writes the T.
struct file_method {
    const struct host_call *call;
    struct files files;
    void *self;
    struct place ok;
    struct buf spares[2];  // for paths in another encoding than UTF-8
    bool has_guest_failed;
};

// For whatever runs the guest or gives it a handle. Once that has failed, the guest cannot be told anything.
//
// End the turn before running the guest: that can wait for another call of the app, which may be waiting for its turn.
static inline RESULT file_method_in_guest(struct file_method *method, result outcome) {
    method->has_guest_failed = failed(outcome);
    return outcome;
}

// The inode of the descriptor that the method was called on.
RESULT file_method_inode(struct file_method *method, struct inode *out, struct err *err);
// Refuses unless it is a regular file's, and has the flag.
RESULT descriptor_require(struct files *files, const struct descriptor *descriptor, uint32_t flag, struct err *err);

// In wasi_filesystem_data.c.
RESULT filesystem_read(struct file_method *method, struct err *err);
RESULT filesystem_write(struct file_method *method, struct err *err);
RESULT filesystem_set_size(struct file_method *method, struct err *err);
RESULT filesystem_sync(struct file_method *method, struct err *err);
RESULT filesystem_read_via_stream(struct file_method *method, struct err *err);
RESULT filesystem_write_via_stream(struct file_method *method, struct err *err);
RESULT filesystem_append_via_stream(struct file_method *method, struct err *err);
RESULT filesystem_error_code(const struct host_call *call, struct err *err);

// In wasi_filesystem_paths.c.
RESULT filesystem_get_directories(const struct host_call *call, struct err *err);
RESULT filesystem_open_at(struct file_method *method, struct err *err);
RESULT filesystem_create_directory_at(struct file_method *method, struct err *err);
RESULT filesystem_remove_directory_at(struct file_method *method, struct err *err);
RESULT filesystem_unlink_file_at(struct file_method *method, struct err *err);
RESULT filesystem_rename_at(struct file_method *method, struct err *err);
RESULT filesystem_link_at(struct file_method *method, struct err *err);
RESULT filesystem_symlink_at(struct file_method *method, struct err *err);
RESULT filesystem_readlink_at(struct file_method *method, struct err *err);
RESULT filesystem_read_directory(struct file_method *method, struct err *err);
RESULT filesystem_read_directory_entry(struct file_method *method, struct err *err);
// What a method's first two arguments after `self` name: path flags and a path.
RESULT file_method_inode_at(struct file_method *method, struct inode *out, struct err *err);
