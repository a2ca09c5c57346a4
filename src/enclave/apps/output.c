#include "enclave/apps/output.h"

#include "enclave/memory/arena.h"

#include <string.h>

void guest_output_free(struct guest_output *output) {
    if (output->ring) {
        arena_free(output->ring, SIZE_MAX);
    }
    *output = (struct guest_output){.account = output->account};
}

static void append(struct guest_output *output, struct slice bytes) {
    while (bytes.len) {
        size_t offset = output->end.bytes % GUEST_OUTPUT_BYTES;
        struct slice piece = slice_take_up_to(&bytes, GUEST_OUTPUT_BYTES - offset);
        memcpy(output->ring + offset, piece.data, piece.len);
        output->end.bytes += piece.len;
    }
}

static void copy_out(const struct guest_output *output, uint64_t from, void *out, size_t len) {
    size_t offset = from % GUEST_OUTPUT_BYTES;
    size_t first = min_u64(len, GUEST_OUTPUT_BYTES - offset);
    memcpy(out, output->ring + offset, first);
    memcpy((uint8_t *)out + first, output->ring, len - first);
}

static struct output_head take_head(const struct guest_output *output, struct output_position *position) {
    struct output_head head;
    copy_out(output, position->bytes, &head, sizeof head);
    position->bytes += sizeof head + head.len;
    position->lines++;
    return head;
}

void guest_output_add(struct guest_output *output, enum output_stream stream, uint64_t time_ns, struct slice text) {
    ASSERT(text.len <= GUEST_OUTPUT_LINE_MAX_BYTES);
    void *ring = output->ring;
    struct err refusal;
    if (ring || !failed(arena_alloc(output->account, GUEST_OUTPUT_BYTES, &ring, &refusal))) {
        output->ring = ring;
        struct output_head head = {time_ns, (uint32_t)text.len, stream};
        while (output->end.bytes - output->oldest.bytes + sizeof head + text.len > GUEST_OUTPUT_BYTES) {
            take_head(output, &output->oldest);
        }
        append(output, SLICE_OF(head));
        append(output, text);
    } else {
        output->oldest.lines++;
    }
    output->end.lines++;
    waitq_wake_all(&output->changed);
}

uint64_t guest_output_skip_dropped(const struct guest_output *output, struct output_position *position) {
    uint64_t dropped = output->oldest.lines - min_u64(output->oldest.lines, position->lines);
    if (dropped) {
        *position = output->oldest;
    }
    return dropped;
}

bool guest_output_next(const struct guest_output *output, struct output_position *position, struct output_line *out) {
    ASSERT(position->lines >= output->oldest.lines);
    if (position->lines == output->end.lines) {
        return false;
    }
    out->head = take_head(output, position);
    copy_out(output, position->bytes - out->head.len, out->text, out->head.len);
    return true;
}
