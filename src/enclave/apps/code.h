// An app's compiled code. It is in memory while calls use it, and afterwards for as long as nobody needs the room.
// Its pages are the runtime's; a tenant is charged for them while they are in use.
#pragma once

#include "enclave/compile/artifact.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"

// Set `artifact` and leave the rest zero.
struct code {
    struct artifact artifact;
    struct component *component;  // NULL while it is not loaded
    size_t users;
    struct charge charge;
    struct list_node idle;
    struct waitq loaded;
    bool is_loading;
};

// Idle code, for arena_add_cache. The first leaves what was used last, up to a sixteenth of the budget.
extern struct arena_cache code_cold_cache;
extern struct arena_cache code_warm_cache;

// What its first user is charged.
size_t code_cost_bytes(const struct code *code);
// Keeps the code from being evicted, until code_unpin. False if the account refuses. It never waits.
MUST_USE bool code_pin(struct code *code, struct account *account);
void code_unpin(struct code *code);
// Makes sure that pinned code is loaded. It waits for the host and takes steps.
RESULT code_load(struct code *code, struct err *err);
// It must have no users.
void code_unload(struct code *code);

struct code_counts {
    uint64_t loads;
    uint64_t evictions;
};
struct code_counts code_counts(void);
