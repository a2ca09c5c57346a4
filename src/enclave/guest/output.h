// The last of what an app's guests have printed, on standard output and standard error alike. It stays in the enclave.
#pragma once

#include "base/buf.h"

#define GUEST_OUTPUT_BYTES (8 * KIB)

struct account;

// Set `account` and leave the rest zero. It pays for the ring from the first write on, and must outlive it.
struct guest_output {
    struct account *account;
    uint8_t *ring;
    uint64_t written;  // bytes ever kept
};

void guest_output_free(struct guest_output *output);
// Overwrites the oldest bytes. Without memory for the ring it keeps nothing, since printing must not fail a call.
void guest_output_write(struct guest_output *output, struct slice bytes);
// Appends what is still kept from `*position` on, and moves that to the end. Start from 0.
void guest_output_read(const struct guest_output *output, uint64_t *position, struct buf *out);
