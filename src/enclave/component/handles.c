#include "enclave/component/handles.h"

#include "enclave/memory/ledger.h"

#include <stdlib.h>

static result grow(struct handle_table *table, struct err *err) {
    uint32_t capacity = table->capacity ? 2 * table->capacity : HANDLES_AT_FIRST;
    size_t bytes = (size_t)table->capacity * HANDLE_COST_BYTES;
    REQUIRE(capacity > table->capacity, err, ERR_TRAP, "the guest holds too many handles");
    TRY_CTX(account_check(table->budget->account, bytes, err), err, "not enough memory for more handles");
    struct handle *slots = realloc(table->slots, capacity * sizeof *slots);
    REQUIRE(slots, err, ERR_MEMORY, "not enough memory for more handles");
    account_force(table->budget->account, bytes);
    table->budget->charged_bytes += bytes;
    table->slots = slots;
    table->capacity = capacity;
    return OK;
}

result handles_add(struct handle_table *table, struct handle handle, uint32_t *index, struct err *err) {
    REQUIRE(table->budget->count < table->budget->count_max, err, ERR_TRAP,
            "the guest holds too many handles: the limit is %u", table->budget->count_max);
    if (table->first_free) {
        *index = table->first_free;
        table->first_free = (uint32_t)table->slots[*index].representation;
    } else {
        if (table->highest + 1 >= table->capacity) {
            TRY(grow(table, err));
        }
        *index = ++table->highest;
    }
    table->slots[*index] = handle;
    table->budget->count++;
    table->borrow_count += !handle.is_own;
    return OK;
}

result handles_get(struct handle_table *table, const struct resource *resource, uint32_t index, struct handle **out,
                   struct err *err) {
    REQUIRE(index && index <= table->highest && table->slots[index].resource, err, ERR_TRAP,
            "the guest used the unknown handle %u", index);
    *out = &table->slots[index];
    REQUIRE((*out)->resource == resource, err, ERR_TRAP, "the guest used handle %u as the wrong type of resource",
            index);
    return OK;
}

result handles_remove(struct handle_table *table, const struct resource *resource, uint32_t index, struct handle *out,
                      struct err *err) {
    struct handle *slot = NULL;
    TRY(handles_get(table, resource, index, &slot, err));
    REQUIRE(slot->lent_in <= table->calls_ended, err, ERR_TRAP, "the guest gave up handle %u while it is borrowed",
            index);
    *out = *slot;
    *slot = (struct handle){.representation = table->first_free};
    table->first_free = index;
    table->budget->count--;
    table->borrow_count -= !out->is_own;
    return OK;
}

void handles_lend(const struct handle_table *table, struct handle *handle) {
    handle->lent_in = table->calls_ended + 1;
}

void handles_end_loans(struct handle_table *table) {
    table->calls_ended++;
}

void handles_drop_host_object(const struct resource *resource, uint64_t representation, void *context) {
    if (resource->type.host && resource->type.host->drop) {
        resource->type.host->drop(context, (void *)(uintptr_t)representation);
    }
}

void handles_free(struct handle_table *table, void *context) {
    for (uint32_t index = table->highest; index; index--) {
        const struct handle *handle = &table->slots[index];
        if (handle->is_own) {
            handles_drop_host_object(handle->resource, handle->representation, context);
        }
    }
    free(TAKE(table->slots));
}
