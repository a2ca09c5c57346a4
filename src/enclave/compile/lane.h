// The serving instance's side of compiling. Each kind of job has a lane, so that a deploy never delays a search. In a
// lane one job runs at a time, and tenants take turns.
#pragma once

#include "base/list.h"
#include "enclave/compile/progress.h"
#include "enclave/store/blob.h"

#define COMPILE_TIME_MAX_S 300
#define COMPILE_PATTERNS_TIME_MAX_S 20
#define COMPILE_QUEUE_MAX 16

// One tenant's place in one lane. Zeroed memory is ready to use.
struct compile_queue {
    struct list_node node;
    struct list jobs;
};

// Waits for its turn, then has the component in `input` compiled into a new blob, which is the caller's to delete.
// Modules that are on offer to `owner` (see offers.h) are copied instead. `progress` may be NULL.
// ERR_BUSY if the tenant already has COMPILE_QUEUE_MAX jobs waiting. Cancelling the task stops the compiler.
RESULT compile_component(struct compile_queue *queue, uint64_t owner, const struct progress_listener *progress,
                         const struct blob_ref *input, const struct digest *input_hash, struct blob_ref *artifact,
                         struct err *err);

// The same for a source of patterns, as search/pattern/build.h describes it.
RESULT compile_patterns(struct compile_queue *queue, const struct blob_ref *source, const struct digest *source_hash,
                        struct blob_ref *image, struct err *err);

// How many jobs have been sent, for components and for patterns.
uint64_t compile_count(void);
uint64_t compile_patterns_count(void);
// How many core modules their outcomes have had copied, and not compiled.
uint64_t compile_reused_count(void);
