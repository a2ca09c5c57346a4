#include "enclave/json/lift.h"

#include "base/tree.h"
#include "base/utf8.h"
#include "enclave/json/names.h"
#include "enclave/json/number.h"
#include "enclave/json/writer.h"
#include "enclave/task/task.h"
#include "wire/json_write.h"

#include <stdlib.h>

#define VALUE_COST_NS 40

struct lifter {
    struct json_writer writer;
    struct buf spare;    // for strings that the guest does not keep as UTF-8
    struct tree orders;  // of struct field_order, by the type's address
};

// A record's fields by name, sorted once however many of that record a result holds.
struct field_order {
    struct tree_node node;
    const struct member *fields[];
};

static RESULT lift_value(struct lifter *lifter, struct value value, struct err *err);

static void lifter_free(struct lifter *lifter) {
    buf_free(&lifter->spare);
    for (struct tree_node *node = tree_first(&lifter->orders); node; node = tree_first(&lifter->orders)) {
        tree_remove(&lifter->orders, node);
        free(TREE_ENTRY_OF(node, struct field_order, node));
    }
}

static int compare_fields(const void *a, const void *b) {
    return slice_compare((*(const struct member *const *)a)->name, (*(const struct member *const *)b)->name);
}

static RESULT order_fields(struct lifter *lifter, const struct type *type, const struct field_order **out,
                           struct err *err) {
    *out = TREE_ENTRY_OF(tree_find(&lifter->orders, (uintptr_t)type), struct field_order, node);
    if (*out) {
        return OK;
    }
    TRY(json_require_few_fields(type, err));
    const size_t field_size = sizeof(const struct member *);
    struct field_order *order = calloc(1, sizeof *order + type->member_count * field_size);
    REQUIRE_MEMORY(order, err);
    for (uint32_t i = 0; i < type->member_count; i++) {
        order->fields[i] = &type->members[i];
    }
    qsort((void *)order->fields, type->member_count, field_size, compare_fields);
    order->node.key = (uintptr_t)type;
    tree_insert(&lifter->orders, &order->node);
    *out = order;
    return json_writer_step(&lifter->writer, (uint64_t)150 * type->member_count, err);
}

static RESULT lift_record(struct lifter *lifter, struct value value, struct err *err) {
    const struct field_order *order = NULL;
    TRY(order_fields(lifter, value.type, &order, err));
    json_open(lifter->writer.out, '{');
    for (uint32_t i = 0; i < value.type->member_count; i++) {
        const struct member *field = order->fields[i];
        TRY(json_writer_key(&lifter->writer, field->name, err));
        TRY(lift_value(lifter, value_field(value, (uint32_t)(field - value.type->members)), err));
    }
    json_close(lifter->writer.out, '}');
    return OK;
}

static RESULT lift_tuple(struct lifter *lifter, struct value value, struct err *err) {
    json_open(lifter->writer.out, '[');
    for (uint32_t i = 0; i < value.type->member_count; i++) {
        TRY(lift_value(lifter, value_field(value, i), err));
    }
    json_close(lifter->writer.out, ']');
    return OK;
}

static RESULT lift_list(struct lifter *lifter, struct value value, struct err *err) {
    if (value.type->element->kind == TYPE_U8) {
        struct slice bytes;
        TRY(value_bytes(value, &bytes, err));
        return json_writer_bytes(&lifter->writer, bytes, err);
    }
    struct value_list list;
    TRY(value_list(value, &list, err));
    json_open(lifter->writer.out, '[');
    for (uint32_t i = 0; i < list.count; i++) {
        TRY(lift_value(lifter, value_element(list, i), err));
    }
    json_close(lifter->writer.out, ']');
    return OK;
}

static RESULT lift_flags(struct lifter *lifter, struct value value, struct err *err) {
    uint64_t bits = value_unsigned(value);
    json_open(lifter->writer.out, '[');
    for (uint32_t i = 0; i < value.type->member_count; i++) {
        if (bits >> i & 1) {
            TRY(json_writer_string(&lifter->writer, json_member_name(value.type, i), err));
        }
    }
    json_close(lifter->writer.out, ']');
    return OK;
}

static RESULT lift_case(struct lifter *lifter, struct value value, struct err *err) {
    uint32_t index = 0;
    struct value payload;
    TRY(value_case(value, &index, &payload, err));
    if (value.type->kind == TYPE_OPTION) {
        return lift_value(lifter, payload, err);
    }
    if (value.type->kind == TYPE_ENUM) {
        return json_writer_string(&lifter->writer, json_member_name(value.type, index), err);
    }
    json_open(lifter->writer.out, '{');
    TRY(json_writer_key(&lifter->writer, json_member_name(value.type, index), err));
    TRY(lift_value(lifter, payload, err));
    json_close(lifter->writer.out, '}');
    return OK;
}

static RESULT lift_char(struct lifter *lifter, struct value value, struct err *err) {
    uint32_t scalar = 0;
    uint8_t bytes[UTF8_MAX_BYTES];
    TRY(value_char(value, &scalar, err));
    json_string(lifter->writer.out, slice_new(bytes, utf8_encode(scalar, bytes)));
    return OK;
}

static RESULT lift_string(struct lifter *lifter, struct value value, struct err *err) {
    struct slice text;
    TRY(value_string(value, &lifter->spare, &text, err));
    return json_writer_string(&lifter->writer, text, err);
}

static RESULT lift_by_kind(struct lifter *lifter, struct value value, struct err *err) {
    struct buf *out = lifter->writer.out;
    switch (value.type->kind) {
    case TYPE_BOOL:
        json_boolean(out, value_bool(value));
        return OK;
    case TYPE_U8:
    case TYPE_U16:
    case TYPE_U32:
    case TYPE_U64:
        json_u64(out, value_unsigned(value));
        return OK;
    case TYPE_S8:
    case TYPE_S16:
    case TYPE_S32:
    case TYPE_S64:
        json_s64(out, value_signed(value));
        return OK;
    case TYPE_F32:
    case TYPE_F64:
        return task_step(json_float(out, value_float(value), value.type->kind == TYPE_F32), err);
    case TYPE_CHAR:
        return lift_char(lifter, value, err);
    case TYPE_STRING:
        return lift_string(lifter, value, err);
    case TYPE_LIST:
        return lift_list(lifter, value, err);
    case TYPE_RECORD:
        return lift_record(lifter, value, err);
    case TYPE_TUPLE:
        return lift_tuple(lifter, value, err);
    case TYPE_FLAGS:
        return lift_flags(lifter, value, err);
    default:
        ASSERT(type_has_cases(value.type));
        return lift_case(lifter, value, err);
    }
}

// A guest's lists may overlap, so a small memory can hold an endless value. Each one writes at least a byte, though,
// and the step notices when the buffer is full.
static result lift_value(struct lifter *lifter, struct value value, struct err *err) {
    if (value.type) {
        TRY(lift_by_kind(lifter, value, err));
    } else {
        json_null(lifter->writer.out);
    }
    return json_writer_step(&lifter->writer, VALUE_COST_NS, err);
}

static RESULT tag_of(struct value value, const char **tag, struct err *err) {
    static const char *const tags[TYPE_KIND_COUNT] = {
        [TYPE_BOOL] = "bool", [TYPE_U8] = "u32",      [TYPE_U16] = "u32",       [TYPE_U32] = "u32", [TYPE_U64] = "u64",
        [TYPE_S8] = "s32",    [TYPE_S16] = "s32",     [TYPE_S32] = "s32",       [TYPE_S64] = "s64", [TYPE_F32] = "f32",
        [TYPE_F64] = "f64",   [TYPE_CHAR] = "string", [TYPE_STRING] = "string",
    };
    *tag = tags[value.type->kind] ? tags[value.type->kind] : "record";
    if (value.type->kind == TYPE_LIST) {
        struct value_list list;
        TRY(value_list(value, &list, err));
        // Clients of Enclave OS (Mini) expect every empty list to be called bytes.
        *tag = value.type->element->kind == TYPE_U8 || list.count == 0 ? "bytes" : "list";
    }
    return OK;
}

static RESULT lift_tagged(struct lifter *lifter, struct value value, struct err *err) {
    struct buf *out = lifter->writer.out;
    const char *tag = NULL;
    TRY(tag_of(value, &tag, err));
    json_open(out, '{');
    json_member_text(out, "type", tag);
    json_key(out, "value");
    TRY(lift_value(lifter, value, err));
    json_close(out, '}');
    return OK;
}

result json_lift_reply(struct value returned, struct buf *out, struct err *err) {
    DEFER(lifter_free) struct lifter lifter = {.writer = {out, "the result"}, .spare = buf_with_limit(out->limit)};
    TRY(json_writer_step(&lifter.writer, 0, err));
    buf_put_text(out, "{\"status\":\"ok\",\"returns\":[");
    if (returned.type) {
        TRY(lift_tagged(&lifter, returned, err));
    }
    buf_put_text(out, "]}");
    return buf_finish(out, lifter.writer.what, err);
}

result json_lift_bare(struct value returned, struct buf *out, struct err *err) {
    DEFER(lifter_free) struct lifter lifter = {.writer = {out, "the result"}, .spare = buf_with_limit(out->limit)};
    TRY(json_writer_step(&lifter.writer, 0, err));
    if (returned.type) {
        return lift_value(&lifter, returned, err);
    }
    buf_put_text(out, "{}");
    return buf_finish(out, lifter.writer.what, err);
}
