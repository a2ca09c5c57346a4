#include "runner.h"

#include "base/utf8.h"
#include "enclave/component/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static result find_member(const struct type *type, json_object *name, uint32_t *index, struct err *err) {
    for (*index = 0; *index < type->member_count; ++*index) {
        if (slice_equal(type->members[*index].name, wast_text(name))) {
            return OK;
        }
    }
    return FAIL(err, ERR_INTERNAL, "the script names an unknown case or flag");
}

static result write_parts(json_object *parts, struct place place, struct err *err) {
    size_t count = json_object_array_length(parts);
    struct place_list list = {0};
    if (place.type->kind == TYPE_LIST) {
        TRY(place_list(place, count, &list, err));
    }
    for (uint32_t i = 0; i < count; i++) {
        json_object *part = json_object_array_get_idx(parts, i);
        TRY(wast_write_value(place.type->kind == TYPE_RECORD ? json_object_array_get_idx(part, 1) : part,
                             place.type->kind == TYPE_LIST ? place_element(list, i) : place_field(place, i), err));
    }
    return OK;
}

static result write_case(json_object *json, struct place place, struct err *err) {
    uint32_t index = 0;
    json_object *payload = NULL;
    if (place.type->kind == TYPE_OPTION) {
        index = json ? CASE_SOME : CASE_NONE;
        payload = json;
    } else if (place.type->kind == TYPE_RESULT) {
        index = json_object_object_get_ex(json, "Ok", NULL) ? CASE_OK : CASE_ERROR;
        payload = wast_get(json, index == CASE_OK ? "Ok" : "Err");
    } else {
        TRY(find_member(place.type, place.type->kind == TYPE_ENUM ? json : wast_get(json, "case"), &index, err));
        payload = wast_get(json, "payload");
    }
    place = place_case(place, index);
    return place.type ? wast_write_value(payload, place, err) : OK;
}

static result write_flags(json_object *names, struct place place, struct err *err) {
    uint64_t bits = 0;
    for (size_t i = 0; i < json_object_array_length(names); i++) {
        uint32_t index = 0;
        TRY(find_member(place.type, json_object_array_get_idx(names, i), &index, err));
        bits |= (uint64_t)1 << index;
    }
    place_unsigned(place, bits);
    return OK;
}

// Scripts give floats as their bits.
union number {
    uint64_t bits;
    float single;
    double twice;
};

static bool is_signed(enum type_kind kind) {
    return kind == TYPE_S8 || kind == TYPE_S16 || kind == TYPE_S32 || kind == TYPE_S64;
}

static void write_scalar(json_object *json, struct place place) {
    enum type_kind kind = place.type->kind;
    union number number = {strtoull(json_object_get_string(json), NULL, 10)};
    if (kind == TYPE_BOOL) {
        place_bool(place, json_object_get_boolean(json));
    } else if (kind == TYPE_CHAR) {
        uint32_t scalar = 0;
        struct slice text = wast_text(json);
        ASSERT(utf8_take(&text, &scalar));
        place_unsigned(place, scalar);
    } else if (kind == TYPE_F32 || kind == TYPE_F64) {
        place_float(place, kind == TYPE_F32 ? number.single : number.twice);
    } else if (is_signed(kind)) {
        place_signed(place, (int64_t)number.bits);
    } else {
        place_unsigned(place, number.bits);
    }
}

result wast_write_value(json_object *typed, struct place place, struct err *err) {
    const char *kind = type_kind_name(place.type->kind);
    REQUIRE(slice_is(wast_text(wast_get(typed, "type")), kind), err, ERR_INTERNAL, "the script should give a %s", kind);
    json_object *json = wast_get(typed, "value");
    if (type_has_fields(place.type) || place.type->kind == TYPE_LIST) {
        return write_parts(json, place, err);
    }
    if (type_has_cases(place.type)) {
        return write_case(json, place, err);
    }
    if (place.type->kind == TYPE_FLAGS) {
        return write_flags(json, place, err);
    }
    if (place.type->kind == TYPE_STRING) {
        return place_string(place, wast_text(json), err);
    }
    write_scalar(json, place);
    return OK;
}

static json_object *new_text(struct slice text) {
    return json_object_new_string_len(text.len ? (const char *)text.data : "", (int)text.len);
}

static result read_parts(struct value value, json_object **out, struct err *err) {
    *out = json_object_new_array();
    struct value_list list = {.count = value.type->member_count};
    if (value.type->kind == TYPE_LIST) {
        TRY(value_list(value, &list, err));
    }
    for (uint32_t i = 0; i < list.count; i++) {
        json_object *parent = *out;
        if (value.type->kind == TYPE_RECORD) {
            parent = json_object_new_array();
            json_object_array_add(*out, parent);
            json_object_array_add(parent, new_text(value.type->members[i].name));
        }
        json_object *part = NULL;
        result outcome =
            wast_read_value(value.type->kind == TYPE_LIST ? value_element(list, i) : value_field(value, i), &part, err);
        json_object_array_add(parent, part);
        TRY(outcome);
    }
    return OK;
}

static result read_case(struct value value, json_object **out, struct err *err) {
    uint32_t index = 0;
    struct value payload;
    TRY(value_case(value, &index, &payload, err));
    json_object *inner = NULL;
    result outcome = payload.type ? wast_read_value(payload, &inner, err) : OK;
    if (value.type->kind == TYPE_OPTION) {
        *out = inner;
    } else if (value.type->kind == TYPE_ENUM) {
        *out = new_text(value.type->members[index].name);
    } else if (value.type->kind == TYPE_RESULT) {
        *out = json_object_new_object();
        json_object_object_add(*out, index == CASE_OK ? "Ok" : "Err", inner);
    } else {
        *out = json_object_new_object();
        json_object_object_add(*out, "case", new_text(value.type->members[index].name));
        if (inner) {
            json_object_object_add(*out, "payload", inner);
        }
    }
    return outcome;
}

static json_object *read_flags(struct value value) {
    json_object *names = json_object_new_array();
    for (uint32_t i = 0; i < value.type->member_count; i++) {
        if (value_unsigned(value) >> i & 1) {
            json_object_array_add(names, new_text(value.type->members[i].name));
        }
    }
    return names;
}

static json_object *read_number(struct value value) {
    enum type_kind kind = value.type->kind;
    union number number = {0};
    if (kind == TYPE_F32) {
        number.single = (float)value_float(value);
    } else if (kind == TYPE_F64) {
        number.twice = value_float(value);
    } else {
        number.bits = is_signed(kind) ? (uint64_t)value_signed(value) : value_unsigned(value);
    }
    // The Component Model has a single NaN.
    if ((kind == TYPE_F32 || kind == TYPE_F64) && isnan(value_float(value))) {
        return json_object_new_string("nan:canonical");
    }
    char digits[32];
    snprintf(digits, sizeof digits, is_signed(kind) ? "%" PRId64 : "%" PRIu64, number.bits);
    return json_object_new_string(digits);
}

static result read_text(struct value value, json_object **out, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(MIB);
    uint8_t encoded[UTF8_MAX_BYTES];
    struct slice text;
    if (value.type->kind == TYPE_STRING) {
        TRY(value_string(value, &spare, &text, err));
    } else {
        uint32_t scalar = 0;
        TRY(value_char(value, &scalar, err));
        text = slice_new(encoded, utf8_encode(scalar, encoded));
    }
    *out = new_text(text);
    return OK;
}

result wast_read_value(struct value value, json_object **out, struct err *err) {
    enum type_kind kind = value.type->kind;
    json_object *json = NULL;
    result outcome = OK;
    if (type_has_fields(value.type) || kind == TYPE_LIST) {
        outcome = read_parts(value, &json, err);
    } else if (type_has_cases(value.type)) {
        outcome = read_case(value, &json, err);
    } else if (kind == TYPE_STRING || kind == TYPE_CHAR) {
        outcome = read_text(value, &json, err);
    } else if (kind == TYPE_BOOL) {
        json = json_object_new_boolean(value_bool(value));
    } else if (value.type->resource) {
        outcome = transfer_lift_handle(value, &(uint64_t){0}, err);
    } else {
        json = kind == TYPE_FLAGS ? read_flags(value) : read_number(value);
    }
    *out = json_object_new_object();
    json_object_object_add(*out, "type", json_object_new_string(type_kind_name(kind)));
    json_object_object_add(*out, "value", json);
    return outcome;
}
