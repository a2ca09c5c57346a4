// A body on its way between a guest and the network: a queue of bytes with one writing side and one reading side.
// Nothing here waits or takes steps. Each side is nudged when the other has changed something.
#pragma once

#include "enclave/task/nudge.h"
#include "enclave/web/failure.h"

// Once a body is being sent, the writer gets no room beyond this.
#define PIPE_WINDOW_BYTES (64 * KIB)
// Until then nobody reads, so that waiting for room would never end. Writing more than this fails instead.
#define PIPE_UNSENT_MAX_BYTES (16 * MIB)

enum pipe_state {
    PIPE_OPEN,
    PIPE_FINISHED,
    PIPE_BROKEN,  // the reader still gets what was written before
};

// The sides read these fields, and set only `is_sent`, `is_discarding` and their own nudge.
struct pipe {
    enum pipe_state state;
    struct web_failure failure;  // once it is broken
    size_t len;                  // queued
    uint64_t written;
    bool is_sent;
    bool is_discarding;  // the reader wants to know only how it ends
    bool is_abandoned;   // nobody will read any more
    struct nudge *reader;
    struct nudge *writer;

    struct list chunks;
    struct charge charge;
    size_t readers;
    size_t references;
};

// The current task's account pays for it, and for its bytes.
RESULT pipe_new(struct pipe **out, struct err *err);
struct pipe *pipe_hold(struct pipe *pipe);
void pipe_drop(struct pipe *pipe);
DEFINE_FREEP(struct pipe, pipe_drop)

// Holds it for the reading side. When the last such hold is dropped, the pipe is abandoned.
struct pipe *pipe_hold_reading(struct pipe *pipe);
void pipe_drop_reading(struct pipe *pipe);

size_t pipe_room(const struct pipe *pipe);
// Copies at most TASK_STEP_BYTES, whether or not there is room. The pipe must be open.
RESULT pipe_write(struct pipe *pipe, struct slice bytes, struct err *err);
// These two do nothing unless it is open.
void pipe_finish(struct pipe *pipe);
void pipe_break(struct pipe *pipe, const struct web_failure *failure);

static inline bool pipe_has_news(const struct pipe *pipe) {
    return pipe->len || pipe->state != PIPE_OPEN;
}

// Takes up to `most` bytes, which stay valid until the next take. Empty only if nothing is queued, or `most` is 0.
struct slice pipe_take(struct pipe *pipe, size_t most);
// Drops what is queued, and all that comes later.
void pipe_discard(struct pipe *pipe);
