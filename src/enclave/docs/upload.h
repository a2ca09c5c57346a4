// Writes documents as their bytes come, in bounded memory. Small ones that follow each other share a pack and a commit.
// No reader sees a document before all of it is durable, and whatever has not been committed goes with upload_end.
// These wait for the disk.
#pragma once

#include "enclave/docs/document.h"

#define UPLOAD_SIZE_UNKNOWN UINT64_MAX
// A larger document has a pack to itself, so that removing it gives back its room.
#define UPLOAD_SHARED_MAX_BYTES (256 * KIB)
// A pack of this size takes no further document.
#define UPLOAD_PACK_FULL_BYTES MIB

// DEFER(upload_end) struct upload upload = {.collection = collection}.
struct upload {
    struct collection *collection;
    // What has been committed.
    uint64_t documents;
    uint64_t bytes;
    uint64_t replaced;

    struct blob_name pack;
    struct blob_writer *writer;
    uint64_t pack_size;
    struct store_reservation reservation;
    struct buf waiting;  // the pack's documents. The last one still lacks its place while it is being written.
    size_t waiting_count;
    uint64_t start;  // of that one
    bool is_alone;
};

void upload_end(struct upload *upload);

// A size that is known is checked against the tenant's limit at once.
RESULT upload_begin_document(struct upload *upload, struct slice name, uint64_t size, struct err *err);
RESULT upload_write(struct upload *upload, struct slice bytes, struct err *err);
RESULT upload_end_document(struct upload *upload, struct err *err);
// Commits the documents that have ended.
RESULT upload_commit(struct upload *upload, struct err *err);
