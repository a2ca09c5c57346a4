// Blobs: large sealed files on the host, written once and read in order.
//
// A blob is a run of AES-256-GCM chunks under a random key of its own, with each chunk's position as its nonce. The
// reference holds that key and the size, so a chunk that is altered, moved, dropped or taken from another blob does not
// open. The host sees a random name and the size. Chunks cross in slots, never in the rings.
#pragma once

#include "abi/messages.h"
#include "base/tree.h"
#include "enclave/store/governor.h"
#include "enclave/trust/crypto.h"

#define BLOB_CHUNK_BYTES (64 * KIB)

struct blob_name {
    uint8_t bytes[ABI_BLOB_NAME_BYTES];
};

// All that it takes to read a blob, and so a secret.
struct blob_ref {
    struct blob_name name;
    struct key key;
    uint64_t size;
};

struct blob_name blob_new_name(void);
// Never waits, and is put off while the blob is held. A zeroed name is nothing to delete, and the name is zeroed
// afterwards.
void blob_delete(struct blob_name *name);

// Keeps a blob from being deleted under a reader. Zeroed memory holds nothing. It may not be moved.
struct blob_hold {
    struct tree_node node;
    struct blob_name name;
    bool is_doomed;
};
void blob_hold_begin(struct blob_hold *hold, const struct blob_name *name);
void blob_hold_end(struct blob_hold *hold);

void blob_ref_put(struct buf *out, const struct blob_ref *ref);
MUST_USE bool blob_ref_take(struct slice *in, struct blob_ref *ref);

// All the functions below take steps and wait for the host. ERR_IO is a failure that the host admits, ERR_HOST one that
// it does not.

struct blob_writer;
// Whoever picked the name deletes the blob if writing fails.
RESULT blob_writer_new(struct blob_name name, struct blob_writer **out, struct err *err);
// The same under a key that the caller has derived, and that no other blob may ever have.
RESULT blob_writer_new_with_key(struct blob_name name, const struct key *key, struct blob_writer **out,
                                struct err *err);
void blob_writer_free(struct blob_writer *writer);
DEFINE_FREEP(struct blob_writer, blob_writer_free)
// Before the first write: mixes `secret` into the key, so that the reference alone can neither read nor forge the blob.
RESULT blob_writer_bind(struct blob_writer *writer, const struct key *secret, struct err *err);
RESULT blob_write(struct blob_writer *writer, struct slice bytes, struct err *err);
// Waits until the host has taken every chunk.
RESULT blob_writer_finish(struct blob_writer *writer, struct blob_ref *out, struct err *err);

// Waits until a finished blob is durable.
RESULT blob_sync(const struct blob_ref *ref, struct err *err);

struct blob_reader;
RESULT blob_reader_new(const struct blob_ref *ref, struct blob_reader **out, struct err *err);
void blob_reader_free(struct blob_reader *reader);
DEFINE_FREEP(struct blob_reader, blob_reader_free)
// Before the first read of a blob whose writer was bound.
RESULT blob_reader_bind(struct blob_reader *reader, const struct key *secret, struct err *err);
// Reads exactly `len` bytes. No byte reaches `out` before its chunk's tag is checked.
RESULT blob_read(struct blob_reader *reader, void *out, size_t len, struct err *err);
// Gives what is left of the current chunk, or else the next one, once its tag is checked. It is valid until the reader
// is next used, and empty only at the end. After a failure, the reader can only be freed.
RESULT blob_next(struct blob_reader *reader, struct slice *plain, struct err *err);

// These three never wait.
//
// Limits the reader to the bytes [offset, end), which must lie within the blob. It reads no chunk outside them, and
// keeps those that it has or has asked for, so a short move forward costs nothing. A new reader has the whole blob.
void blob_reader_seek(struct blob_reader *reader, uint64_t offset, uint64_t end);
// Asks the host for the first chunks now, if there is room to spare, for a reader whose turn comes later.
void blob_reader_prefetch(struct blob_reader *reader);

// What readers have done, and what sizes their batches. Several may add to the same one, which must outlive them.
struct blob_statistics {
    struct governor governor;
    uint64_t batches;
    uint64_t chunks;
    uint64_t load_ns;     // spent waiting for the host
    uint64_t decrypt_ns;  // an estimate, from the chunks that were timed
    uint64_t chunk_ns;    // of the last of those
};
// Before the first read.
void blob_reader_measure(struct blob_reader *reader, struct blob_statistics *statistics);
