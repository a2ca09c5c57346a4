// Finds where matches end in a text that comes in blocks. It knows nothing of lines or encodings.
#pragma once

#include "enclave/search/bytes.h"
#include "enclave/task/task.h"

struct matcher;
struct search_program;

struct matcher_kind {
    void (*restart)(struct matcher *matcher);
    // Makes `block` the current one. It is not empty, and no longer than `block_bytes`. It may take steps.
    result (*enter)(struct matcher *matcher, struct slice block, struct err *err);
    // The last byte of the first match at or after `from`, or NOT_FOUND. In a block, `from` never goes back.
    size_t (*next)(struct matcher *matcher, size_t from);
    // Before the block's memory goes.
    void (*leave)(struct matcher *matcher);
    void (*free)(struct matcher *matcher);
};

struct matcher {
    const struct matcher_kind *kind;
    size_t block_bytes;
    uint64_t cost_ns;  // of the work done since the last step
};

// A task_step for the matcher's work and `cost_ns` more.
static inline RESULT matcher_step(struct matcher *matcher, uint64_t cost_ns, struct err *err) {
    cost_ns += matcher->cost_ns;
    matcher->cost_ns = 0;
    return task_step(cost_ns, err);
}

// Its matches never overlap. `needle` must outlive it.
RESULT literal_matcher_new(struct slice needle, struct matcher **out, struct err *err);

// Compiled patterns, as pattern/build.h describes them.
struct automaton {
    struct hs_database *database;  // NULL if nothing can match
    uint32_t cost_ns_per_kib;
    bool needs_marks;
};

// The database must outlive it.
RESULT automaton_matcher_new(const struct automaton *automaton, struct matcher **out, struct err *err);

// NULL, without failing, for a program that can match nothing.
RESULT search_program_new_matcher(const struct search_program *program, struct matcher **out, struct err *err);
