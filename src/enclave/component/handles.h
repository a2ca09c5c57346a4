// A side's table of handles to resources. A side is never entered twice, so it has at most one call coming in, which
// all its borrows belong to, and one going out, which all its loans belong to.
#pragma once

#include "enclave/component/plan.h"

// What a table is charged for each slot, which covers a small object of the host's behind it.
#define HANDLE_COST_BYTES 96
// Slots that each side gets at first. They are part of what admission reserves.
#define HANDLES_AT_FIRST 16

struct handle {
    const struct resource *resource;  // NULL in a free slot
    uint64_t representation;          // the guest's number or the host's pointer; in a free slot, the next free one
    uint64_t lent_in;                 // the outgoing call that last borrowed it
    bool is_own;
};

// What an instance's tables share.
struct handle_budget {
    struct account *account;
    uint32_t count;
    uint32_t count_max;
    size_t charged_bytes;
};

// Zeroed memory, with `budget` set, is an empty table. Index 0 is never valid.
struct handle_table {
    struct handle_budget *budget;
    struct handle *slots;
    uint32_t capacity;
    uint32_t highest;
    uint32_t first_free;
    uint32_t borrow_count;
    uint64_t calls_ended;
};

RESULT handles_add(struct handle_table *table, struct handle handle, uint32_t *index, struct err *err);
// The pointer is good until the table changes.
RESULT handles_get(struct handle_table *table, const struct resource *resource, uint32_t index, struct handle **out,
                   struct err *err);
RESULT handles_remove(struct handle_table *table, const struct resource *resource, uint32_t index, struct handle *out,
                      struct err *err);

// Keeps a handle from being removed until handles_end_loans.
void handles_lend(const struct handle_table *table, struct handle *handle);
void handles_end_loans(struct handle_table *table);

// Frees an object of the host's. It does nothing for a guest's resource.
void handles_drop_host_object(const struct resource *resource, uint64_t representation, void *context);
// Drops the host's objects that the table still owns, and frees it.
void handles_free(struct handle_table *table, void *context);
