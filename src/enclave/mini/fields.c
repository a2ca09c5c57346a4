#include "enclave/mini/fields.h"

#include "enclave/task/task.h"
#include "wire/base64.h"

#define BASE64_PIECE_DIGITS (8 * KIB)

result field_required(struct lookup object, const char *key, enum json_kind kind, struct lookup *out, struct err *err) {
    TRY(lookup_optional(object, key, kind, out, err));
    REQUIRE(out->kind == kind, err, ERR_MALFORMED, "%s is missing", key);
    return OK;
}

static result copy_text(struct lookup value, const char *key, char *out, size_t size, struct err *err) {
    struct json_string string;
    TRY(lookup_string(value, &string, err));
    REQUIRE(string.len < size, err, ERR_LIMIT, "%s is longer than the limit of %zu bytes", key, size - 1);
    out[string.len] = '\0';
    REQUIRE(!slice_contains(json_string_take(&string, (uint8_t *)out, string.len), '\0'), err, ERR_MALFORMED,
            "%s must not hold a NUL", key);
    return OK;
}

result field_text(struct lookup object, const char *key, char *out, size_t size, struct err *err) {
    struct lookup value;
    TRY(lookup_optional(object, key, JSON_STRING, &value, err));
    return copy_text(value, key, out, size, err);
}

result field_name(struct lookup object, const char *key, struct name *out, struct err *err) {
    struct lookup value;
    TRY(field_required(object, key, JSON_STRING, &value, err));
    return copy_text(value, key, out->text, sizeof out->text, err);
}

result field_bool(struct lookup object, const char *key, bool *out, struct err *err) {
    struct lookup value;
    TRY(lookup_optional(object, key, JSON_BOOL, &value, err));
    return value.kind == JSON_BOOL ? json_take_literal(&value.at, out, err) : OK;
}

result field_take_base64(struct json_string *rest, const char *key, struct buf *out, struct err *err) {
    uint8_t room[BASE64_PIECE_DIGITS];
    struct slice digits;
    if (json_string_is_plain(*rest)) {
        digits = slice_take_up_to(&rest->raw, sizeof room);
        rest->len = rest->raw.len;
    } else {
        // Some writers escape + or /. Digits are one byte each, so a piece of them fills the room.
        digits = json_string_take(rest, room, sizeof room);
    }
    REQUIRE(base64_decode(BASE64_STANDARD, digits, out) && !(rest->len && slice_contains(digits, '=')), err,
            ERR_MALFORMED, "%s is not standard base64 with padding", key);
    TRY(buf_finish(out, key, err));
    return task_step(2 * digits.len * BASE64_DIGIT_COST_NS, err);
}
