#include "enclave/component/scope.h"

#include <stdlib.h>
#include <string.h>

struct block {
    struct block *next;
    max_align_t contents[];
};

static void *allocate(struct flattener *flattener, size_t bytes) {
    struct block *block = calloc(1, sizeof *block + bytes);
    if (!block) {
        return NULL;
    }
    block->next = flattener->blocks;
    flattener->blocks = block;
    return block->contents;
}

void flattener_end(struct flattener *flattener) {
    while (flattener->blocks) {
        struct block *block = flattener->blocks;
        flattener->blocks = block->next;
        free(block);
    }
    for (size_t i = 0; i < PLAN_TABLE_COUNT; i++) {
        buf_free(&flattener->tables[i]);
    }
}

result scope_new(struct flattener *flattener, const struct scope *outer, unsigned depth, struct scope **out,
                 struct err *err) {
    REQUIRE(depth <= COMPONENT_NESTING_MAX, err, ERR_LIMIT, "the component nests more than %d levels deep",
            COMPONENT_NESTING_MAX);
    *out = allocate(flattener, sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct scope){.flattener = flattener, .outer = outer, .depth = depth, .side = PLAN_NONE};
    return OK;
}

result symbol_new(struct flattener *flattener, struct symbol **out, struct err *err) {
    *out = allocate(flattener, sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct symbol){.index = PLAN_NONE, .destructor = PLAN_NONE, .side = PLAN_NONE};
    return OK;
}

result named_list_add(struct flattener *flattener, struct named_list *list, struct named entry, struct err *err) {
    if (list->count == list->capacity) {
        uint32_t capacity = 2 * list->capacity + 2;
        struct named *entries = allocate(flattener, capacity * sizeof *entries);
        REQUIRE_MEMORY(entries, err);
        if (list->count) {
            memcpy(entries, list->entries, list->count * sizeof *entries);
        }
        *list = (struct named_list){entries, list->count, capacity};
    }
    list->entries[list->count++] = entry;
    return OK;
}

result named_list_get(const struct named_list *list, struct slice name, struct symbol **out, struct err *err) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (slice_equal(list->entries[i].name, name)) {
            *out = list->entries[i].symbol;
            return OK;
        }
    }
    return FAIL(err, ERR_UNSUPPORTED, "nothing inside the component provides '%s'", PRINTABLE(name));
}

result scope_add(struct scope *scope, enum sort sort, struct symbol *symbol, struct err *err) {
    // Core types matter only to validation.
    if (scope->is_skipping || sort == SORT_CORE_TYPE) {
        return OK;
    }
    return named_list_add(scope->flattener, &scope->spaces[sort], (struct named){.symbol = symbol}, err);
}

result scope_add_planned(struct scope *scope, enum sort sort, uint32_t index, struct err *err) {
    struct symbol *symbol = NULL;
    TRY(symbol_new(scope->flattener, &symbol, err));
    symbol->index = index;
    return scope_add(scope, sort, symbol, err);
}

result scope_read(const struct scope *scope, struct binary *in, enum sort sort, struct symbol **out, struct err *err) {
    uint32_t index = binary_u32(in);
    *out = &scope->flattener->placeholder;
    if (!scope->is_skipping && sort != SORT_CORE_TYPE) {
        if (index < scope->spaces[sort].count) {
            *out = scope->spaces[sort].entries[index].symbol;
        } else {
            binary_fail(in);
        }
    }
    return binary_finish(in, err);
}

enum sort read_core_sort(struct binary *in) {
    uint8_t code = binary_byte(in);
    if (code <= SORT_CORE_GLOBAL) {
        return code;
    }
    if (code < 0x10 || code > 0x12) {
        binary_fail(in);
        return SORT_CORE_TYPE;
    }
    return SORT_CORE_TYPE + (code - 0x10);
}

enum sort read_sort(struct binary *in) {
    switch (binary_byte(in)) {
    case 0:
        return read_core_sort(in);
    case 1:
        return SORT_FUNCTION;
    case 3:
        return SORT_TYPE;
    case 4:
        return SORT_COMPONENT;
    case 5:
        return SORT_INSTANCE;
    default:
        binary_fail(in);
        return SORT_CORE_TYPE;
    }
}

struct slice read_extern_name(struct binary *in) {
    if (binary_byte(in) > 1) {
        binary_fail(in);
    }
    return binary_sized(in);
}

struct buf *plan_begin_entry(struct flattener *flattener, enum plan_table table, uint32_t *index) {
    *index = flattener->lengths[table]++;
    return &flattener->tables[table];
}

result core_instance_get(struct flattener *flattener, const struct symbol *instance, struct slice name, uint32_t *item,
                         struct err *err) {
    // An instance that is not in the plan is only a bundle of other instances' exports.
    if (instance->index == PLAN_NONE) {
        struct symbol *found = NULL;
        TRY(named_list_get(&instance->members, name, &found, err));
        *item = found->index;
        return OK;
    }
    struct buf *entry = plan_begin_entry(flattener, PLAN_ITEMS, item);
    buf_put_u32(entry, ITEM_EXPORT);
    buf_put_u32(entry, instance->index);
    buf_put_prefixed(entry, name);
    return buf_finish(entry, "the component's plan", err);
}

static result read_export_alias(struct scope *scope, struct binary *in, enum sort sort, struct err *err) {
    struct symbol *symbol = NULL;
    TRY(scope_read(scope, in, SORT_INSTANCE, &symbol, err));
    struct slice name = binary_sized(in);
    if (!scope->is_skipping) {
        TRY(named_list_get(&symbol->members, name, &symbol, err));
    }
    return scope_add(scope, sort, symbol, err);
}

static result read_core_export_alias(struct scope *scope, struct binary *in, enum sort sort, struct err *err) {
    struct symbol *instance = NULL;
    uint32_t item = 0;
    TRY(scope_read(scope, in, SORT_CORE_INSTANCE, &instance, err));
    TRY(core_instance_get(scope->flattener, instance, binary_sized(in), &item, err));
    return scope_add_planned(scope, sort, item, err);
}

static result read_outer_alias(struct scope *scope, struct binary *in, enum sort sort, struct err *err) {
    const struct scope *source = scope;
    for (uint32_t levels = binary_u32(in); levels && source->outer && !scope->is_skipping; levels--) {
        source = source->outer;
    }
    struct symbol *symbol = NULL;
    TRY(scope_read(source, in, sort, &symbol, err));
    return scope_add(scope, sort, symbol, err);
}

result scope_read_alias(struct scope *scope, struct binary *in, struct err *err) {
    enum sort sort = read_sort(in);
    switch (binary_byte(in)) {
    case 0:
        return read_export_alias(scope, in, sort, err);
    case 1:
        return read_core_export_alias(scope, in, sort, err);
    default:
        return read_outer_alias(scope, in, sort, err);
    }
}
