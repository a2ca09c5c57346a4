#include "enclave/store/blob.h"

#include "abi/region.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "enclave/platform/platform.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

#define SEALED_CHUNK_BYTES (BLOB_CHUNK_BYTES + CRYPTO_TAG_BYTES)
#define IN_FLIGHT_MAX 4

_Static_assert(SEALED_CHUNK_BYTES <= ABI_SLOT_BYTES, "a slot holds a sealed chunk");

// What reading and writing share: chunks [answered, sent) are with the host.
struct transfer {
    struct blob_ref ref;
    struct cipher cipher;
    uint64_t sent;
    uint64_t answered;
    struct request *requests[IN_FLIGHT_MAX];
    uint32_t slots[IN_FLIGHT_MAX];
    struct buf chunk;
};

struct blob_writer {
    struct transfer transfer;
};

struct blob_reader {
    struct transfer transfer;
    uint64_t position;
    uint64_t end;
    bool has_chunk;  // the one before `answered` lies opened in `chunk`
    struct blob_statistics *statistics;
};

struct blob_name blob_new_name(void) {
    struct blob_name name;
    crypto_random(&name, sizeof name);
    return name;
}

static struct tree holds;

void blob_delete(struct blob_name *name) {
    static const struct blob_name none;
    struct blob_hold *hold = TREE_ENTRY_OF(tree_find_name(&holds, SLICE_OF(*name)), struct blob_hold, node);
    if (hold) {
        hold->is_doomed = true;
    } else if (memcmp(name, &none, sizeof none) != 0) {
        request_send_and_forget((struct abi_message){.kind = ABI_BLOB_DELETE}, SLICE_OF(name->bytes));
    }
    *name = none;
}

void blob_hold_begin(struct blob_hold *hold, const struct blob_name *name) {
    *hold = (struct blob_hold){.node.name = SLICE_OF(hold->name), .name = *name};
    tree_insert(&holds, &hold->node);
}

void blob_hold_end(struct blob_hold *hold) {
    tree_remove(&holds, &hold->node);
    if (hold->is_doomed) {
        blob_delete(&hold->name);
    }
    *hold = (struct blob_hold){0};
}

void blob_ref_put(struct buf *out, const struct blob_ref *ref) {
    buf_put(out, SLICE_OF(ref->name.bytes));
    buf_put(out, SLICE_OF(ref->key.bytes));
    buf_put_u64(out, ref->size);
}

bool blob_ref_take(struct slice *in, struct blob_ref *ref) {
    return slice_take_copy(in, ref->name.bytes, sizeof ref->name.bytes) &&
           slice_take_copy(in, ref->key.bytes, sizeof ref->key.bytes) && slice_take_u64(in, &ref->size);
}

static result transfer_init(struct transfer *transfer, size_t chunk_bytes, struct err *err) {
    transfer->chunk = buf_with_limit(chunk_bytes + CRYPTO_TAG_BYTES);
    REQUIRE_MEMORY(buf_reserve(&transfer->chunk, transfer->chunk.limit), err);
    return cipher_init(&transfer->cipher, &transfer->ref.key, err);
}

static result transfer_bind(struct transfer *transfer, const struct key *secret, struct err *err) {
    ASSERT(!transfer->sent);
    DEFER(key_wipe) struct key key = {0};
    TRY(key_derive(secret, "blob", SLICE_OF(transfer->ref.key), &key, err));
    cipher_free(&transfer->cipher);
    return cipher_init(&transfer->cipher, &key, err);
}

static void transfer_free(struct transfer *transfer) {
    for (size_t i = 0; i < IN_FLIGHT_MAX; i++) {
        request_freep(&transfer->requests[i]);
    }
    cipher_free(&transfer->cipher);
    buf_free(&transfer->chunk);
}

// Asks the host to read or write the next chunk. For a write, `sealed` is that chunk.
static result send_next(struct transfer *transfer, enum abi_kind kind, struct slice sealed, struct err *err) {
    size_t lane = transfer->sent % IN_FLIGHT_MAX;
    ASSERT(!transfer->requests[lane]);
    TRY(request_new(&transfer->requests[lane], err));
    TRY(request_take_slot(transfer->requests[lane], &transfer->slots[lane], err));
    if (kind == ABI_BLOB_WRITE) {
        edge_slot_write(transfer->slots[lane], sealed);
    }
    struct abi_blob_io io = {
        .offset = transfer->sent * SEALED_CHUNK_BYTES, .slot = transfer->slots[lane], .len = (uint32_t)sealed.len};
    memcpy(io.name, transfer->ref.name.bytes, sizeof io.name);
    request_send(transfer->requests[lane], (struct abi_message){.kind = kind}, SLICE_OF(io));
    transfer->sent++;
    return OK;
}

result blob_writer_new(struct blob_name name, struct blob_writer **out, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    crypto_random(&key, sizeof key);
    return blob_writer_new_with_key(name, &key, out, err);
}

result blob_writer_new_with_key(struct blob_name name, const struct key *key, struct blob_writer **out,
                                struct err *err) {
    DEFER(blob_writer_freep) struct blob_writer *writer = calloc(1, sizeof *writer);
    REQUIRE_MEMORY(writer, err);
    writer->transfer.ref.name = name;
    writer->transfer.ref.key = *key;
    TRY(transfer_init(&writer->transfer, BLOB_CHUNK_BYTES, err));
    *out = TAKE(writer);
    return OK;
}

void blob_writer_free(struct blob_writer *writer) {
    transfer_free(&writer->transfer);
    free(writer);
}

result blob_writer_bind(struct blob_writer *writer, const struct key *secret, struct err *err) {
    return transfer_bind(&writer->transfer, secret, err);
}

// A writer may next wait on a slow client, so it keeps slots over that wait only while they are plentiful.
static result await_writes(struct transfer *transfer, uint64_t may_stay, struct err *err) {
    while (transfer->sent - transfer->answered > (request_slots_are_spare() ? may_stay : 0)) {
        DEFER(request_freep) struct request *request = TAKE(transfer->requests[transfer->answered % IN_FLIGHT_MAX]);
        struct completion done;
        TRY(request_wait(request, &done, err));
        REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot write to the host's disk: %s",
                abi_status_text(done.status));
        transfer->answered++;
    }
    return OK;
}

static result write_chunk(struct transfer *transfer, struct err *err) {
    struct buf *chunk = &transfer->chunk;
    size_t len = chunk->len;
    cipher_seal(&transfer->cipher, transfer->sent, (struct slice){0}, chunk->data, len,
                buf_extend(chunk, CRYPTO_TAG_BYTES));
    TRY(send_next(transfer, ABI_BLOB_WRITE, buf_slice(chunk), err));
    transfer->ref.size += len;
    buf_clear(chunk);
    TRY(task_step(crypto_cost_ns(len), err));
    return await_writes(transfer, IN_FLIGHT_MAX - 1, err);
}

result blob_write(struct blob_writer *writer, struct slice bytes, struct err *err) {
    struct buf *chunk = &writer->transfer.chunk;
    while (bytes.len) {
        buf_put(chunk, slice_take_up_to(&bytes, BLOB_CHUNK_BYTES - chunk->len));
        if (chunk->len == BLOB_CHUNK_BYTES) {
            TRY(write_chunk(&writer->transfer, err));
        }
    }
    return OK;
}

result blob_writer_finish(struct blob_writer *writer, struct blob_ref *out, struct err *err) {
    if (writer->transfer.chunk.len) {
        TRY(write_chunk(&writer->transfer, err));
    }
    TRY(await_writes(&writer->transfer, 0, err));
    *out = writer->transfer.ref;
    return OK;
}

result blob_sync(const struct blob_ref *ref, struct err *err) {
    if (!ref->size) {
        return OK;
    }
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    request_send(request, (struct abi_message){.kind = ABI_BLOB_SYNC}, SLICE_OF(ref->name.bytes));
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot write to the host's disk: %s", abi_status_text(done.status));
    return OK;
}

result blob_reader_new(const struct blob_ref *ref, struct blob_reader **out, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = calloc(1, sizeof *reader);
    REQUIRE_MEMORY(reader, err);
    reader->transfer.ref = *ref;
    reader->end = ref->size;
    TRY(transfer_init(&reader->transfer, min_u64(ref->size, BLOB_CHUNK_BYTES), err));
    *out = TAKE(reader);
    return OK;
}

void blob_reader_measure(struct blob_reader *reader, struct blob_statistics *statistics) {
    reader->statistics = statistics;
    statistics->footprint_bytes += reader->transfer.chunk.capacity;
    statistics->peak_footprint_bytes = max_u64(statistics->peak_footprint_bytes, statistics->footprint_bytes);
}

void blob_reader_free(struct blob_reader *reader) {
    if (reader->statistics) {
        reader->statistics->footprint_bytes -= reader->transfer.chunk.capacity;
    }
    transfer_free(&reader->transfer);
    free(reader);
}

result blob_reader_bind(struct blob_reader *reader, const struct key *secret, struct err *err) {
    return transfer_bind(&reader->transfer, secret, err);
}

static size_t chunk_len(const struct blob_ref *ref, uint64_t index) {
    return min_u64(ref->size - index * BLOB_CHUNK_BYTES, BLOB_CHUNK_BYTES);
}

void blob_reader_seek(struct blob_reader *reader, uint64_t offset, uint64_t end) {
    struct transfer *transfer = &reader->transfer;
    ASSERT(offset <= end && end <= transfer->ref.size);
    reader->position = offset;
    reader->end = end;
    uint64_t index = offset / BLOB_CHUNK_BYTES;
    if (reader->has_chunk && index + 1 == transfer->answered) {
        return;
    }
    reader->has_chunk = false;
    for (; transfer->answered < transfer->sent && transfer->answered != index; transfer->answered++) {
        struct request *request = TAKE(transfer->requests[transfer->answered % IN_FLIGHT_MAX]);
        request_freep(&request);
    }
    if (transfer->answered == transfer->sent) {
        transfer->answered = transfer->sent = index;
    }
}

// `needed` is how many chunks to have in flight even if slots are scarce.
static result read_ahead(struct blob_reader *reader, uint64_t needed, struct err *err) {
    struct transfer *transfer = &reader->transfer;
    while (transfer->sent * BLOB_CHUNK_BYTES < reader->end &&
           transfer->sent - transfer->answered < (request_slots_are_spare() ? IN_FLIGHT_MAX : needed)) {
        struct slice room = {.len = chunk_len(&transfer->ref, transfer->sent) + CRYPTO_TAG_BYTES};
        TRY(send_next(transfer, ABI_BLOB_READ, room, err));
        if (reader->statistics) {
            reader->statistics->batches++;
        }
    }
    return OK;
}

void blob_reader_prefetch(struct blob_reader *reader) {
    struct err unheard;
    // Reading meets the same failure again.
    ignore(read_ahead(reader, 0, &unheard));
}

static uint64_t measured_now_ns(const struct blob_reader *reader) {
    return reader->statistics ? platform_monotonic_ns() : 0;
}

static result read_chunk(struct blob_reader *reader, struct err *err) {
    struct transfer *transfer = &reader->transfer;
    size_t len = chunk_len(&transfer->ref, transfer->answered);
    uint64_t asked_ns = measured_now_ns(reader);
    reader->has_chunk = false;
    TRY(read_ahead(reader, 1, err));
    size_t lane = transfer->answered % IN_FLIGHT_MAX;
    DEFER(request_freep) struct request *request = TAKE(transfer->requests[lane]);
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status != ABI_NO_SUCH_BLOB, err, ERR_HOST, "%s", abi_status_text(done.status));
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot read from the host's disk: %s", abi_status_text(done.status));
    REQUIRE(done.count == len + CRYPTO_TAG_BYTES, err, ERR_HOST, "the host has cut a sealed file short");

    uint64_t loaded_ns = measured_now_ns(reader);
    uint8_t *bytes = transfer->chunk.data;
    edge_slot_read(transfer->slots[lane], bytes, len + CRYPTO_TAG_BYTES);
    REQUIRE(cipher_open(&transfer->cipher, transfer->answered, (struct slice){0}, bytes, len, bytes + len), err,
            ERR_HOST, "the host has altered or swapped a sealed file");
    transfer->answered++;
    reader->has_chunk = true;
    if (reader->statistics) {
        reader->statistics->load_ns += loaded_ns - asked_ns;
        reader->statistics->decrypt_ns += measured_now_ns(reader) - loaded_ns;
    }
    return OK;
}

static result take_up_to(struct blob_reader *reader, size_t len, struct slice *plain, struct err *err) {
    struct transfer *transfer = &reader->transfer;
    *plain = (struct slice){0};
    if (reader->position == reader->end) {
        return OK;
    }
    uint64_t index = reader->position / BLOB_CHUNK_BYTES;
    if (!reader->has_chunk || index + 1 != transfer->answered) {
        TRY(read_chunk(reader, err));
        TRY(task_step(crypto_cost_ns(chunk_len(&transfer->ref, index)), err));
    }
    struct slice chunk = slice_new(transfer->chunk.data, chunk_len(&transfer->ref, index));
    slice_take_up_to(&chunk, reader->position % BLOB_CHUNK_BYTES);
    *plain = slice_take_up_to(&chunk, min_u64(len, reader->end - reader->position));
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
