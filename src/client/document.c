#include "client/document.h"

#include <limits.h>

// A schema spends up to three levels on each level of a type.
#define MAX_DEPTH 512

DEFINE_FREEP(struct json_tokener, json_tokener_free)

static struct json_object *of_type(struct json_object *value, enum json_type type) {
    return json_object_is_type(value, type) ? value : NULL;
}

static const char *as_text(struct json_object *value) {
    return of_type(value, json_type_string) ? json_object_get_string(value) : "";
}

result document_parse(struct slice text, struct json_object **out, struct err *err) {
    DEFER(json_tokener_freep) struct json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);
    REQUIRE_MEMORY(tokener, err);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    DEFER(json_object_putp) struct json_object *parsed = NULL;
    if (text.len && text.len <= INT_MAX) {
        parsed = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.len);
    }
    REQUIRE(of_type(parsed, json_type_object), err, ERR_MALFORMED,
            "the reply is not a JSON object; is this a Cloister server?");
    *out = TAKE(parsed);
    return OK;
}

struct json_object *document_member(struct json_object *object, const char *key) {
    return json_object_object_get(of_type(object, json_type_object), key);
}

const char *document_text(struct json_object *object, const char *key) {
    return as_text(document_member(object, key));
}

uint64_t document_number(struct json_object *object, const char *key) {
    return json_object_get_uint64(of_type(document_member(object, key), json_type_int));
}

bool document_flag(struct json_object *object, const char *key) {
    return json_object_get_boolean(of_type(document_member(object, key), json_type_boolean));
}

size_t document_count(struct json_object *array) {
    return of_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *document_item(struct json_object *array, size_t index) {
    return index < document_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

const char *document_item_text(struct json_object *array, size_t index) {
    return as_text(document_item(array, index));
}
