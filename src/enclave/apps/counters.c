#include "enclave/apps/counters.h"

#include "enclave/component/component.h"
#include "enclave/memory/ledger.h"

#include <stdlib.h>
#include <string.h>

static void count(struct call_counters *counters, uint64_t fuel, bool has_failed) {
    counters->fuel_min = counters->calls ? min_u64(counters->fuel_min, fuel) : fuel;
    counters->fuel_max = max_u64(counters->fuel_max, fuel);
    counters->fuel += fuel;
    counters->calls++;
    counters->errors += has_failed;
}

static size_t entry_bytes(struct slice name) {
    return sizeof(struct function_counters) + name.len + 1;
}

// NULL if there is no room for it.
static struct function_counters *entry_for(struct app_counters *counters, struct account *payer, struct slice name) {
    struct function_counters *entry =
        TREE_ENTRY_OF(tree_find_name(&counters->functions, name), struct function_counters, by_name);
    if (entry || counters->functions.count == COUNTERS_FUNCTIONS_MAX) {
        return entry;
    }
    entry = calloc(1, entry_bytes(name));
    if (entry) {
        account_force(payer, entry_bytes(name));
        entry->by_name.name = slice_new(memcpy(entry->name, name.data, name.len), name.len);
        tree_insert(&counters->functions, &entry->by_name);
    }
    return entry;
}

void counters_add(struct app_counters *counters, struct account *payer, const struct component_export *function,
                  uint64_t fuel, bool has_failed) {
    count(&counters->total, fuel, has_failed);
    size_t start = function->interface.len ? function->interface.len + 1 : 0;
    char name[COUNTERS_NAME_MAX_BYTES];
    if (start + function->name.len > sizeof name) {
        return;
    }
    if (start) {
        memcpy(name, function->interface.data, function->interface.len);
        name[start - 1] = '/';
    }
    memcpy(name + start, function->name.data, function->name.len);
    struct function_counters *entry = entry_for(counters, payer, slice_new(name, start + function->name.len));
    if (entry) {
        count(&entry->counted, fuel, has_failed);
    }
}

void counters_free(struct app_counters *counters, struct account *payer) {
    for (struct tree_node *node; (node = tree_first(&counters->functions));) {
        tree_remove(&counters->functions, node);
        account_refund(payer, entry_bytes(node->name));
        free(CONTAINER_OF(node, struct function_counters, by_name));
    }
}

const struct function_counters *counters_after(const struct app_counters *counters, struct slice name) {
    return TREE_ENTRY_OF(tree_after_name(&counters->functions, name), struct function_counters, by_name);
}
