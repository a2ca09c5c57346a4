#include "abi/region.h"
#include "enclave/edge/edge.h"
#include "enclave/store/blob_flight.h"

#include <string.h>

#define SEALED_CHUNK_BYTES (BLOB_CHUNK_BYTES + CRYPTO_TAG_BYTES)

_Static_assert(SEALED_CHUNK_BYTES <= ABI_SLOT_BYTES, "a slot holds a sealed chunk");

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

void flight_free(struct flight *flight) {
    for (size_t i = 0; i < FLIGHT_CHUNKS_MAX; i++) {
        request_freep(&flight->requests[i]);
        flight->requests[i] = NULL;
    }
}

result flight_send(struct flight *flight, enum abi_kind kind, struct slice sealed, struct err *err) {
    size_t lane = flight->sent % FLIGHT_CHUNKS_MAX;
    ASSERT(!flight->requests[lane]);
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    TRY(request_take_slot(request, &flight->slots[lane], err));
    if (kind == ABI_BLOB_WRITE) {
        edge_slot_write(flight->slots[lane], sealed);
    }
    struct abi_blob_io io = {
        .offset = flight->sent * SEALED_CHUNK_BYTES, .slot = flight->slots[lane], .len = (uint32_t)sealed.len};
    memcpy(io.name, flight->ref.name.bytes, sizeof io.name);
    request_send(request, (struct abi_message){.kind = kind}, SLICE_OF(io));
    flight->requests[lane] = TAKE(request);
    flight->sent++;
    return OK;
}

struct request *flight_take(struct flight *flight, uint32_t *slot) {
    ASSERT(flight->answered < flight->sent);
    size_t lane = flight->answered++ % FLIGHT_CHUNKS_MAX;
    *slot = flight->slots[lane];
    return TAKE(flight->requests[lane]);
}

result flight_bound_key(const struct flight *flight, const struct key *secret, struct key *out, struct err *err) {
    ASSERT(!flight->sent);
    return key_derive(secret, "blob", SLICE_OF(flight->ref.key), out, err);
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
