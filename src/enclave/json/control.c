#include "enclave/json/control.h"

#include "enclave/json/reader.h"
#include "enclave/task/task.h"

#define BYTE_COST_NS 30

result control_parse(struct slice text, struct json_object **out, struct err *err) {
    REQUIRE(text.len <= CONTROL_MAX_BYTES, err, ERR_LIMIT, "the JSON is larger than the limit of %zu bytes",
            CONTROL_MAX_BYTES);
    // json-c accepts more than JSON, and its errors give no position.
    TRY(json_check(text, err));
    slice_skip_prefix(&text, "\xEF\xBB\xBF");
    text = slice_trim(text).len ? slice_trim(text) : SLICE("{}");
    REQUIRE(text.data[0] == '{', err, ERR_MALFORMED, "the JSON must be an object");
    struct json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX + 1);
    REQUIRE_MEMORY(tokener, err);
    *out = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.len);
    json_tokener_free(tokener);
    REQUIRE_MEMORY(*out, err);
    task_pause(text.len * BYTE_COST_NS);
    return OK;
}

bool control_text(struct json_object *value, struct slice *out) {
    if (!json_object_is_type(value, json_type_string)) {
        return false;
    }
    *out = slice_new(json_object_get_string(value), (size_t)json_object_get_string_len(value));
    return true;
}

bool control_u64(struct json_object *value, uint64_t *out) {
    if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0) {
        return false;
    }
    *out = json_object_get_uint64(value);
    return true;
}
