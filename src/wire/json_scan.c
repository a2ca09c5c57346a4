#include "wire/json_scan.h"

static bool skip_token(struct slice *in, const char *token) {
    *in = slice_trim(*in);
    return slice_skip_prefix(in, token);
}

static bool skip_rest_of_string(struct slice *in) {
    for (uint8_t byte = 0; slice_take_u8(in, &byte);) {
        if (byte == '"') {
            return true;
        }
        slice_take_up_to(in, byte == '\\');
    }
    return false;
}

// Takes all that precedes the next comma, colon or closing bracket that is outside of any string or bracket.
static bool take_value(struct slice *in, struct slice *value) {
    struct slice start = *in;
    size_t depth = 0;
    uint8_t byte = 0;
    for (struct slice rest = *in; slice_take_u8(&rest, &byte); *in = rest) {
        bool closes = byte == ']' || byte == '}';
        if (!depth && (closes || byte == ',' || byte == ':')) {
            *value = slice_trim(slice_take_up_to(&start, start.len - in->len));
            return value->len > 0;
        }
        if (byte == '"' && !skip_rest_of_string(&rest)) {
            return false;
        }
        depth += byte == '[' || byte == '{';
        depth -= closes;
    }
    return false;
}

bool json_scan_member(struct slice object, const char *key, struct slice *value) {
    struct slice name;
    for (const char *before = "{"; skip_token(&object, before); before = ",") {
        if (!take_value(&object, &name) || !skip_token(&object, ":") || !take_value(&object, value)) {
            return false;
        }
        if (slice_skip_prefix(&name, "\"") && slice_skip_suffix(&name, "\"") && slice_is(name, key)) {
            return true;
        }
    }
    return false;
}

bool json_scan_first(struct slice array, struct slice *value) {
    return skip_token(&array, "[") && take_value(&array, value);
}
