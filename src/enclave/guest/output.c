#include "enclave/guest/output.h"

#include "enclave/memory/arena.h"

#include <string.h>

void guest_output_free(struct guest_output *output) {
    if (output->ring) {
        arena_free(output->ring, SIZE_MAX);
    }
    *output = (struct guest_output){.account = output->account};
}

void guest_output_write(struct guest_output *output, struct slice bytes) {
    if (bytes.len && !output->ring) {
        void *ring = NULL;
        struct err refusal;
        if (failed(arena_alloc(output->account, GUEST_OUTPUT_BYTES, &ring, &refusal))) {
            return;
        }
        output->ring = ring;
    }
    if (bytes.len > GUEST_OUTPUT_BYTES) {
        output->written += slice_take_up_to(&bytes, bytes.len - GUEST_OUTPUT_BYTES).len;
    }
    while (bytes.len) {
        size_t offset = output->written % GUEST_OUTPUT_BYTES;
        struct slice piece = slice_take_up_to(&bytes, GUEST_OUTPUT_BYTES - offset);
        memcpy(output->ring + offset, piece.data, piece.len);
        output->written += piece.len;
    }
}

void guest_output_read(const struct guest_output *output, uint64_t *position, struct buf *out) {
    uint64_t oldest = output->written - min_u64(output->written, GUEST_OUTPUT_BYTES);
    *position = min_u64(max_u64(*position, oldest), output->written);
    while (*position < output->written) {
        size_t offset = *position % GUEST_OUTPUT_BYTES;
        size_t len = min_u64(output->written - *position, GUEST_OUTPUT_BYTES - offset);
        buf_put(out, slice_new(output->ring + offset, len));
        *position += len;
    }
}
