#include "enclave/web/pipe.h"

#include "enclave/memory/heap.h"
#include "enclave/task/sliced.h"

#include <stdlib.h>
#include <string.h>

// Short writes share a chunk, so that they cost no more than their bytes.
#define CHUNK_MIN_BYTES 384
// Above what the arena wipes at once, so that dropping a long body is no long step.
#define CHUNK_MAX_BYTES (512 * KIB)

struct chunk {
    struct list_node node;
    struct charge charge;
    size_t capacity;
    size_t len;
    size_t taken;
    uint8_t bytes[];
};

static void chunk_free(struct chunk *chunk) {
    list_remove(&chunk->node);
    charge_end(&chunk->charge);
    free(chunk);
}

DEFINE_FREEP(struct chunk, chunk_free)

static void free_chunks(struct pipe *pipe) {
    LIST_EACH (chunk, &pipe->chunks, struct chunk, node) {
        chunk_free(chunk);
    }
    pipe->len = 0;
}

result pipe_new(struct pipe **out, struct err *err) {
    DEFER(freep) struct pipe *pipe = calloc(1, sizeof *pipe);
    REQUIRE_MEMORY(pipe, err);
    pipe->references = 1;
    TRY(charge_begin(&pipe->charge, heap_account(), sizeof *pipe, err));
    *out = TAKE(pipe);
    return OK;
}

struct pipe *pipe_hold(struct pipe *pipe) {
    pipe->references++;
    return pipe;
}

void pipe_drop(struct pipe *pipe) {
    if (!--pipe->references) {
        free_chunks(pipe);
        charge_end(&pipe->charge);
        free(pipe);
    }
}

struct pipe *pipe_hold_reading(struct pipe *pipe) {
    pipe->readers++;
    return pipe_hold(pipe);
}

void pipe_drop_reading(struct pipe *pipe) {
    if (!--pipe->readers) {
        pipe->is_abandoned = true;
        pipe->reader = NULL;
        pipe_discard(pipe);
    }
    pipe_drop(pipe);
}

size_t pipe_room(const struct pipe *pipe) {
    return pipe->is_sent ? PIPE_WINDOW_BYTES - min_u64(pipe->len, PIPE_WINDOW_BYTES) : PIPE_WINDOW_BYTES;
}

// A body that piles up gets ever larger chunks, and one that flows gets what each write needs.
static result add_chunk(struct pipe *pipe, size_t len, struct err *err) {
    size_t piled = pipe->is_sent ? 0 : min_u64(pipe->len, CHUNK_MAX_BYTES);
    size_t size = sizeof(struct chunk) + max_u64(max_u64(len, piled), CHUNK_MIN_BYTES);
    TRY(account_check(pipe->charge.account, size, err));
    DEFER(chunk_freep) struct chunk *chunk = malloc(size);
    REQUIRE_MEMORY(chunk, err);
    *chunk = (struct chunk){.capacity = heap_size_of(chunk) - sizeof *chunk};
    TRY(charge_begin(&chunk->charge, pipe->charge.account, heap_shared_bytes(size), err));
    list_push(&pipe->chunks, &TAKE(chunk)->node);
    return OK;
}

result pipe_write(struct pipe *pipe, struct slice bytes, struct err *err) {
    ASSERT(pipe->state == PIPE_OPEN);
    pipe->written += bytes.len;
    task_spend(sliced_copy_cost_ns(bytes.len));
    while (bytes.len && !pipe->is_discarding) {
        struct chunk *chunk = LIST_ENTRY_OF(pipe->chunks.last, struct chunk, node);
        if (!chunk || chunk->len == chunk->capacity) {
            TRY(add_chunk(pipe, bytes.len, err));
            continue;
        }
        struct slice part = slice_take_up_to(&bytes, chunk->capacity - chunk->len);
        memcpy(chunk->bytes + chunk->len, part.data, part.len);
        chunk->len += part.len;
        pipe->len += part.len;
        nudge_send(pipe->reader);
    }
    return OK;
}

static void end(struct pipe *pipe, enum pipe_state state) {
    pipe->state = state;
    nudge_send(pipe->reader);
    pipe->writer = NULL;
}

void pipe_finish(struct pipe *pipe) {
    if (pipe->state == PIPE_OPEN) {
        end(pipe, PIPE_FINISHED);
    }
}

void pipe_break(struct pipe *pipe, const struct web_failure *failure) {
    if (pipe->state == PIPE_OPEN) {
        pipe->failure = *failure;
        end(pipe, PIPE_BROKEN);
    }
}

struct slice pipe_take(struct pipe *pipe, size_t most) {
    struct chunk *chunk = LIST_HEAD_OF(&pipe->chunks, struct chunk, node);
    if (chunk && chunk->taken == chunk->len) {
        chunk_free(chunk);
        chunk = LIST_HEAD_OF(&pipe->chunks, struct chunk, node);
    }
    if (!chunk) {
        return (struct slice){0};
    }
    struct slice taken = slice_new(chunk->bytes + chunk->taken, min_u64(most, chunk->len - chunk->taken));
    chunk->taken += taken.len;
    pipe->len -= taken.len;
    nudge_send(pipe->writer);
    return taken;
}

void pipe_discard(struct pipe *pipe) {
    pipe->is_discarding = true;
    free_chunks(pipe);
    nudge_send(pipe->writer);
}
