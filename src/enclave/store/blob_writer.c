#include "enclave/store/blob_flight.h"
#include "enclave/task/task.h"

#include <stdlib.h>

struct blob_writer {
    struct flight flight;
    struct cipher cipher;
    struct buf chunk;
};

result blob_writer_new(struct blob_name name, struct blob_writer **out, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    crypto_random(&key, sizeof key);
    return blob_writer_new_with_key(name, &key, out, err);
}

result blob_writer_new_with_key(struct blob_name name, const struct key *key, struct blob_writer **out,
                                struct err *err) {
    DEFER(blob_writer_freep) struct blob_writer *writer = calloc(1, sizeof *writer);
    REQUIRE_MEMORY(writer, err);
    writer->flight.ref = (struct blob_ref){name, *key};
    writer->chunk = buf_with_limit(BLOB_CHUNK_BYTES + CRYPTO_TAG_BYTES);
    REQUIRE_MEMORY(buf_reserve(&writer->chunk, writer->chunk.limit), err);
    TRY(cipher_init(&writer->cipher, key, err));
    *out = TAKE(writer);
    return OK;
}

void blob_writer_free(struct blob_writer *writer) {
    flight_free(&writer->flight);
    cipher_free(&writer->cipher);
    buf_free(&writer->chunk);
    free(writer);
}

result blob_writer_bind(struct blob_writer *writer, const struct key *secret, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    TRY(flight_bound_key(&writer->flight, secret, &key, err));
    cipher_free(&writer->cipher);
    return cipher_init(&writer->cipher, &key, err);
}

// A writer may next wait on a slow client, so it keeps slots over that wait only while they are plentiful.
static result await_writes(struct flight *flight, uint64_t may_stay, struct err *err) {
    while (flight->sent - flight->answered > (request_slots_are_spare() ? may_stay : 0)) {
        DEFER(request_freep) struct request *request = flight_take(flight, &(uint32_t){0});
        struct completion done;
        TRY(request_wait(request, &done, err));
        REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot write to the host's disk: %s",
                abi_status_text(done.status));
    }
    return OK;
}

static result write_chunk(struct blob_writer *writer, struct err *err) {
    struct buf *chunk = &writer->chunk;
    size_t len = chunk->len;
    cipher_seal(&writer->cipher, writer->flight.sent, (struct slice){0}, chunk->data, len,
                buf_extend(chunk, CRYPTO_TAG_BYTES));
    TRY(flight_send(&writer->flight, ABI_BLOB_WRITE, buf_slice(chunk), err));
    writer->flight.ref.size += len;
    buf_clear(chunk);
    TRY(task_step(crypto_cost_ns(len), err));
    return await_writes(&writer->flight, FLIGHT_USUAL_CHUNKS - 1, err);
}

result blob_write(struct blob_writer *writer, struct slice bytes, struct err *err) {
    while (bytes.len) {
        buf_put(&writer->chunk, slice_take_up_to(&bytes, BLOB_CHUNK_BYTES - writer->chunk.len));
        if (writer->chunk.len == BLOB_CHUNK_BYTES) {
            TRY(write_chunk(writer, err));
        }
    }
    return OK;
}

result blob_writer_finish(struct blob_writer *writer, struct blob_ref *out, struct err *err) {
    if (writer->chunk.len) {
        TRY(write_chunk(writer, err));
    }
    TRY(await_writes(&writer->flight, 0, err));
    *out = writer->flight.ref;
    return OK;
}
