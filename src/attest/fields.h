// Reading the JSON and the times that attestation deals in.
#pragma once

#include "base/buf.h"

#include <json-c/json.h>
#include <openssl/types.h>

#define FIELDS_DEPTH_MAX 16

// For DEFER.
static inline void fields_free(struct json_object **object) {
    json_object_put(*object);
}

// The text must be one JSON object, of at most `limit_bytes`. `what` names it in errors.
RESULT fields_parse(struct slice text, size_t limit_bytes, const char *what, struct json_object **out, struct err *err);

// These take any value as `object`, or NULL. A member that is missing or of another type gives NULL, empty or false.
struct json_object *fields_member(struct json_object *object, const char *key, enum json_type type);
struct slice fields_text(struct json_object *object, const char *key);
MUST_USE bool fields_number(struct json_object *object, const char *key, uint64_t *out);
MUST_USE bool fields_hex(struct json_object *object, const char *key, uint8_t *out, size_t len);
// NULL past the end, or if `array` is NULL.
struct json_object *fields_item(struct json_object *array, size_t index);

// "2027-01-02T03:04:05Z", or the same without seconds, as seconds since 1970.
MUST_USE bool utc_parse(struct slice text, uint64_t *out_s);
MUST_USE bool utc_from_asn1(const ASN1_TIME *time, uint64_t *out_s);

struct utc_text {
    char text[24];
};
struct utc_text utc_format(uint64_t time_s);
