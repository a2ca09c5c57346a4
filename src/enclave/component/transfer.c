#include "enclave/component/transfer.h"

#include "enclave/component/crossing.h"
#include "enclave/task/sliced.h"

#define VALUE_COST_NS 25
// A string's UTF-8 form is paid for by the task's account, which is the real limit.
#define STRING_MAX_BYTES (2 * GIB)

result transfer_lift_handle(struct value value, uint64_t *representation, struct err *err) {
    struct handle_table *table = &value.crossing->side->handles;
    uint32_t index = (uint32_t)crossing_load(value.crossing, value.address, value.type->size);
    struct handle *handle = NULL;
    TRY(handles_get(table, resource_of(value.type), index, &handle, err));
    *representation = handle->representation;
    if (value.type->kind == TYPE_BORROW) {
        handles_lend(table, handle);
        return OK;
    }
    REQUIRE(handle->is_own, err, ERR_TRAP, "the guest gave away handle %u, which it has only borrowed", index);
    return handles_remove(table, handle->resource, index, &(struct handle){0}, err);
}

result transfer_lower_handle(struct place place, uint64_t representation, struct err *err) {
    struct crossing *crossing = place.crossing;
    struct handle handle = {resource_of(place.type), representation, .is_own = place.type->kind == TYPE_OWN};
    // A side that borrows a resource of its own gets the representation, and no handle.
    uint32_t index = (uint32_t)representation;
    if (handle.is_own || handle.resource->side != crossing->options->side) {
        result outcome = handles_add(&crossing->side->handles, handle, &index, err);
        if (failed(outcome) && handle.is_own) {
            handles_drop_host_object(handle.resource, representation, crossing->instance->context);
        }
        TRY(outcome);
    }
    crossing_store(crossing, place.address, place.type->size, index);
    return OK;
}

// The sides are different, and sides share no memory. So the source stays in place while the destination allocates.
static result transfer_string(struct value from, struct place to, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(STRING_MAX_BYTES);
    struct slice text;
    TRY(value_string(from, &spare, &text, err));
    return place_string(to, text, err);
}

// Every pattern of bits is a value of these types.
static bool is_number(const struct type *type) {
    return type->kind >= TYPE_S8 && type->kind <= TYPE_F64;
}

static result transfer_list(struct value from, struct place to, struct err *err) {
    struct value_list source;
    struct place_list target;
    TRY(value_list(from, &source, err));
    TRY(place_list(to, source.count, &target, err));
    if (is_number(from.type->element)) {
        size_t len = (size_t)source.count * from.type->element->size;
        return sliced_copy(crossing_at(to.crossing, target.first.address, len),
                           slice_new(crossing_at(from.crossing, source.first.address, len), len), err);
    }
    for (uint32_t i = 0; i < source.count; i++) {
        TRY(transfer_value(value_element(source, i), place_element(target, i), err));
    }
    return OK;
}

static result transfer_scalar(struct value from, struct place to, struct err *err) {
    uint64_t bits = crossing_load(from.crossing, from.address, from.type->size);
    if (from.type->kind == TYPE_CHAR) {
        TRY(value_char(from, &(uint32_t){0}, err));
    } else if (from.type->kind == TYPE_BOOL) {
        bits = value_bool(from);
    } else if (from.type->kind == TYPE_FLAGS) {
        bits = value_unsigned(from);
    }
    crossing_store(to.crossing, to.address, to.type->size, bits);
    return OK;
}

result transfer_value(struct value from, struct place to, struct err *err) {
    const struct type *type = from.type;
    if (!type) {
        return OK;
    }
    ASSERT(from.crossing->side != to.crossing->side);
    TRY(sandbox_step(VALUE_COST_NS, err));
    if (type_has_fields(type)) {
        for (uint32_t i = 0; i < type->member_count; i++) {
            TRY(transfer_value(value_field(from, i), place_field(to, i), err));
        }
        return OK;
    }
    if (type_has_cases(type)) {
        uint32_t index = 0;
        struct value payload;
        TRY(value_case(from, &index, &payload, err));
        return transfer_value(payload, place_case(to, index), err);
    }
    if (type->resource) {
        uint64_t representation = 0;
        TRY(transfer_lift_handle(from, &representation, err));
        return transfer_lower_handle(to, representation, err);
    }
    if (type->kind == TYPE_STRING) {
        return transfer_string(from, to, err);
    }
    return type->kind == TYPE_LIST ? transfer_list(from, to, err) : transfer_scalar(from, to, err);
}
