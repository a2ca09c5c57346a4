#include "enclave/component/plan.h"

#include "enclave/component/flatten.h"
#include "enclave/component/layout.h"
#include "enclave/memory/arena.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#define ENTRY_COST_NS 50
#define BYTE_COST_NS 3

// A plan is authenticated before it gets here. Its indices are checked all the same, so that a bug in the flattener
// shows as an error. The first failure sticks, and every read after it gives zero.
struct parser {
    struct slice in;
    bool has_failed;
    struct component *component;
    struct member *members;
    uint32_t members_left;
    uint32_t *links;
    uint32_t links_left;
};

static void expect(struct parser *parser, bool condition) {
    if (!condition) {
        parser->has_failed = true;
        parser->in = SLICE("");
    }
}

static uint32_t take_u32(struct parser *parser) {
    uint32_t value = 0;
    expect(parser, slice_take_u32(&parser->in, &value));
    return value;
}

static uint32_t take_below(struct parser *parser, size_t bound) {
    uint32_t value = take_u32(parser);
    expect(parser, value < bound);
    return parser->has_failed ? 0 : value;
}

static uint32_t take_optional(struct parser *parser, uint32_t bound) {
    uint32_t value = take_u32(parser);
    expect(parser, value < bound || value == PLAN_NONE);
    return parser->has_failed ? PLAN_NONE : value;
}

// Bounded, so that sums over all core instances cannot overflow.
static size_t take_size(struct parser *parser) {
    uint64_t value = 0;
    expect(parser, slice_take_u64(&parser->in, &value) && value < (uint64_t)1 << 48);
    return parser->has_failed ? 0 : value;
}

static struct slice take_name(struct parser *parser) {
    struct slice name = {0};
    expect(parser, slice_take_prefixed(&parser->in, &name));
    return name;
}

static uint32_t take_optional_item(struct parser *parser) {
    return take_optional(parser, parser->component->lengths[PLAN_ITEMS]);
}

static const struct type *take_optional_type(struct parser *parser, uint32_t bound) {
    uint32_t index = take_optional(parser, bound);
    return index == PLAN_NONE ? NULL : &parser->component->types[index];
}

static struct canon_options take_options(struct parser *parser) {
    struct canon_options options;
    options.side = take_below(parser, parser->component->side_count);
    options.encoding = take_below(parser, ENCODING_COUNT);
    options.memory = take_optional_item(parser);
    options.realloc = take_optional_item(parser);
    options.post_return = take_optional_item(parser);
    return options;
}

static void parse_resource(struct parser *parser, uint32_t index) {
    struct resource *resource = &parser->component->resources[index];
    resource->side = take_optional(parser, parser->component->side_count);
    resource->interface = take_name(parser);
    resource->type.name = take_name(parser);
    resource->destructor = take_optional_item(parser);
}

static void parse_type(struct parser *parser, uint32_t index) {
    struct component *component = parser->component;
    struct type *type = &component->types[index];
    type->kind = take_below(parser, TYPE_KIND_COUNT);
    uint32_t resource = take_optional(parser, component->lengths[PLAN_RESOURCES]);
    type->resource = resource == PLAN_NONE ? NULL : &component->resources[resource].type;
    type->member_count = take_below(parser, (size_t)parser->members_left + 1);
    struct member *members = parser->members;
    parser->members += type->member_count;
    parser->members_left -= type->member_count;
    for (uint32_t i = 0; i < type->member_count; i++) {
        members[i].name = take_name(parser);
        members[i].type = take_optional_type(parser, index);
    }
    expect(parser, type_lay_out(type, members));
}

static void parse_function(struct parser *parser, uint32_t index) {
    struct function *function = &parser->component->functions[index];
    function->type.parameters = take_optional_type(parser, parser->component->lengths[PLAN_TYPES]);
    function->type.result = take_optional_type(parser, parser->component->lengths[PLAN_TYPES]);
    function->item = take_optional_item(parser);
    expect(parser, function->type.parameters && function->type.parameters->kind == TYPE_RECORD);
    if (function->item == PLAN_NONE) {
        function->interface = take_name(parser);
        function->name = take_name(parser);
    } else if (!parser->has_failed) {
        function->options = take_options(parser);
        function->signature = signature_of_lifted(&function->type);
    }
}

static void parse_item(struct parser *parser, uint32_t index) {
    struct component *component = parser->component;
    struct item *item = &component->items[index];
    item->kind = take_below(parser, ITEM_KIND_COUNT);
    if (item->kind == ITEM_EXPORT) {
        item->core_instance = take_below(parser, component->lengths[PLAN_CORE_INSTANCES]);
        item->name = take_name(parser);
    } else if (item->kind == ITEM_LOWERED) {
        item->function = &component->functions[take_below(parser, component->lengths[PLAN_FUNCTIONS])];
        item->options = take_options(parser);
    } else {
        item->resource = &component->resources[take_below(parser, component->lengths[PLAN_RESOURCES])];
        item->options.side = take_below(parser, component->side_count);
    }
}

static void parse_core_instance(struct parser *parser, uint32_t index) {
    struct component *component = parser->component;
    struct core_instance *instance = &component->core_instances[index];
    instance->module = take_below(parser, component->module_count);
    instance->side = take_below(parser, component->side_count);
    size_t memory_bytes = take_size(parser);
    size_t table_elements = take_size(parser);
    size_t record_bytes = take_size(parser);
    instance->size = (struct instance_size){memory_bytes, table_elements * TABLE_ELEMENT_BYTES + record_bytes};
    component->memory_bytes += memory_bytes;
    component->table_elements += table_elements;
    component->record_bytes += record_bytes;

    instance->link_count = take_below(parser, (size_t)parser->links_left + 1);
    instance->links = parser->links;
    for (uint32_t i = 0; i < instance->link_count; i++) {
        *parser->links++ = take_below(parser, component->lengths[PLAN_ITEMS]);
    }
    parser->links_left -= instance->link_count;
    component->most_links = (uint32_t)max_u64(component->most_links, instance->link_count);
}

static void parse_export(struct parser *parser, uint32_t index) {
    struct component *component = parser->component;
    struct component_export *export = &component->exports[index];
    export->interface = take_name(parser);
    export->name = take_name(parser);
    export->function = take_below(parser, component->lengths[PLAN_FUNCTIONS]);
    if (!parser->has_failed) {
        export->type = component->functions[export->function].type;
        expect(parser, component->functions[export->function].item != PLAN_NONE);
    }
}

static void parse_header(struct parser *parser, struct component *header) {
    header->module_count = take_below(parser, COMPONENT_MODULES_MAX + 1);
    header->side_count = take_below(parser, COMPONENT_INSTANCES_MAX + 1);
    // Every entry takes at least four bytes.
    size_t bound = parser->in.len / 4 + 1;
    parser->members_left = take_below(parser, bound);
    parser->links_left = take_below(parser, bound);
    for (size_t i = 0; i < PLAN_TABLE_COUNT; i++) {
        header->lengths[i] = take_below(parser, bound);
    }
    expect(parser, header->lengths[PLAN_CORE_INSTANCES] <= COMPONENT_CORE_INSTANCES_MAX);
}

// Puts the arrays one after another from `start`, and returns their end. From 0, that is their size.
static uintptr_t place_arrays(struct parser *parser, struct component *component, uintptr_t start) {
    const uint32_t *lengths = component->lengths;
    uintptr_t next = start + sizeof *component;
#define PLACE(array, count) ((array) = (void *)next, next += (count) * sizeof *(array))
    PLACE(component->resources, lengths[PLAN_RESOURCES]);
    PLACE(component->types, lengths[PLAN_TYPES]);
    PLACE(component->functions, lengths[PLAN_FUNCTIONS]);
    PLACE(component->items, lengths[PLAN_ITEMS]);
    PLACE(component->core_instances, lengths[PLAN_CORE_INSTANCES]);
    PLACE(component->exports, lengths[PLAN_EXPORTS]);
    PLACE(component->modules, component->module_count);
    PLACE(parser->members, parser->members_left);
    PLACE(parser->links, parser->links_left);
#undef PLACE
    return next;
}

static result check_intact(const struct parser *parser, struct err *err) {
    REQUIRE(!parser->has_failed, err, ERR_MALFORMED, "the component's plan is damaged");
    return OK;
}

result plan_parse(struct slice plan, struct account *account, struct component **out, struct err *err) {
    static void (*const parse_entry[PLAN_TABLE_COUNT])(struct parser *, uint32_t) = {
        [PLAN_RESOURCES] = parse_resource,           [PLAN_TYPES] = parse_type,
        [PLAN_FUNCTIONS] = parse_function,           [PLAN_ITEMS] = parse_item,
        [PLAN_CORE_INSTANCES] = parse_core_instance, [PLAN_EXPORTS] = parse_export,
    };
    struct parser parser = {.in = plan};
    struct component header = {0};
    parse_header(&parser, &header);
    TRY(check_intact(&parser, err));

    void *run = NULL;
    TRY(arena_alloc(account, place_arrays(&parser, &header, 0) + parser.in.len, &run, err));
    *out = parser.component = run;
    *parser.component = header;
    // Names point into this copy of the plan.
    void *copy = (void *)place_arrays(&parser, parser.component, (uintptr_t)run);
    TRY(sliced_copy(copy, parser.in, err));
    parser.in = slice_new(copy, parser.in.len);

    for (size_t table = 0; table < PLAN_TABLE_COUNT; table++) {
        for (uint32_t i = 0; i < header.lengths[table]; i++) {
            size_t before = parser.in.len;
            parse_entry[table](&parser, i);
            TRY(check_intact(&parser, err));
            TRY(task_step(ENTRY_COST_NS + (before - parser.in.len) * BYTE_COST_NS, err));
        }
    }
    expect(&parser, !parser.in.len);
    return check_intact(&parser, err);
}
