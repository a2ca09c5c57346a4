#include "enclave/component/flatten.h"

#include "enclave/component/declarations.h"
#include "enclave/engine/engine.h"

enum section {
    SECTION_CUSTOM,
    SECTION_MODULE,
    SECTION_CORE_INSTANCE,
    SECTION_CORE_TYPE,
    SECTION_COMPONENT,
    SECTION_INSTANCE,
    SECTION_ALIAS,
    SECTION_TYPE,
    SECTION_CANON,
    SECTION_START,
    SECTION_IMPORT,
    SECTION_EXPORT,
    SECTION_COUNT,
};

static result instantiate(struct flattener *flattener, const struct symbol *component,
                          const struct named_list *arguments, unsigned depth, struct named_list *exports,
                          struct err *err);

// A vector of names, each with a sort and an index.
static result read_named_list(struct scope *scope, struct binary *in, struct slice (*read_name)(struct binary *),
                              enum sort (*read_any_sort)(struct binary *), struct named_list *out, struct err *err) {
    for (uint32_t left = binary_count(in); left; left--) {
        struct named entry = {.name = read_name(in)};
        entry.sort = read_any_sort(in);
        TRY(scope_read(scope, in, entry.sort, &entry.symbol, err));
        TRY(named_list_add(scope->flattener, out, entry, err));
    }
    return OK;
}

// A module is compiled once however often it is instantiated, and not at all if it never is.
static result plan_add_module(struct flattened *out, struct slice code, uint32_t *index, struct err *err) {
    for (*index = 0; *index < out->module_count; ++*index) {
        if (out->modules[*index].data == code.data) {
            return OK;
        }
    }
    REQUIRE(out->module_count < COMPONENT_MODULES_MAX, err, ERR_LIMIT, "the component has more than %d core modules",
            COMPONENT_MODULES_MAX);
    out->modules[out->module_count++] = code;
    return OK;
}

// `last` is the item for the last import if that is not among the arguments, or else PLAN_NONE.
static result plan_add_links(struct flattener *flattener, struct binary imports, const struct named_list *arguments,
                             uint32_t last, struct buf *entry, struct err *err) {
    uint32_t count = binary_count(&imports);
    buf_put_u32(entry, count);
    flattener->link_count += count;
    for (; count > (last != PLAN_NONE); count--) {
        struct symbol *source = NULL;
        uint32_t item = 0;
        TRY(named_list_get(arguments, binary_sized(&imports), &source, err));
        TRY(core_instance_get(flattener, source, binary_sized(&imports), &item, err));
        binary_skip_core_import_type(&imports);
        buf_put_u32(entry, item);
    }
    if (count) {
        buf_put_u32(entry, last);
    }
    return binary_finish(&imports, err);
}

static result plan_add_core_instance(struct scope *scope, struct slice code, const struct named_list *arguments,
                                     uint32_t last_link, uint32_t *index, struct err *err) {
    uint32_t module = 0;
    struct module_summary summary;
    TRY(plan_add_module(scope->flattener->out, code, &module, err));
    TRY(binary_summarize_module(code, &summary, err));
    struct buf *entry = plan_begin_entry(scope->flattener, PLAN_CORE_INSTANCES, index);
    REQUIRE(*index < COMPONENT_CORE_INSTANCES_MAX, err, ERR_LIMIT, "the component makes more than %d core instances",
            COMPONENT_CORE_INSTANCES_MAX);
    buf_put_u32(entry, module);
    buf_put_u32(entry, scope->side);
    buf_put_u64(entry, summary.memory_bytes);
    buf_put_u64(entry, summary.table_elements);
    buf_put_u64(entry, summary.record_bytes);
    return plan_add_links(scope->flattener, summary.imports, arguments, last_link, entry, err);
}

static result split_once(struct flattened *out, struct slice code, const struct snapshot **parts, struct err *err) {
    for (size_t i = 0; i < out->split_count; i++) {
        if (out->splits[i].module == code.data) {
            *parts = &out->splits[i].parts;
            return OK;
        }
    }
    REQUIRE(out->split_count < COMPONENT_MODULES_MAX, err, ERR_LIMIT, "the component has more than %d core modules",
            COMPONENT_MODULES_MAX);
    struct split *split = &out->splits[out->split_count++];
    split->module = code.data;
    *parts = &split->parts;
    return snapshot_split(code, &split->parts, err);
}

static result instantiate_module(struct scope *scope, struct slice code, const struct named_list *arguments,
                                 uint32_t *index, struct err *err) {
    const struct snapshot *parts = NULL;
    TRY(split_once(scope->flattener->out, code, &parts, err));
    if (!parts->code.len) {
        return plan_add_core_instance(scope, code, arguments, PLAN_NONE, index, err);
    }
    struct symbol holder = {0};
    uint32_t memory = 0;
    TRY(plan_add_core_instance(scope, buf_slice(&parts->memory), arguments, PLAN_NONE, &holder.index, err));
    TRY(core_instance_get(scope->flattener, &holder, SLICE(SNAPSHOT_MEMORY_NAME), &memory, err));
    return plan_add_core_instance(scope, buf_slice(&parts->code), arguments, memory, index, err);
}

static result read_core_instance(struct scope *scope, struct binary *in, struct err *err) {
    struct symbol *instance = NULL;
    TRY(symbol_new(scope->flattener, &instance, err));
    if (binary_byte(in)) {
        TRY(read_named_list(scope, in, binary_sized, read_core_sort, &instance->members, err));
    } else {
        struct symbol *module = NULL;
        struct named_list arguments = {0};
        TRY(scope_read(scope, in, SORT_MODULE, &module, err));
        TRY(read_named_list(scope, in, binary_sized, read_core_sort, &arguments, err));
        TRY(instantiate_module(scope, module->code, &arguments, &instance->index, err));
    }
    return scope_add(scope, SORT_CORE_INSTANCE, instance, err);
}

static result read_instance(struct scope *scope, struct binary *in, struct err *err) {
    struct symbol *instance = NULL;
    TRY(symbol_new(scope->flattener, &instance, err));
    if (binary_byte(in)) {
        TRY(read_named_list(scope, in, read_extern_name, read_sort, &instance->members, err));
    } else {
        struct symbol *component = NULL;
        struct named_list arguments = {0};
        TRY(scope_read(scope, in, SORT_COMPONENT, &component, err));
        TRY(read_named_list(scope, in, binary_sized, read_sort, &arguments, err));
        TRY(instantiate(scope->flattener, component, &arguments, scope->depth + 1, &instance->members, err));
    }
    return scope_add(scope, SORT_INSTANCE, instance, err);
}

static result read_core_type(struct scope *scope, struct binary *in, struct err *err) {
    (void)scope;
    binary_skip_core_type(in);
    return binary_finish(in, err);
}

static result read_index(const struct scope *scope, struct binary *in, enum sort sort, uint32_t *index,
                         struct err *err) {
    struct symbol *symbol = NULL;
    TRY(scope_read(scope, in, sort, &symbol, err));
    *index = symbol->index;
    return OK;
}

static result read_options(const struct scope *scope, struct binary *in, struct canon_options *out, struct err *err) {
    *out = (struct canon_options){scope->side, ENCODING_UTF8, PLAN_NONE, PLAN_NONE, PLAN_NONE};
    for (uint32_t left = binary_count(in); left; left--) {
        uint8_t code = binary_byte(in);
        if (code < ENCODING_COUNT) {
            out->encoding = code;
        } else if (code == 3) {
            TRY(read_index(scope, in, SORT_CORE_MEMORY, &out->memory, err));
        } else if (code == 4 || code == 5) {
            TRY(read_index(scope, in, SORT_CORE_FUNCTION, code == 4 ? &out->realloc : &out->post_return, err));
        } else {
            binary_fail(in);
        }
    }
    return OK;
}

static void put_options(struct buf *entry, struct canon_options options) {
    buf_put_u32(entry, options.side);
    buf_put_u32(entry, options.encoding);
    buf_put_u32(entry, options.memory);
    buf_put_u32(entry, options.realloc);
    buf_put_u32(entry, options.post_return);
}

static result read_lift(struct scope *scope, struct binary *in, struct err *err) {
    uint32_t item = 0;
    struct canon_options options;
    struct symbol *type = NULL;
    struct symbol *function = NULL;
    binary_byte(in);
    TRY(read_index(scope, in, SORT_CORE_FUNCTION, &item, err));
    TRY(read_options(scope, in, &options, err));
    TRY(scope_read(scope, in, SORT_TYPE, &type, err));
    TRY(symbol_new(scope->flattener, &function, err));
    TRY(plan_begin_function(scope->flattener, type, item, &function->index, err));
    put_options(&scope->flattener->tables[PLAN_FUNCTIONS], options);
    function->side = scope->side;
    return scope_add(scope, SORT_FUNCTION, function, err);
}

static result read_canon(struct scope *scope, struct binary *in, struct err *err) {
    // Apart from lifting, which makes no item, the binary's codes are those of enum item_kind.
    enum item_kind kind = binary_byte(in);
    if (!kind) {
        return read_lift(scope, in, err);
    }
    uint32_t item = 0;
    uint32_t target = 0;
    struct buf *entry = plan_begin_entry(scope->flattener, PLAN_ITEMS, &item);
    buf_put_u32(entry, kind);
    if (kind == ITEM_LOWERED) {
        struct canon_options options;
        binary_byte(in);
        TRY(read_index(scope, in, SORT_FUNCTION, &target, err));
        TRY(read_options(scope, in, &options, err));
        buf_put_u32(entry, target);
        put_options(entry, options);
    } else if (kind < ITEM_KIND_COUNT) {
        TRY(read_index(scope, in, SORT_TYPE, &target, err));
        buf_put_u32(entry, target);
        buf_put_u32(entry, scope->side);
    } else {
        binary_fail(in);
    }
    return scope_add_planned(scope, SORT_CORE_FUNCTION, item, err);
}

// An instance type may list only some of an instance's exports. The others must not become callable from outside.
static result narrow(struct flattener *flattener, struct description description, struct symbol **symbol,
                     struct err *err) {
    if (description.sort != SORT_INSTANCE || description.type->members.count == (*symbol)->members.count) {
        return OK;
    }
    const struct symbol *whole = *symbol;
    TRY(symbol_new(flattener, symbol, err));
    for (uint32_t i = 0; i < description.type->members.count; i++) {
        struct named entry = description.type->members.entries[i];
        TRY(named_list_get(&whole->members, entry.name, &entry.symbol, err));
        TRY(named_list_add(flattener, &(*symbol)->members, entry, err));
    }
    return OK;
}

static result read_import(struct scope *scope, struct binary *in, struct err *err) {
    struct slice name = read_extern_name(in);
    struct description description;
    struct symbol *symbol = NULL;
    TRY(read_description(scope, in, &description, err));
    if (scope->arguments) {
        TRY(named_list_get(scope->arguments, name, &symbol, err));
        TRY(narrow(scope->flattener, description, &symbol, err));
    } else {
        TRY(declare_host_import(scope, SLICE(""), name, description, &symbol, err));
    }
    return scope_add(scope, description.sort, symbol, err);
}

static result read_export(struct scope *scope, struct binary *in, struct err *err) {
    struct named export = {.name = read_extern_name(in)};
    export.sort = read_sort(in);
    TRY(scope_read(scope, in, export.sort, &export.symbol, err));
    if (binary_byte(in)) {
        struct description description;
        TRY(read_description(scope, in, &description, err));
        TRY(narrow(scope->flattener, description, &export.symbol, err));
    }
    if (export.symbol->is_resource && !export.symbol->name.len) {
        export.symbol->name = export.name;
    }
    TRY(named_list_add(scope->flattener, &scope->exports, export, err));
    return scope_add(scope, export.sort, export.symbol, err);
}

static result define_code(struct scope *scope, enum sort sort, struct slice code, struct err *err) {
    struct symbol *symbol = NULL;
    TRY(symbol_new(scope->flattener, &symbol, err));
    symbol->code = code;
    symbol->scope = scope;
    return scope_add(scope, sort, symbol, err);
}

static result read_section(struct scope *scope, enum section id, struct binary in, struct err *err) {
    static result (*const read_entry[SECTION_COUNT])(struct scope *, struct binary *, struct err *) = {
        [SECTION_CORE_INSTANCE] = read_core_instance,
        [SECTION_CORE_TYPE] = read_core_type,
        [SECTION_INSTANCE] = read_instance,
        [SECTION_ALIAS] = scope_read_alias,
        [SECTION_TYPE] = declare_type,
        [SECTION_CANON] = read_canon,
        [SECTION_IMPORT] = read_import,
        [SECTION_EXPORT] = read_export,
    };
    if (id == SECTION_CUSTOM) {
        return OK;
    }
    if (id == SECTION_MODULE || id == SECTION_COMPONENT) {
        return define_code(scope, id == SECTION_MODULE ? SORT_MODULE : SORT_COMPONENT, in.rest, err);
    }
    REQUIRE(id < SECTION_COUNT && read_entry[id], err, ERR_UNSUPPORTED, "sections of kind %u are not supported", id);
    for (uint32_t left = binary_count(&in); left && !in.has_failed; left--) {
        TRY(read_entry[id](scope, &in, err));
    }
    if (in.rest.len) {
        binary_fail(&in);
    }
    return binary_finish(&in, err);
}

static result instantiate(struct flattener *flattener, const struct symbol *component,
                          const struct named_list *arguments, unsigned depth, struct named_list *exports,
                          struct err *err) {
    REQUIRE(flattener->side_count < COMPONENT_INSTANCES_MAX, err, ERR_LIMIT,
            "the component makes more than %d component instances", COMPONENT_INSTANCES_MAX);
    struct scope *scope = NULL;
    TRY(scope_new(flattener, component->scope, depth, &scope, err));
    scope->side = flattener->side_count++;
    scope->arguments = arguments;
    struct binary sections = binary_sections(component->code);
    while (sections.rest.len) {
        enum section id = binary_byte(&sections);
        TRY(read_section(scope, id, (struct binary){binary_sized(&sections)}, err));
    }
    *exports = scope->exports;
    return binary_finish(&sections, err);
}

// Callers reach the functions at the top and in interfaces, except those that only pass on an import.
static result plan_add_exports(struct flattener *flattener, struct slice interface, const struct named_list *exports,
                               struct err *err) {
    for (uint32_t i = 0; i < exports->count; i++) {
        const struct named *export = &exports->entries[i];
        if (export->sort == SORT_INSTANCE && !interface.len) {
            TRY(plan_add_exports(flattener, export->name, &export->symbol->members, err));
        } else if (export->sort == SORT_FUNCTION && export->symbol->side != PLAN_NONE) {
            uint32_t index = 0;
            struct buf *entry = plan_begin_entry(flattener, PLAN_EXPORTS, &index);
            REQUIRE(index < COMPONENT_EXPORTS_MAX, err, ERR_LIMIT, "the component exports more than %d functions",
                    COMPONENT_EXPORTS_MAX);
            buf_put_prefixed(entry, interface);
            buf_put_prefixed(entry, export->name);
            buf_put_u32(entry, export->symbol->index);
        }
    }
    return OK;
}

static void plan_add_resources(struct flattener *flattener) {
    for (uint32_t i = 0; i < flattener->resources.count; i++) {
        const struct symbol *resource = flattener->resources.entries[i].symbol;
        struct buf *entry = plan_begin_entry(flattener, PLAN_RESOURCES, &(uint32_t){0});
        buf_put_u32(entry, resource->side);
        buf_put_prefixed(entry, resource->interface);
        buf_put_prefixed(entry, resource->name);
        buf_put_u32(entry, resource->destructor);
    }
}

static result plan_finish(const struct flattener *flattener, struct buf *plan, struct err *err) {
    buf_put_u32(plan, (uint32_t)flattener->out->module_count);
    buf_put_u32(plan, flattener->side_count);
    buf_put_u32(plan, flattener->member_count);
    buf_put_u32(plan, flattener->link_count);
    for (size_t i = 0; i < PLAN_TABLE_COUNT; i++) {
        buf_put_u32(plan, flattener->lengths[i]);
    }
    for (size_t i = 0; i < PLAN_TABLE_COUNT; i++) {
        TRY(buf_finish(&flattener->tables[i], "the component's plan", err));
        buf_put(plan, buf_slice(&flattener->tables[i]));
    }
    return buf_finish(plan, "the component's plan", err);
}

static bool starts_with(struct slice bytes, struct slice prefix) {
    return slice_equal(slice_take_up_to(&bytes, prefix.len), prefix);
}

// Names the files that people upload by mistake.
static result check_is_component(struct slice wasm, struct err *err) {
    REQUIRE(wasm.len, err, ERR_MALFORMED, "the file is empty");
    REQUIRE(
        !starts_with(wasm, SLICE("\177ELF")), err, ERR_UNSUPPORTED,
        "the file is native code, such as a .cwasm, which cannot be trusted: deploy the .wasm that it was made from");
    REQUIRE(!starts_with(wasm, SLICE("\0asm\1\0\0\0")), err, ERR_UNSUPPORTED,
            "the file is a core module, not a component: build it for wasm32-wasip2, or wrap it with "
            "`wasm-tools component new`");
    struct slice text = wasm;
    slice_skip_prefix(&text, "\xEF\xBB\xBF");
    text = slice_trim(text);
    REQUIRE(!starts_with(text, SLICE("(")) && !starts_with(text, SLICE(";;")), err, ERR_MALFORMED,
            "the file is not WebAssembly in its binary format: if it is the text format, run `wasm-tools parse` on it");
    REQUIRE(starts_with(wasm, SLICE("\0asm")), err, ERR_MALFORMED, "the file is not WebAssembly");
    return OK;
}

result component_flatten(struct slice wasm, struct flattened *out, struct err *err) {
    TRY(check_is_component(wasm, err));
    TRY(engine_validate(wasm, err));
    DEFER(flattener_end) struct flattener flattener = {.out = out};
    for (size_t i = 0; i < PLAN_TABLE_COUNT; i++) {
        flattener.tables[i] = buf_with_limit(COMPONENT_PLAN_MAX_BYTES);
    }
    struct named_list exports = {0};
    TRY(instantiate(&flattener, &(struct symbol){.code = wasm}, NULL, 0, &exports, err));
    TRY(plan_add_exports(&flattener, SLICE(""), &exports, err));
    plan_add_resources(&flattener);
    out->plan = buf_with_limit(COMPONENT_PLAN_MAX_BYTES);
    return plan_finish(&flattener, &out->plan, err);
}

void flattened_free(struct flattened *flattened) {
    buf_free(&flattened->plan);
    for (size_t i = 0; i < flattened->split_count; i++) {
        snapshot_free(&flattened->splits[i].parts);
    }
}
