#include "enclave/json/lower.h"

#include "enclave/json/names.h"
#include "enclave/json/number.h"
#include "enclave/task/task.h"

#include <inttypes.h>

#define PLACE_COST_NS 10
#define FLOAT_COST_NS 100
// Escapes are undone this many bytes at a time.
#define PIECE_BYTES (2 * KIB)
#define ESCAPED_BYTE_COST_NS 8

#define KIND(name) (1U << JSON_##name)

// One JSON value on its way to one place. `kind` has been peeked, and is one that the place's type accepts.
struct lowering {
    struct json_reader *reader;
    enum json_kind kind;
    struct place place;
    const struct json_path *path;
};

static RESULT lower_bool(const struct lowering *at, struct err *err) {
    bool value = false;
    TRY(json_take_literal(at->reader, &value, err));
    place_bool(at->place, value);
    return OK;
}

static bool is_signed(const struct type *type) {
    return type->kind == TYPE_S8 || type->kind == TYPE_S16 || type->kind == TYPE_S32 || type->kind == TYPE_S64;
}

static RESULT lower_integer(const struct lowering *at, struct err *err) {
    const struct type *type = at->place.type;
    uint64_t highest = UINT64_MAX >> (64 - 8 * type->size + is_signed(type));
    uint64_t lowest_magnitude = is_signed(type) ? highest + 1 : 0;

    struct slice text;
    struct json_integer integer;
    TRY(json_take_number(at->reader, &text, err));
    if (!json_number_to_integer(text, &integer) ||
        integer.magnitude > (integer.is_negative ? lowest_magnitude : highest)) {
        if (!json_number_is_integer(text)) {
            return json_path_refuse(at->path, err, "expected an integer, found a fraction or an exponent");
        }
        return json_path_refuse(at->path, err, "out of range for %s (%" PRId64 " to %" PRIu64 ")",
                                type_kind_name(type->kind), (int64_t)-lowest_magnitude, highest);
    }
    if (is_signed(type)) {
        place_signed(at->place, (int64_t)(integer.is_negative ? -integer.magnitude : integer.magnitude));
    } else {
        place_unsigned(at->place, integer.magnitude);
    }
    return OK;
}

static RESULT lower_float(const struct lowering *at, struct err *err) {
    struct slice text;
    double value = 0;
    TRY(json_take_number(at->reader, &text, err));
    if (!json_number_to_float(text, at->place.type->kind == TYPE_F32, &value)) {
        return json_path_refuse(at->path, err, "out of range for %s", type_kind_name(at->place.type->kind));
    }
    place_float(at->place, value);
    return task_step(FLOAT_COST_NS + 10 * text.len, err);
}

static RESULT lower_char(const struct lowering *at, struct err *err) {
    struct json_string string;
    TRY(json_take_string(at->reader, &string, err));
    uint8_t room[UTF8_MAX_BYTES];
    struct slice text = json_string_take(&string, room, sizeof room);
    uint32_t scalar = 0;
    if (!utf8_take(&text, &scalar) || text.len || string.len) {
        return json_path_refuse(at->path, err, "expected exactly one character");
    }
    place_unsigned(at->place, scalar);
    return OK;
}

static RESULT lower_string(const struct lowering *at, struct err *err) {
    struct json_string string;
    TRY(json_take_string(at->reader, &string, err));
    if (json_string_is_plain(string)) {
        return place_string(at->place, string.raw, err);
    }
    struct string_writer writer;
    TRY(place_string_begin(at->place, string.len, &writer, err));
    while (string.len) {
        UNINITIALIZED uint8_t room[PIECE_BYTES];
        struct slice piece = json_string_take(&string, room, sizeof room);
        TRY(string_writer_put(&writer, piece, err));
        TRY(task_step(ESCAPED_BYTE_COST_NS * piece.len, err));
    }
    return string_writer_end(&writer, err);
}

static RESULT lower_string_as_bytes(const struct lowering *at, struct err *err) {
    struct json_string string;
    struct place_list list;
    TRY(json_take_string(at->reader, &string, err));
    if (json_string_is_plain(string)) {
        return place_bytes(at->place, string.raw, err);
    }
    TRY(place_list(at->place, string.len, &list, err));
    while (string.len) {
        uint8_t *room = place_list_bytes(list) + (list.count - string.len);
        struct slice piece = json_string_take(&string, room, min_u64(string.len, PIECE_BYTES));
        TRY(task_step(ESCAPED_BYTE_COST_NS * piece.len, err));
    }
    return OK;
}

static RESULT next_element_is(struct json_reader *reader, bool is_expected, struct err *err) {
    bool found = false;
    TRY(json_next_element(reader, &found, err));
    ASSERT(found == is_expected);
    return OK;
}

static RESULT lower_list(const struct lowering *at, struct err *err) {
    size_t count = 0;
    struct place_list list;
    TRY(json_enter(at->reader, err));
    TRY(json_count_elements(*at->reader, &count, err));
    TRY(place_list(at->place, count, &list, err));
    for (struct json_path path = {.parent = at->path}; path.index < count; path.index++) {
        TRY(next_element_is(at->reader, true, err));
        TRY(json_lower_value(at->reader, place_element(list, (uint32_t)path.index), &path, err));
    }
    return next_element_is(at->reader, false, err);
}

static RESULT lower_bytes(const struct lowering *at, struct err *err) {
    return at->kind == JSON_STRING ? lower_string_as_bytes(at, err) : lower_list(at, err);
}

static RESULT lower_tuple(const struct lowering *at, struct err *err) {
    uint32_t count = at->place.type->member_count;
    TRY(json_enter(at->reader, err));
    for (struct json_path path = {.parent = at->path};; path.index++) {
        bool found = false;
        TRY(json_next_element(at->reader, &found, err));
        if (found != (path.index < count)) {
            return json_path_refuse(at->path, err, "expected an array of length %u, found a %s one", count,
                                    found ? "longer" : "shorter");
        }
        if (!found) {
            return OK;
        }
        TRY(json_lower_value(at->reader, place_field(at->place, (uint32_t)path.index), &path, err));
    }
}

// Looks from `*index` onwards and round again, since keys usually come in order. Sets it to the count if there is none.
static RESULT find_member(const struct type *type, struct json_string name, uint32_t *index, struct err *err) {
    for (uint32_t tried = 0; tried < type->member_count; tried++, ++*index) {
        *index = *index < type->member_count ? *index : 0;
        struct slice candidate = json_member_name(type, *index);
        TRY(task_step(5 + (candidate.len == name.len ? name.raw.len : 0), err));
        if (json_string_equals(name, candidate)) {
            return OK;
        }
    }
    *index = type->member_count;
    return OK;
}

result json_find_case(const struct type *type, struct json_string name, const struct json_path *path, uint32_t *index,
                      struct err *err) {
    TRY(find_member(type, name, index, err));
    if (*index < type->member_count) {
        return OK;
    }
    return json_path_refuse(path, err, "unknown %s '%s'%s", type->kind == TYPE_FLAGS ? "flag" : "case",
                            PRINTABLE(name.raw), type->kind == TYPE_RESULT ? ": expected 'ok' or 'err'" : "");
}

result json_lower_absent(struct place place, const struct json_path *path, struct err *err) {
    if (place.type->kind != TYPE_OPTION) {
        return json_path_refuse(path, err, "missing, expected a value of type %s", type_kind_name(place.type->kind));
    }
    place_case(place, CASE_NONE);
    return task_step(PLACE_COST_NS, err);
}

struct field_set {
    uint8_t bits[JSON_FIELDS_MAX / 8];
};

// False if the set had the field already.
static bool field_set_add(struct field_set *set, uint32_t index) {
    uint8_t bit = (uint8_t)(1U << index % 8);
    bool is_new = !(set->bits[index / 8] & bit);
    set->bits[index / 8] |= bit;
    return is_new;
}

static RESULT lower_given_fields(const struct lowering *at, struct field_set *written, struct err *err) {
    const struct type *type = at->place.type;
    for (uint32_t index = 0;; index++) {
        struct json_string key;
        bool found = false;
        TRY(json_next_member(at->reader, &key, &found, err));
        if (!found) {
            return OK;
        }
        TRY(find_member(type, key, &index, err));
        if (index == type->member_count) {
            TRY(json_skip(at->reader, err));
            continue;
        }
        struct json_path path = {.parent = at->path, .name = type->members[index].name};
        // Parsers disagree on which duplicate wins, so a proxy could have approved the other one (RFC 8259, 4).
        if (!field_set_add(written, index)) {
            return json_path_refuse(&path, err, "duplicate key");
        }
        TRY(json_lower_value(at->reader, place_field(at->place, index), &path, err));
    }
}

static RESULT lower_record(const struct lowering *at, struct err *err) {
    const struct type *type = at->place.type;
    struct field_set written = {0};
    TRY(json_require_few_fields(type, err));
    TRY(json_enter(at->reader, err));
    TRY(lower_given_fields(at, &written, err));
    for (uint32_t index = 0; index < type->member_count; index++) {
        struct json_path path = {.parent = at->path, .name = type->members[index].name};
        if (field_set_add(&written, index)) {
            TRY(json_lower_absent(place_field(at->place, index), &path, err));
        }
    }
    return OK;
}

static RESULT lower_flags(const struct lowering *at, struct err *err) {
    uint64_t bits = 0;
    TRY(json_enter(at->reader, err));
    for (struct json_path path = {.parent = at->path};; path.index++) {
        bool found = false;
        TRY(json_next_element(at->reader, &found, err));
        if (!found) {
            place_unsigned(at->place, bits);
            return OK;
        }
        enum json_kind kind = JSON_NULL;
        TRY(json_peek(at->reader, &kind, err));
        if (kind != JSON_STRING) {
            return json_path_refuse(&path, err, "expected a flag's name, found %s", json_kind_name(kind));
        }
        struct json_string name;
        uint32_t index = 0;
        TRY(json_take_string(at->reader, &name, err));
        TRY(json_find_case(at->place.type, name, at->path, &index, err));
        bits |= (uint64_t)1 << index;
    }
}

static RESULT lower_case_by_name(const struct lowering *at, struct err *err) {
    struct json_string name;
    uint32_t index = 0;
    TRY(json_take_string(at->reader, &name, err));
    TRY(json_find_case(at->place.type, name, at->path, &index, err));
    struct place payload = place_case(at->place, index);
    struct json_path path = {.parent = at->path, .name = json_member_name(at->place.type, index)};
    return payload.type ? json_lower_absent(payload, &path, err) : OK;
}

static RESULT lower_case_with_payload(const struct lowering *at, struct err *err) {
    struct json_string key;
    bool found = false;
    TRY(json_enter(at->reader, err));
    TRY(json_next_member(at->reader, &key, &found, err));
    if (!found) {
        return json_path_refuse(at->path, err, "expected an object with one case, found an empty one");
    }
    uint32_t index = 0;
    TRY(json_find_case(at->place.type, key, at->path, &index, err));
    struct json_path path = {.parent = at->path, .name = json_member_name(at->place.type, index)};
    TRY(json_lower_value(at->reader, place_case(at->place, index), &path, err));
    TRY(json_next_member(at->reader, &key, &found, err));
    return found ? json_path_refuse(at->path, err, "expected an object with one case, found more keys") : OK;
}

static RESULT lower_variant(const struct lowering *at, struct err *err) {
    return at->kind == JSON_STRING ? lower_case_by_name(at, err) : lower_case_with_payload(at, err);
}

static RESULT lower_no_payload(const struct lowering *at, struct err *err) {
    return json_skip(at->reader, err);
}

static RESULT lower_option(const struct lowering *at, struct err *err) {
    if (at->kind != JSON_NULL) {
        return json_lower_value(at->reader, place_case(at->place, CASE_SOME), at->path, err);
    }
    place_case(at->place, CASE_NONE);
    return json_skip(at->reader, err);
}

// How a type is written in JSON.
struct form {
    unsigned kinds;
    const char *description;
    result (*lower)(const struct lowering *at, struct err *err);
};

static const struct form *form_of(const struct type *type) {
    static const struct form no_payload = {KIND(NULL), "null, as this case has no payload", lower_no_payload};
    static const struct form bytes = {KIND(ARRAY) | KIND(STRING), "an array or a string", lower_bytes};
    static const struct form integer = {KIND(NUMBER), "an integer", lower_integer};
    static const struct form others[TYPE_KIND_COUNT] = {
        [TYPE_BOOL] = {KIND(BOOL), "a boolean", lower_bool},
        [TYPE_F32] = {KIND(NUMBER), "a number", lower_float},
        [TYPE_F64] = {KIND(NUMBER), "a number", lower_float},
        [TYPE_CHAR] = {KIND(STRING), "a string of one character", lower_char},
        [TYPE_STRING] = {KIND(STRING), "a string", lower_string},
        [TYPE_LIST] = {KIND(ARRAY), "an array", lower_list},
        [TYPE_RECORD] = {KIND(OBJECT), "an object", lower_record},
        [TYPE_TUPLE] = {KIND(ARRAY), "an array", lower_tuple},
        [TYPE_VARIANT] = {KIND(OBJECT) | KIND(STRING), "a case's name or an object with one case", lower_variant},
        [TYPE_ENUM] = {KIND(STRING), "a case's name", lower_case_by_name},
        [TYPE_OPTION] = {~0U, "anything", lower_option},
        [TYPE_RESULT] = {KIND(OBJECT), "an object with 'ok' or 'err'", lower_case_with_payload},
        [TYPE_FLAGS] = {KIND(ARRAY), "an array of flags' names", lower_flags},
    };
    if (!type) {
        return &no_payload;
    }
    if (type->kind >= TYPE_S8 && type->kind <= TYPE_U64) {
        return &integer;
    }
    ASSERT(!type->has_handles);
    return type->kind == TYPE_LIST && type->element->kind == TYPE_U8 ? &bytes : &others[type->kind];
}

result json_lower_value(struct json_reader *reader, struct place place, const struct json_path *path, struct err *err) {
    const struct form *form = form_of(place.type);
    struct lowering at = {.reader = reader, .place = place, .path = path};
    TRY(json_peek(reader, &at.kind, err));
    if (!(form->kinds & 1U << at.kind)) {
        return json_path_refuse(path, err, "expected %s, found %s", form->description, json_kind_name(at.kind));
    }
    TRY(task_step(PLACE_COST_NS, err));
    return form->lower(&at, err);
}

result json_lower_arguments(struct lookup given, struct place arguments, struct err *err) {
    struct lowering at = {.reader = &given.at, .kind = given.kind, .place = arguments};
    REQUIRE(at.kind == JSON_OBJECT, err, ERR_MALFORMED, "expected an object of arguments by name, found %s",
            json_kind_name(at.kind));
    return lower_record(&at, err);
}
