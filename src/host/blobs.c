#include "host/blobs.h"

#include "base/list.h"
#include "base/tree.h"
#include "host/blob_hold.h"
#include "host/log.h"
#include "host/status.h"
#include "local/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define DISK_RESERVE_BYTES (16 * MIB)

struct request {
    uv_work_t work;
    struct instance *instance;
    uint64_t id;
    const struct operation *operation;
    int folder_fd;
    char name[BLOBS_NAME_BYTES];
    uint8_t *slot;
    struct abi_blob_io io;

    size_t done_bytes;
    enum abi_status status;

    struct tree_node writing;
    struct list deletions;  // that wait for this write
    struct list_node waiting;
};

// Writes under way, by their blob's name. Only the loop's thread uses it.
static struct tree writes;

struct operation {
    enum abi_kind kind;
    bool has_slot;
    int open_flags;
    // Runs on the pool. False leaves the reason in errno.
    bool (*run)(struct request *request, int fd);
};

bool blobs_disk_is_low(int folder_fd) {
    struct statvfs disk;
    // Some file systems report no sizes.
    return fstatvfs(folder_fd, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < DISK_RESERVE_BYTES;
}

static bool blob_write(struct request *request, int fd) {
    if (blobs_disk_is_low(request->folder_fd)) {
        errno = ENOSPC;
        return false;
    }
    for (size_t done = 0; done < request->io.len;) {
        ssize_t len = pwrite(fd, request->slot + done, request->io.len - done, (off_t)(request->io.offset + done));
        if (len < 0) {
            return false;
        }
        done += (size_t)len;
    }
    return true;
}

static bool blob_read(struct request *request, int fd) {
    while (request->done_bytes < request->io.len) {
        size_t done = request->done_bytes;
        ssize_t len = pread(fd, request->slot + done, request->io.len - done, (off_t)(request->io.offset + done));
        if (len <= 0) {
            return len == 0;
        }
        request->done_bytes += (size_t)len;
    }
    return true;
}

static bool blob_sync(struct request *request, int fd) {
    return fdatasync(fd) == 0 && fsync(request->folder_fd) == 0;
}

static bool blob_delete(struct request *request, int fd) {
    (void)fd;
    return blob_hold_remove(request->folder_fd, request->name);
}

#define NOT_OPENED (-1)

static const struct operation operations[] = {
    {.kind = ABI_BLOB_WRITE, .has_slot = true, .open_flags = O_WRONLY | O_CREAT, .run = blob_write},
    {.kind = ABI_BLOB_READ, .has_slot = true, .open_flags = O_RDONLY, .run = blob_read},
    {.kind = ABI_BLOB_SYNC, .open_flags = O_RDONLY, .run = blob_sync},
    {.kind = ABI_BLOB_DELETE, .open_flags = NOT_OPENED, .run = blob_delete},
};

// Most reads find their bytes in the page cache, and going through the pool would cost more than copying them. The
// kernel refuses both calls here rather than wait for the disk.
static bool read_at_once(struct request *request) {
    struct open_how how = {.flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NOATIME | O_NONBLOCK,
                           .resolve = RESOLVE_CACHED};
    DEFER(fd_close) int fd = (int)syscall(SYS_openat2, request->folder_fd, request->name, &how, sizeof how);
    struct iovec slot = {request->slot, request->io.len};
    return fd >= 0 && preadv2(fd, &slot, 1, (off_t)request->io.offset, RWF_NOWAIT) == (ssize_t)slot.iov_len;
}

static void run_on_pool(uv_work_t *work) {
    struct request *request = work->data;
    int flags = request->operation->open_flags;
    DEFER(fd_close) int fd = -1;
    if (flags != NOT_OPENED) {
        fd = openat(request->folder_fd, request->name, flags | O_CLOEXEC | O_NOFOLLOW, FILE_MODE_SECRET);
    }
    bool is_done = (flags == NOT_OPENED || fd >= 0) && request->operation->run(request, fd);
    int cause = errno;
    request->status = is_done ? ABI_OK : status_from_errno(cause);
    if (request->status == ABI_DISK_FULL) {
        LOG_RARELY(LOG_ERROR, "disk_full", NULL,
                   "the data folder's disk is full, so sealed files cannot be written: %s", strerror(cause));
    } else if (!is_done && request->status != ABI_NO_SUCH_BLOB) {
        LOG_RARELY(LOG_ERROR, "blob_failed", NULL, "cannot use a sealed file: %s", strerror(cause));
    }
}

static void answer(struct instance *instance, uint64_t id, enum abi_status status, size_t done_bytes) {
    struct abi_message done = {.kind = ABI_DONE, .id = id, .a = status, .b = done_bytes};
    instance_send(instance, done, SLICE(""));
}

static void on_done(uv_work_t *work, int status);

static void start(struct request *request) {
    request->writing.name = SLICE_OF(request->io.name);
    struct request *write = TREE_ENTRY_OF(tree_find_name(&writes, request->writing.name), struct request, writing);
    // The pool keeps no order, and a write that ran after the deletion would bring the file back.
    if (write && request->operation->kind == ABI_BLOB_DELETE) {
        list_push(&write->deletions, &request->waiting);
        return;
    }
    if (request->operation->kind == ABI_BLOB_WRITE) {
        tree_insert(&writes, &request->writing);
    }
    uv_queue_work(instance_loop(request->instance), &request->work, run_on_pool, on_done);
}

static void on_done(uv_work_t *work, int status) {
    (void)status;
    DEFER(freep) struct request *request = work->data;
    tree_remove(&writes, &request->writing);
    LIST_EACH (deletion, &request->deletions, struct request, waiting) {
        list_remove(&deletion->waiting);
        start(deletion);
    }
    answer(request->instance, request->id, request->status, request->done_bytes);
    instance_release(request->instance);
}

void blobs_spell(const uint8_t name[ABI_BLOB_NAME_BYTES], char text[BLOBS_NAME_BYTES]) {
    for (size_t i = 0; i < ABI_BLOB_NAME_BYTES; i++) {
        text[2 * i] = "0123456789abcdef"[name[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[name[i] & 15];
    }
    text[(size_t)2 * ABI_BLOB_NAME_BYTES] = '\0';
}

static bool parse(struct request *request, struct slice payload) {
    struct abi_blob_io *io = &request->io;
    size_t len = request->operation->has_slot ? sizeof *io : sizeof io->name;
    if (!slice_take_copy(&payload, io, len) || payload.len) {
        return false;
    }
    blobs_spell(io->name, request->name);
    request->slot = instance_slot(request->instance, io->slot);
    return request->slot && io->len <= ABI_SLOT_BYTES && io->offset <= INT64_MAX - ABI_SLOT_BYTES;
}

static enum abi_status submit(struct request fields, struct slice payload) {
    if (!parse(&fields, payload)) {
        return ABI_FAILED;
    }
    if (fields.operation->kind == ABI_BLOB_READ && read_at_once(&fields)) {
        answer(fields.instance, fields.id, ABI_OK, fields.io.len);
        return ABI_OK;
    }
    struct request *request = malloc(sizeof *request);
    if (!request) {
        return ABI_NO_RESOURCES;
    }
    *request = fields;
    request->work.data = request;
    instance_hold(request->instance);
    start(request);
    return ABI_OK;
}

bool blobs_serve(int folder_fd, struct instance *instance, const struct abi_message *message, struct slice payload) {
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (operations[i].kind != message->kind) {
            continue;
        }
        struct request request = {
            .instance = instance, .id = message->id, .operation = &operations[i], .folder_fd = folder_fd};
        enum abi_status status = submit(request, payload);
        if (status != ABI_OK) {
            answer(instance, message->id, status, 0);
        }
        return true;
    }
    return false;
}

void blobs_delete_all(int folder_fd, struct slice names) {
    for (uint8_t name[ABI_BLOB_NAME_BYTES]; slice_take_copy(&names, name, sizeof name);) {
        char text[BLOBS_NAME_BYTES];
        blobs_spell(name, text);
        blob_hold_remove(folder_fd, text);
    }
}

result blobs_sweep(int folder_fd, blobs_judge judge, void *context, struct err *err) {
    DEFER(closedirp) DIR *folder = folder_open_at(folder_fd, ".");
    REQUIRE(folder, err, ERR_IO, "cannot list the folder: %s", strerror(errno));
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        uint8_t name[ABI_BLOB_NAME_BYTES];
        if (slice_to_bytes_from_hex(slice_from_text(entry->d_name), name, sizeof name)) {
            bool is_kept = true;
            TRY(judge(context, SLICE_OF(name), &is_kept, err));
            REQUIRE(is_kept || blob_hold_remove(folder_fd, entry->d_name), err, ERR_IO, "cannot remove %s: %s",
                    entry->d_name, strerror(errno));
        }
    }
    return OK;
}
