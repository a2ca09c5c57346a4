#include "attest/fields.h"

#include <openssl/asn1.h>
#include <time.h>

result fields_parse(struct slice text, size_t limit_bytes, const char *what, struct json_object **out,
                    struct err *err) {
    REQUIRE(text.len <= limit_bytes, err, ERR_LIMIT, "%s is larger than the limit of %zu bytes", what, limit_bytes);
    slice_skip_prefix(&text, "\xEF\xBB\xBF");
    text = slice_trim(text);
    REQUIRE(text.len, err, ERR_MALFORMED, "%s is empty", what);
    struct json_tokener *tokener = json_tokener_new_ex(FIELDS_DEPTH_MAX);
    REQUIRE_MEMORY(tokener, err);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *out = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.len);
    bool is_whole = json_tokener_get_parse_end(tokener) == text.len;
    enum json_tokener_error flaw = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    REQUIRE_MEMORY(flaw != json_tokener_error_size, err);
    REQUIRE(flaw != json_tokener_error_depth, err, ERR_MALFORMED, "%s nests deeper than the limit of %d levels", what,
            FIELDS_DEPTH_MAX);
    REQUIRE(is_whole && json_object_is_type(*out, json_type_object), err, ERR_MALFORMED, "%s is not a JSON object",
            what);
    return OK;
}

struct json_object *fields_member(struct json_object *object, const char *key, enum json_type type) {
    struct json_object *value = NULL;
    return json_object_object_get_ex(object, key, &value) && json_object_is_type(value, type) ? value : NULL;
}

struct slice fields_text(struct json_object *object, const char *key) {
    struct json_object *value = fields_member(object, key, json_type_string);
    return value ? slice_new(json_object_get_string(value), (size_t)json_object_get_string_len(value)) : SLICE("");
}

bool fields_number(struct json_object *object, const char *key, uint64_t *out) {
    struct json_object *value = fields_member(object, key, json_type_int);
    *out = json_object_get_uint64(value);
    return value && json_object_get_int64(value) >= 0;
}

bool fields_hex(struct json_object *object, const char *key, uint8_t *out, size_t len) {
    return slice_to_bytes_from_hex(fields_text(object, key), out, len);
}

struct json_object *fields_item(struct json_object *array, size_t index) {
    return array ? json_object_array_get_idx(array, index) : NULL;
}

// timegm would consult the time zone, and the enclave opens no files.
static bool seconds_of(const struct tm *time, uint64_t *out_s) {
    const struct tm epoch = {.tm_year = 70, .tm_mday = 1};
    int days = 0;
    int seconds = 0;
    if (!OPENSSL_gmtime_diff(&days, &seconds, &epoch, time) || days < 0 || seconds < 0) {
        return false;
    }
    *out_s = (uint64_t)days * 86400 + (uint64_t)seconds;
    return true;
}

static bool take_part(struct slice *in, const char *before, size_t digits, uint64_t min, uint64_t max, int *out) {
    struct slice text;
    uint64_t value = 0;
    bool is_read = slice_skip_prefix(in, before) && slice_take(in, digits, &text) && slice_to_u64(text, &value);
    *out = (int)value;
    return is_read && value >= min && value <= max;
}

bool utc_parse(struct slice text, uint64_t *out_s) {
    struct tm time = {0};
    bool is_read = take_part(&text, "", 4, 1970, 9999, &time.tm_year) &&
                   take_part(&text, "-", 2, 1, 12, &time.tm_mon) && take_part(&text, "-", 2, 1, 31, &time.tm_mday) &&
                   take_part(&text, "T", 2, 0, 23, &time.tm_hour) && take_part(&text, ":", 2, 0, 59, &time.tm_min) &&
                   (slice_is(text, "Z") || take_part(&text, ":", 2, 0, 59, &time.tm_sec)) && slice_is(text, "Z");
    time.tm_year -= 1900;
    time.tm_mon -= 1;
    return is_read && seconds_of(&time, out_s);
}

bool utc_from_asn1(const ASN1_TIME *time, uint64_t *out_s) {
    struct tm parts;
    return time && ASN1_TIME_to_tm(time, &parts) && seconds_of(&parts, out_s);
}

struct utc_text utc_format(uint64_t time_s) {
    struct utc_text out = {0};
    struct tm parts;
    time_t time = (time_t)time_s;
    if (!gmtime_r(&time, &parts) || !strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts)) {
        return (struct utc_text){"an impossible time"};
    }
    return out;
}
