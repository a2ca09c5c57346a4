// A sealed, ordered map from keys to values, kept by the host. Each tenant has one, and so has the list of tenants.
// docs/storage.md gives its format and what it guards against.
//
// Reads see what has been committed, and wait for the host when a page is not cached. A batch is applied whole or not
// at all, and batches that come together share one write to the disk. There are no transactions around reads: whoever
// reads, decides and then writes uses a batch's `decide`, or a lock of its own. ERR_HOST means that the host has
// tampered with the store, and ERR_IO that it admits a failure.
#pragma once

#include "enclave/store/page.h"

#define STORE_KEY_MAX_BYTES 1200
#define STORE_VALUE_MAX_BYTES (16 * KIB + 512)
#define STORE_BATCH_CHANGES_MAX 256
#define STORE_BATCH_MAX_BYTES (512 * KIB)
// Keys that start with this byte are the store's own.
#define STORE_RESERVED_BYTE 0xFF

struct account;
struct share;
struct store;

struct store_options {
    uint64_t space;
    const struct key *key;
    // Commits and sweeping run on these. They must outlive the store.
    struct share *share;
    struct account *account;
};

// A space also has a header, which its owner seals in its own way: it is how the key is found. These wait.
// ERR_NOT_FOUND if the host has nothing in the space.
RESULT store_read_header(uint64_t space, struct buf *out, struct err *err);
// Makes an empty store and its header, in one commit.
RESULT store_create(const struct store_options *options, struct slice header, struct store **out, struct err *err);
RESULT store_open(const struct store_options *options, struct store **out, struct err *err);
// Waits for commits under way, and makes later ones fail. Reads go on. store_resume undoes it.
void store_stop(struct store *store);
void store_resume(struct store *store);
// Wipes its pages from the cache, in steps.
void store_empty_cache(struct store *store);
// It must have been stopped, or never written to.
void store_free(struct store *store);

// key_derive from the store's own key. `purpose` must be one that the store does not use itself.
RESULT store_derive_key(const struct store *store, const char *purpose, struct slice context, struct key *out,
                        struct err *err);

// It grows with every commit that succeeds.
uint64_t store_version(const struct store *store);
// The size of all keys, values and blobs. A batch that would take it past the limit fails with ERR_LIMIT.
uint64_t store_used_bytes(const struct store *store);
void store_set_limit(struct store *store, uint64_t limit_bytes);

// Counts a blob that is still being written against the limit. DEFER(store_reservation_end), and give it to the batch
// or end it just before the commit.
struct store_reservation {
    struct store *store;
    uint64_t bytes;
};
RESULT store_reserve(struct store_reservation *reservation, uint64_t more_bytes, struct err *err);
// The same for bytes that are on the disk already, whatever the limit.
void store_reserve_firmly(struct store_reservation *reservation, uint64_t more_bytes);
void store_reservation_end(struct store_reservation *reservation);

// Room to build a key in. One that is too long comes out just above the limit, so that it is found nowhere and refused.
struct store_key {
    uint8_t bytes[STORE_KEY_MAX_BYTES + 1];
};
// `first` may be what `room` holds already.
struct slice store_key_join(struct store_key *room, struct slice first, struct slice second);

// Its slices are valid until the cursor moves or ends.
struct store_entry {
    struct slice key;
    struct slice value;
    bool has_blob;
    struct blob_ref blob;  // take a blob_hold before the next wait or step, or it may be deleted
};

// A position in a store. DEFER(store_cursor_end) struct store_cursor cursor = {.store = store}.
struct store_cursor {
    struct store *store;
    bool has_entry;
    struct store_entry entry;
    const struct page *leaf;
    struct slice rest;
    uint64_t version;
};

void store_cursor_end(struct store_cursor *cursor);
// Moves to the entry with exactly this key.
RESULT store_find(struct store_cursor *cursor, struct slice key, struct err *err);
// Moves to the first entry whose key starts with `prefix` and is not below `from`, which may be empty.
RESULT store_seek(struct store_cursor *cursor, struct slice prefix, struct slice from, struct err *err);
// Moves on to the next entry with that prefix, as the store is by now. It takes a step.
RESULT store_next(struct store_cursor *cursor, struct slice prefix, struct err *err);

// Changes to apply together, in order. DEFER(store_batch_free) struct store_batch batch = {0}. As with a buf, the first
// failure sticks, and store_commit reports it.
struct store_batch {
    struct buf changes;
    size_t count;
    struct buf header;
    uint64_t dropped_space;
    bool has_oversized_entry;
    const bool *is_barred;  // if set, and true when the batch joins the queue, it fails with ERR_NOT_FOUND
    struct store_reservation *reservation;  // if set, it ends when the batch's turn comes
    bool has_room;  // the caller keeps all that it adds reserved until it is done, so the limit cannot refuse it

    // If set, this is called when the batch's turn comes, with the entry of `depends_on` as all earlier batches have
    // left it, or NULL. It adds changes or fails the batch, and must not wait. No other write comes between.
    result (*decide)(struct store_batch *batch, const struct store_entry *current, struct err *err);
    struct slice depends_on;
};

void store_batch_free(struct store_batch *batch);
void store_batch_put(struct store_batch *batch, struct slice key, struct slice value);
// Once committed, the blob is the store's, and is deleted when its entry is replaced or deleted. No two entries may
// ever have the same blob.
void store_batch_put_blob(struct store_batch *batch, struct slice key, struct slice value, const struct blob_ref *blob);
void store_batch_delete(struct store_batch *batch, struct slice key);
// Has all keys with this prefix deleted in the background, however many. The prefix must never be used again.
void store_batch_drop_prefix(struct store_batch *batch, struct slice prefix);
void store_batch_set_header(struct store_batch *batch, struct slice header);
// Drops another store from the host's disk. That store must have been stopped.
void store_batch_drop_space(struct store_batch *batch, uint64_t space);

// Returns once the batch is durable, or has failed. It calls task_commit, and no deadline cuts the wait for the disk
// short, so the outcome is always known.
RESULT store_commit(struct store *store, struct store_batch *batch, struct err *err);
