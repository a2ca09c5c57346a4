#include "host/pages.h"

#include "abi/region.h"
#include "base/tree.h"
#include "host/blob_hold.h"
#include "host/blobs.h"
#include "host/database.h"
#include "host/log.h"
#include "host/worker.h"
#include "local/file.h"

#include <stdlib.h>

#define CHANGES_MAX_BYTES (64 * MIB)

struct job {
    struct list_node node;
    struct tree_node staged;  // while parts of its changes are still to come
    struct instance *instance;
    uint64_t id;
    uint64_t space;
    uint64_t page;
    struct buf bytes;  // the page that was read, or the changes to make
    enum abi_status status;
};

struct lane {
    struct database *database;
    struct worker *worker;
};

struct pages {
    struct lane reading;
    struct lane writing;
    struct tree staged;  // by space
    int blobs_fd;
    bool owes_tidying;  // only the writing lane uses it
};

static void run_reads(void *owner, struct list *jobs) {
    struct database *database = ((struct pages *)owner)->reading.database;
    enum abi_status begun = database_begin(database);
    LIST_EACH (job, jobs, struct job, node) {
        job->status = begun == ABI_OK ? database_read(database, job->space, job->page, &job->bytes) : begun;
    }
    database_end(database, begun);
}

struct effects {
    struct buf doomed_blobs;
    bool frees;
    bool erases;
};

static enum abi_status apply_changes(struct database *database, const struct job *job, struct effects *effects) {
    enum abi_status status = ABI_OK;
    for (struct slice rest = buf_slice(&job->bytes); status == ABI_OK && rest.len;) {
        struct abi_change change;
        struct slice bytes;
        if (!slice_take_copy(&rest, &change, sizeof change) || !slice_take(&rest, change.len, &bytes)) {
            return ABI_FAILED;
        }
        bool drops_space = change.kind == ABI_CHANGE_DROP_SPACE;
        effects->erases = effects->erases || drops_space;
        effects->frees = effects->frees || (change.kind != ABI_CHANGE_PUT_PAGE && change.kind != ABI_CHANGE_KEEP_BLOB);
        status = drops_space ? database_list_blobs(database, change.id, &effects->doomed_blobs) : ABI_OK;
        status = status == ABI_OK ? database_apply(database, job->space, &change, bytes) : status;
    }
    return status;
}

static void run_writes(void *owner, struct list *jobs) {
    struct pages *pages = owner;
    struct database *database = pages->writing.database;
    struct effects effects = {.doomed_blobs = buf_with_limit(SIZE_MAX / 2)};
    enum abi_status status = database_begin(database);
    bool is_low = blobs_disk_is_low(pages->blobs_fd);
    int64_t size = is_low ? database_size(database) : 0;
    LIST_EACH (job, jobs, struct job, node) {
        status = status == ABI_OK ? apply_changes(database, job, &effects) : status;
        buf_free(&job->bytes);
    }
    if (status == ABI_OK && is_low && !effects.frees && database_size(database) > size) {
        LOG_RARELY(LOG_ERROR, "disk_full", NULL, "the data folder's disk is full, so the store may not grow");
        status = ABI_DISK_FULL;
    }
    status = database_end(database, status);
    LIST_EACH (job, jobs, struct job, node) {
        job->status = status;
    }
    if (status == ABI_OK) {
        blobs_delete_all(pages->blobs_fd, buf_slice(&effects.doomed_blobs));
    }
    buf_free(&effects.doomed_blobs);
    // On a full disk, emptying the log makes room for the deletions that can cure it.
    pages->owes_tidying |= effects.erases || status == ABI_DISK_FULL || database_has_spare_room(database);
    // A backup reads for long, and all writers would wait for it.
    if (pages->owes_tidying && blob_hold_is_free(pages->blobs_fd)) {
        database_tidy(database);
        pages->owes_tidying = false;
    }
}

static void job_free(struct job *job) {
    buf_free(&job->bytes);
    free(job);
}

static void answer(struct instance *instance, uint64_t id, enum abi_status status, struct slice payload) {
    instance_send(instance, (struct abi_message){.kind = ABI_DONE, .id = id, .a = status}, payload);
}

static void on_done(void *owner, struct list_node *node) {
    (void)owner;
    struct job *job = CONTAINER_OF(node, struct job, node);
    struct instance *instance = job->instance;
    answer(instance, job->id, job->status, job->status == ABI_OK ? buf_slice(&job->bytes) : SLICE(""));
    job_free(job);
    instance_release(instance);
}

static struct job *job_new(const struct abi_message *message, size_t limit_bytes) {
    struct job *job = malloc(sizeof *job);
    if (job) {
        *job = (struct job){.staged.key = message->a, .space = message->a, .page = message->b};
        job->bytes = buf_with_limit(limit_bytes);
    }
    return job;
}

static void submit(const struct lane *lane, struct job *job, struct instance *instance, uint64_t id) {
    job->instance = instance;
    job->id = id;
    instance_hold(instance);
    worker_submit(lane->worker, &job->node);
}

static struct job *unstage(struct pages *pages, struct tree_node *node) {
    if (node) {
        tree_remove(&pages->staged, node);
    }
    return TREE_ENTRY_OF(node, struct job, staged);
}

DEFINE_FREEP(struct job, job_free)

static void take_changes(struct pages *pages, struct instance *instance, const struct abi_message *message,
                         struct slice payload) {
    DEFER(job_freep) struct job *job = unstage(pages, tree_find(&pages->staged, message->a));
    struct abi_page_changes part = {0};
    const void *slot = slice_take_copy(&payload, &part, sizeof part) ? instance_slot(instance, part.slot) : NULL;
    if (part.is_first) {
        job_freep(&job);
        job = job_new(message, CHANGES_MAX_BYTES);
    }
    if (!job || !slot || part.len > ABI_SLOT_BYTES) {
        answer(instance, message->id, ABI_FAILED, SLICE(""));
        return;
    }
    buf_put(&job->bytes, slice_new(slot, part.len));
    if (job->bytes.failure) {
        answer(instance, message->id, ABI_NO_RESOURCES, SLICE(""));
    } else if (part.is_last) {
        submit(&pages->writing, TAKE(job), instance, message->id);
    } else {
        tree_insert(&pages->staged, &TAKE(job)->staged);
        answer(instance, message->id, ABI_OK, SLICE(""));
    }
}

bool pages_serve(struct pages *pages, struct instance *instance, const struct abi_message *message,
                 struct slice payload) {
    if (message->kind == ABI_PAGE_CHANGES) {
        take_changes(pages, instance, message, payload);
    } else if (message->kind == ABI_PAGE_READ) {
        struct job *job = job_new(message, ABI_PAYLOAD_MAX);
        if (job) {
            submit(&pages->reading, job, instance, message->id);
        } else {
            answer(instance, message->id, ABI_NO_RESOURCES, SLICE(""));
        }
    }
    return message->kind == ABI_PAGE_CHANGES || message->kind == ABI_PAGE_READ;
}

static result is_blob_kept(void *context, struct slice name, bool *is_kept, struct err *err) {
    REQUIRE(database_keeps_blob(context, name, is_kept) == ABI_OK, err, ERR_IO, "cannot read the list of blobs");
    return OK;
}

static result refuse_any_blob(void *context, struct slice name, bool *is_kept, struct err *err) {
    (void)name, (void)is_kept;
    return FAIL(err, ERR_CONFLICT,
                "%s is missing, but sealed files that belong to it are there; restore it, or remove "
                "the data folder to start afresh",
                (const char *)context);
}

DEFINE_FREEP(struct pages, pages_free)

result pages_new(uv_loop_t *loop, const char *database_path, int blobs_fd, struct pages **out, struct err *err) {
    DEFER(pages_freep) struct pages *pages = calloc(1, sizeof *pages);
    REQUIRE_MEMORY(pages, err);
    pages->blobs_fd = blobs_fd;
    if (!file_has_contents(database_path)) {
        TRY(blobs_sweep(blobs_fd, refuse_any_blob, (void *)database_path, err));
        // SQLite gives its other files the mode of this one.
        TRY(file_replace(database_path, SLICE(""), FILE_MODE_SECRET, err));
    }
    TRY(database_open(database_path, &pages->writing.database, err));
    TRY(database_open(database_path, &pages->reading.database, err));
    blob_hold_is_free(blobs_fd);
    TRY(blobs_sweep(blobs_fd, is_blob_kept, pages->reading.database, err));
    TRY(worker_new(loop, (struct worker_events){run_reads, on_done}, pages, &pages->reading.worker, err));
    TRY(worker_new(loop, (struct worker_events){run_writes, on_done}, pages, &pages->writing.worker, err));
    *out = TAKE(pages);
    return OK;
}

static void lane_free(struct lane *lane) {
    if (lane->worker) {
        worker_free(lane->worker);
    }
    database_closep(&lane->database);
}

void pages_free(struct pages *pages) {
    lane_free(&pages->reading);
    lane_free(&pages->writing);
    while (pages->staged.count) {
        job_free(unstage(pages, tree_first(&pages->staged)));
    }
    free(pages);
}
