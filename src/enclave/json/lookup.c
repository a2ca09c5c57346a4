#include "enclave/json/lookup.h"

#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#define PIECE_BYTES (2 * KIB)
#define BYTE_COST_NS 8

result lookup_root(struct slice document, struct lookup *out, struct err *err) {
    TRY(json_reader_new(document, &out->at, err));
    return json_peek(&out->at, &out->kind, err);
}

result lookup_checked_object(struct slice document, const char *what, struct lookup *out, struct err *err) {
    result checked = json_check(document, err);
    if (checked.code == ERR_MALFORMED) {
        struct slice cause = slice_from_text(err->message);
        slice_skip_prefix(&cause, "the body ");
        return FAIL(err, ERR_MALFORMED, "%s %.*s", what, (int)cause.len, (const char *)cause.data);
    }
    TRY(checked);
    TRY(lookup_root(document, out, err));
    REQUIRE(out->kind == JSON_OBJECT, err, ERR_MALFORMED, "%s is not a JSON object", what);
    return OK;
}

static result find_item(struct lookup_walk *walk, struct err *err) {
    struct json_reader *reader = &walk->container.at;
    TRY(walk->container.kind == JSON_OBJECT ? json_next_member(reader, &walk->key, &walk->has_item, err)
                                            : json_next_element(reader, &walk->has_item, err));
    walk->item = (struct lookup){.at = *reader};
    return walk->has_item ? json_peek(&walk->item.at, &walk->item.kind, err) : OK;
}

result lookup_first(struct lookup container, struct lookup_walk *walk, struct err *err) {
    *walk = (struct lookup_walk){.container = container};
    if (container.kind != JSON_OBJECT && container.kind != JSON_ARRAY) {
        return OK;
    }
    TRY(json_enter(&walk->container.at, err));
    return find_item(walk, err);
}

result lookup_next(struct lookup_walk *walk, struct err *err) {
    TRY(json_skip(&walk->container.at, err));
    return find_item(walk, err);
}

result lookup_count(struct lookup array, size_t *count, struct err *err) {
    *count = 0;
    if (array.kind != JSON_ARRAY) {
        return OK;
    }
    TRY(json_enter(&array.at, err));
    return json_count_elements(array.at, count, err);
}

result lookup_member(struct lookup object, struct slice key, struct lookup *out, struct err *err) {
    *out = (struct lookup){0};
    struct lookup_walk walk = {0};
    TRY(object.kind == JSON_OBJECT ? lookup_first(object, &walk, err) : OK);
    for (bool is_found = false; walk.has_item;) {
        if (json_string_equals(walk.key, key)) {
            REQUIRE(!is_found, err, ERR_MALFORMED, "'%s' appears twice", PRINTABLE(key));
            is_found = true;
            *out = walk.item;
        }
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

result lookup_optional(struct lookup object, const char *key, enum json_kind kind, struct lookup *out,
                       struct err *err) {
    TRY(lookup_member(object, slice_from_text(key), out, err));
    REQUIRE(out->kind == kind || out->kind == JSON_NULL, err, ERR_MALFORMED, "%s must be %s", key,
            json_kind_name(kind));
    return OK;
}

result lookup_string(struct lookup value, struct json_string *out, struct err *err) {
    *out = (struct json_string){0};
    return value.kind == JSON_STRING ? json_take_string(&value.at, out, err) : OK;
}

result lookup_member_string(struct lookup object, const char *key, struct json_string *out, struct err *err) {
    struct lookup value;
    TRY(lookup_member(object, slice_from_text(key), &value, err));
    return lookup_string(value, out, err);
}

void lookup_put_string(struct buf *out, struct json_string string) {
    uint8_t *room = string.len ? buf_extend(out, string.len) : NULL;
    if (room) {
        json_string_take(&string, room, string.len);
    }
}

result lookup_append_prefixed(struct buf *out, struct json_string string, const char *what, struct err *err) {
    TRY(sliced_reserve(out, sizeof(uint32_t) + string.len, what, err));
    buf_put_u32(out, (uint32_t)string.len);
    while (string.len) {
        UNINITIALIZED uint8_t room[PIECE_BYTES];
        struct slice piece = json_string_take(&string, room, sizeof room);
        buf_put(out, piece);
        TRY(task_step(BYTE_COST_NS * piece.len, err));
    }
    return OK;
}

result lookup_text(struct lookup value, struct slice *out, struct err *err) {
    size_t start = value.at.offset;
    TRY(json_skip(&value.at, err));
    *out = slice_new(value.at.document.data + start, value.at.offset - start);
    return OK;
}
