#include "enclave/json/tagged.h"

#include "enclave/json/lower.h"
#include "enclave/json/names.h"

struct tagged {
    struct json_string tag;
    struct lookup value;
};

static RESULT lower_tagged(struct lookup given, struct place place, const struct json_path *path, struct err *err);

static RESULT read_tagged(struct lookup given, const struct json_path *path, struct tagged *out, struct err *err) {
    TRY(lookup_member_string(given, "type", &out->tag, err));
    if (!out->tag.len) {
        return json_path_refuse(path, err, "expected an object with 'type' and 'value'");
    }
    return lookup_member(given, SLICE("value"), &out->value, err);
}

static const char *tag_of(const struct type *type) {
    static const char *const wider[TYPE_KIND_COUNT] = {
        [TYPE_U8] = "u32",  [TYPE_U16] = "u32",     [TYPE_S8] = "s32",
        [TYPE_S16] = "s32", [TYPE_CHAR] = "string", [TYPE_RESULT] = "variant",
    };
    if (type->kind == TYPE_LIST && type->element->kind == TYPE_U8) {
        return "bytes";
    }
    return wider[type->kind] ? wider[type->kind] : type_kind_name(type->kind);
}

static bool has_tag(const struct tagged *given, const char *tag) {
    return json_string_equals(given->tag, slice_from_text(tag));
}

// Moves to the first element of an array, which must have `count` of them.
static RESULT enter_array(struct lookup array, size_t count, const struct json_path *path, struct lookup_walk *walk,
                          struct err *err) {
    size_t found = 0;
    TRY(lookup_count(array, &found, err));
    if (array.kind != JSON_ARRAY || found != count) {
        return json_path_refuse(path, err, "expected an array of length %zu", count);
    }
    return lookup_first(array, walk, err);
}

// Reads [name, value], as fields and cases are written.
static RESULT read_pair(struct lookup pair, const struct json_path *path, struct json_string *name,
                        struct lookup *value, struct err *err) {
    struct lookup_walk walk = {0};
    TRY(enter_array(pair, 2, path, &walk, err));
    TRY(lookup_string(walk.item, name, err));
    TRY(lookup_next(&walk, err));
    *value = walk.item;
    return OK;
}

static RESULT lower_fields(struct lookup array, struct place place, const struct json_path *outer, struct err *err) {
    struct lookup_walk walk = {0};
    TRY(enter_array(array, place.type->member_count, outer, &walk, err));
    for (uint32_t i = 0; walk.has_item; i++) {
        struct json_path path = {outer, place.type->members[i].name, i};
        struct lookup value = walk.item;
        if (place.type->kind == TYPE_RECORD) {
            struct json_string name = {0};
            TRY(read_pair(walk.item, &path, &name, &value, err));
            if (!json_string_equals(name, path.name)) {
                return json_path_refuse(&path, err, "found the field '%s' in its place; give them in the WIT's order",
                                        PRINTABLE(name.raw));
            }
        }
        TRY(lower_tagged(value, place_field(place, i), &path, err));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static RESULT lower_list(struct lookup array, struct place place, const struct json_path *outer, struct err *err) {
    if (array.kind != JSON_ARRAY) {
        return json_path_refuse(outer, err, "expected an array, found %s", json_kind_name(array.kind));
    }
    size_t count = 0;
    struct place_list list;
    struct lookup_walk walk;
    TRY(lookup_count(array, &count, err));
    TRY(place_list(place, count, &list, err));
    TRY(lookup_first(array, &walk, err));
    for (struct json_path path = {.parent = outer}; walk.has_item; path.index++) {
        TRY(lower_tagged(walk.item, place_element(list, (uint32_t)path.index), &path, err));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static RESULT lower_case(struct lookup pair, struct place place, const struct json_path *outer, struct err *err) {
    struct json_string name = {0};
    struct lookup payload = {0};
    uint32_t index = 0;
    TRY(read_pair(pair, outer, &name, &payload, err));
    TRY(json_find_case(place.type, name, outer, &index, err));
    struct json_path path = {.parent = outer, .name = json_member_name(place.type, index)};
    struct place inner = place_case(place, index);
    return inner.type ? lower_tagged(payload, inner, &path, err) : json_lower_value(&payload.at, inner, &path, err);
}

static RESULT lower_option(struct lookup given, struct place place, const struct json_path *path, struct err *err) {
    struct place inner = place_case(place, given.kind == JSON_NULL ? CASE_NONE : CASE_SOME);
    return inner.type ? lower_tagged(given, inner, path, err) : OK;
}

static result lower_tagged(struct lookup given, struct place place, const struct json_path *path, struct err *err) {
    const struct type *type = place.type;
    struct tagged tagged = {0};
    TRY(read_tagged(given, path, &tagged, err));
    // An empty list of anything comes back from a call as bytes, and may be passed on as it came.
    bool is_bytes = type->kind == TYPE_LIST && has_tag(&tagged, "bytes");
    if (!is_bytes && !has_tag(&tagged, tag_of(type)) && !has_tag(&tagged, type_kind_name(type->kind))) {
        return json_path_refuse(path, err, "expected the type '%s', found '%s'", tag_of(type),
                                PRINTABLE(tagged.tag.raw));
    }
    if (type->kind == TYPE_OPTION) {
        return lower_option(tagged.value, place, path, err);
    }
    if (tagged.value.kind == JSON_NULL) {
        return json_path_refuse(path, err, "its value is missing");
    }
    if (type_has_fields(type)) {
        return lower_fields(tagged.value, place, path, err);
    }
    if (type->kind == TYPE_VARIANT || type->kind == TYPE_RESULT) {
        return lower_case(tagged.value, place, path, err);
    }
    if (type->kind == TYPE_LIST && !(is_bytes && type->element->kind == TYPE_U8)) {
        return lower_list(tagged.value, place, path, err);
    }
    return json_lower_value(&tagged.value.at, place, path, err);
}

result json_lower_tagged(struct lookup given, struct place arguments, struct err *err) {
    REQUIRE(given.kind == JSON_ARRAY || given.kind == JSON_NULL, err, ERR_MALFORMED, "params must be an array");
    struct lookup_walk walk;
    TRY(lookup_first(given, &walk, err));
    for (uint32_t i = 0; i < arguments.type->member_count; i++) {
        struct json_path path = {.name = arguments.type->members[i].name};
        struct place place = place_field(arguments, i);
        TRY(walk.has_item ? lower_tagged(walk.item, place, &path, err) : json_lower_absent(place, &path, err));
        TRY(walk.has_item ? lookup_next(&walk, err) : OK);
    }
    return OK;
}
