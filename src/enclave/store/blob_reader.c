#include "enclave/edge/opener.h"
#include "enclave/memory/heap.h"
#include "enclave/memory/ledger.h"
#include "enclave/platform/platform.h"
#include "enclave/store/blob_flight.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

// Reading the clock can leave the enclave, so only some chunks are timed. No size of batch divides this.
#define TIMED_CHUNK_INTERVAL 11

struct blob_reader {
    struct flight flight;
    struct opener opener;
    uint64_t position;
    uint64_t end;
    struct buf batch;  // opened chunks, which end where the flight begins
    uint64_t batch_offset;
    struct blob_statistics *statistics;
};

result blob_reader_new(const struct blob_ref *ref, struct blob_reader **out, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = calloc(1, sizeof *reader);
    REQUIRE_MEMORY(reader, err);
    reader->flight.ref = *ref;
    reader->end = ref->size;
    TRY(opener_init(&reader->opener, &ref->key, err));
    *out = TAKE(reader);
    return OK;
}

void blob_reader_measure(struct blob_reader *reader, struct blob_statistics *statistics) {
    ASSERT(!reader->batch.capacity);
    reader->statistics = statistics;
}

void blob_reader_free(struct blob_reader *reader) {
    buf_free(&reader->batch);
    flight_free(&reader->flight);
    opener_free(&reader->opener);
    free(reader);
}

result blob_reader_bind(struct blob_reader *reader, const struct key *secret, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    TRY(flight_bound_key(&reader->flight, secret, &key, err));
    return opener_init(&reader->opener, &key, err);
}

static size_t chunk_len(const struct blob_ref *ref, uint64_t index) {
    return min_u64(ref->size - index * BLOB_CHUNK_BYTES, BLOB_CHUNK_BYTES);
}

static bool batch_has_position(const struct blob_reader *reader) {
    return reader->position >= reader->batch_offset && reader->position - reader->batch_offset < reader->batch.len;
}

void blob_reader_seek(struct blob_reader *reader, uint64_t offset, uint64_t end) {
    struct flight *flight = &reader->flight;
    ASSERT(offset <= end && end <= flight->ref.size);
    reader->position = offset;
    reader->end = end;
    if (batch_has_position(reader)) {
        return;
    }
    buf_clear(&reader->batch);
    uint64_t index = offset / BLOB_CHUNK_BYTES;
    while (flight->answered < flight->sent && flight->answered != index) {
        request_free(flight_take(flight, &(uint32_t){0}));
    }
    if (flight->answered == flight->sent) {
        flight->answered = flight->sent = index;
    }
}

static size_t batch_chunks(const struct blob_reader *reader) {
    size_t room_chunks =
        account_headroom(heap_account()) / BLOB_CHUNK_BYTES + reader->batch.capacity / BLOB_CHUNK_BYTES;
    return reader->statistics ? governor_chunks(&reader->statistics->governor, room_chunks) : 1;
}

// `needed` is how many chunks to have in flight even if slots are scarce.
static result read_ahead(struct blob_reader *reader, size_t chunks, uint64_t needed, struct err *err) {
    struct flight *flight = &reader->flight;
    uint64_t wanted = reader->statistics ? min_u64(2 * chunks, FLIGHT_CHUNKS_MAX) : FLIGHT_USUAL_CHUNKS;
    while (flight->sent * BLOB_CHUNK_BYTES < reader->end &&
           flight->sent - flight->answered < (request_slots_are_spare() ? wanted : needed)) {
        struct slice room = {.len = chunk_len(&flight->ref, flight->sent) + CRYPTO_TAG_BYTES};
        TRY(flight_send(flight, ABI_BLOB_READ, room, err));
    }
    return OK;
}

void blob_reader_prefetch(struct blob_reader *reader) {
    struct err unheard;
    // Reading meets the same failure again.
    ignore(read_ahead(reader, batch_chunks(reader), 0, &unheard));
}

static result make_batch(struct blob_reader *reader, size_t chunks, struct err *err) {
    size_t limit = min_u64(chunks * BLOB_CHUNK_BYTES, reader->flight.ref.size) + CRYPTO_TAG_BYTES;
    reader->batch_offset = reader->flight.answered * BLOB_CHUNK_BYTES;
    buf_clear(&reader->batch);
    if (reader->batch.capacity == limit) {
        return OK;
    }
    buf_free(&reader->batch);
    reader->batch = buf_with_limit(limit);
    REQUIRE(buf_reserve(&reader->batch, limit), err, ERR_MEMORY, "not enough memory for a batch of %zu bytes", limit);
    return OK;
}

static void note_decrypting(struct blob_statistics *statistics, size_t len, uint64_t started_ns) {
    if (started_ns) {
        statistics->chunk_ns = (platform_monotonic_ns() - started_ns) * BLOB_CHUNK_BYTES / len;
    }
    if (started_ns && len == BLOB_CHUNK_BYTES) {
        governor_note(&statistics->governor, statistics->chunk_ns);
    }
    statistics->decrypt_ns += statistics->chunk_ns * len / BLOB_CHUNK_BYTES;
    statistics->chunks++;
}

static result open_chunk(struct blob_reader *reader, struct err *err) {
    struct blob_statistics *statistics = reader->statistics;
    uint64_t index = reader->flight.answered;
    size_t len = chunk_len(&reader->flight.ref, index);
    uint32_t slot = 0;
    DEFER(request_freep) struct request *request = flight_take(&reader->flight, &slot);
    struct completion done;
    uint64_t asked_ns = statistics && !request_is_answered(request) ? platform_monotonic_ns() : UINT64_MAX;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status != ABI_NO_SUCH_BLOB, err, ERR_HOST, "%s", abi_status_text(done.status));
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot read from the host's disk: %s", abi_status_text(done.status));
    REQUIRE(done.count == len + CRYPTO_TAG_BYTES, err, ERR_HOST, "the host has cut a sealed file short");

    uint64_t started_ns = statistics && statistics->chunks % TIMED_CHUNK_INTERVAL == 0 ? platform_monotonic_ns() : 0;
    uint8_t *room = buf_extend(&reader->batch, len + CRYPTO_TAG_BYTES);
    bool is_opened = opener_open(&reader->opener, index, slot, room, len);
    buf_shorten(&reader->batch, CRYPTO_TAG_BYTES + (is_opened ? 0 : len));
    REQUIRE(is_opened, err, ERR_HOST, "the host has altered or swapped a sealed file");
    if (statistics) {
        statistics->load_ns += task_now_ns() - min_u64(asked_ns, task_now_ns());
        note_decrypting(statistics, len, started_ns);
    }
    return OK;
}

static result read_batch(struct blob_reader *reader, struct err *err) {
    size_t chunks = batch_chunks(reader);
    TRY(make_batch(reader, chunks, err));
    for (size_t i = 0; i < chunks && reader->flight.answered * BLOB_CHUNK_BYTES < reader->end; i++) {
        size_t before = reader->batch.len;
        TRY(read_ahead(reader, chunks, 1, err));
        result opened = open_chunk(reader, err);
        // The fault is reported to whoever gets as far as that chunk, which may be in another document.
        if (i && (opened.code == ERR_HOST || opened.code == ERR_IO)) {
            flight_free(&reader->flight);
            reader->flight.sent = --reader->flight.answered;
            break;
        }
        TRY(opened);
        TRY(read_ahead(reader, chunks, 0, err));
        TRY(task_step(crypto_cost_ns(reader->batch.len - before), err));
    }
    if (reader->statistics) {
        reader->statistics->batches++;
    }
    return OK;
}

static result take_up_to(struct blob_reader *reader, size_t len, struct slice *plain, struct err *err) {
    *plain = (struct slice){0};
    if (reader->position == reader->end) {
        return OK;
    }
    TRY(batch_has_position(reader) ? OK : read_batch(reader, err));
    struct slice batch = buf_slice(&reader->batch);
    slice_take_up_to(&batch, reader->position - reader->batch_offset);
    len = min_u64(len, BLOB_CHUNK_BYTES - reader->position % BLOB_CHUNK_BYTES);
    *plain = slice_take_up_to(&batch, min_u64(len, reader->end - reader->position));
    reader->position += plain->len;
    return OK;
}

result blob_next(struct blob_reader *reader, struct slice *plain, struct err *err) {
    return take_up_to(reader, SIZE_MAX, plain, err);
}

result blob_read(struct blob_reader *reader, void *out, size_t len, struct err *err) {
    for (size_t done = 0; done < len;) {
        struct slice part;
        TRY(take_up_to(reader, len - done, &part, err));
        REQUIRE(part.len, err, ERR_MALFORMED, "a blob ends before its contents do");
        memcpy((uint8_t *)out + done, part.data, part.len);
        done += part.len;
    }
    return OK;
}
