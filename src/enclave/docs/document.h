// Finding and reading documents.
//
// A document is a range of a pack: a blob that one upload wrote, which holds one large document or several small ones.
// A pack's key derives from the collection's key and the pack's random name, and the store says which range of which
// pack a document is. So a chunk opens only for its own collection, document, version and position.
#pragma once

#include "enclave/docs/collection.h"

#define DOCUMENT_NAME_MAX_BYTES KIB
#define DOCUMENT_MAX_BYTES ((uint64_t)1 << 56)

// This is the value of a document's entry. An empty document has no pack.
struct document_place {
    struct blob_name pack;
    uint64_t pack_size;
    uint64_t offset;
    uint64_t size;
    uint64_t stored_at;
};

struct document {
    struct slice name;
    struct document_place place;
};

RESULT document_check_name(struct slice name, struct err *err);
RESULT document_pack_key(const struct collection *collection, const struct blob_name *pack, struct key *out,
                         struct err *err);

// For lists of documents in memory. `out` borrows its name.
void document_put(struct buf *list, const struct document *document);
MUST_USE bool document_take(struct slice *list, struct document *out);

// The functions below wait for the host. A place that they give is good until the next wait or step, and from then on
// only if document_reader_begin has been called for its pack.

// ERR_NOT_FOUND if there is none. `out` borrows `name`.
RESULT document_find(const struct collection *collection, struct slice name, struct document *out, struct err *err);

// Visits documents in the byte order of their names. DEFER(document_cursor_end) struct document_cursor cursor = {0}.
struct document_cursor {
    bool has_document;
    struct document document;

    const struct collection *collection;
    struct store_cursor entries;
    struct store_key room;
    struct slice prefix;
};
void document_cursor_end(struct document_cursor *cursor);
// Moves to the first name that starts with `prefix` and sorts after `after`.
RESULT document_seek(struct document_cursor *cursor, const struct collection *collection, struct slice prefix,
                     struct slice after, struct err *err);
RESULT document_next(struct document_cursor *cursor, struct err *err);

// Reads documents of one pack, which it keeps from being deleted. It may not be moved.
// DEFER(document_reader_end) struct document_reader reader = {0}.
struct document_reader {
    const struct collection *collection;
    struct blob_hold hold;
    struct blob_reader *blob;
    struct slice name;
    uint64_t left;
    struct tree_node node;
    uint64_t pack_size;
    struct store_reservation reservation;  // for a pack that only readers still keep
};
void document_reader_end(struct document_reader *reader);
// Never waits. `statistics` may be NULL.
RESULT document_reader_begin(struct document_reader *reader, const struct collection *collection,
                             const struct document_place *place, struct blob_statistics *statistics, struct err *err);
// Chooses the part of a document to read, which is cut off at its end. It reads ahead as far as `pack_end` in the pack,
// if that is further. The name must stay valid.
void document_reader_aim(struct document_reader *reader, const struct document *document, uint64_t offset,
                         uint64_t length, uint64_t pack_end);
// Gives the next piece, as blob_next does. A failure names the document.
RESULT document_read(struct document_reader *reader, struct slice *piece, struct err *err);

// Call it once the store has let go of a pack. If readers keep it on the disk, it counts against the tenant's limit
// until the last of them ends; otherwise slow downloads could keep any number of old versions.
void document_charge_readers(const struct collection *collection, const struct blob_name *pack);
