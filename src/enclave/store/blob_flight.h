// What a blob's reader and writer share: the chunks that are with the host.
#pragma once

#include "enclave/edge/request.h"
#include "enclave/store/blob.h"

#define FLIGHT_CHUNKS_MAX GOVERNOR_CHUNKS_MAX
// For a transfer that has no governor.
#define FLIGHT_USUAL_CHUNKS 4

// Chunks [answered, sent) are under way.
struct flight {
    struct blob_ref ref;
    uint64_t sent;
    uint64_t answered;
    struct request *requests[FLIGHT_CHUNKS_MAX];
    uint32_t slots[FLIGHT_CHUNKS_MAX];
};

void flight_free(struct flight *flight);
// Asks the host to read or write the next chunk. For a read, `sealed` has only a length.
RESULT flight_send(struct flight *flight, enum abi_kind kind, struct slice sealed, struct err *err);
// Hands over the request for the oldest chunk, and counts that as answered.
struct request *flight_take(struct flight *flight, uint32_t *slot);
// The blob's key, mixed with a secret.
RESULT flight_bound_key(const struct flight *flight, const struct key *secret, struct key *out, struct err *err);
