#include "cli/sample_call.h"

#include "cli/kit/output.h"
#include "wire/json_write.h"

#include <string.h>

static const struct {
    const char *kind;
    const char *json;
} plain_samples[] = {
    {"string", "\"text\""}, {"char", "\"a\""}, {"bool", "true"}, {"list", "[]"}, {"flags", "[]"}, {"option", "null"},
};

static void put_sample(struct buf *out, struct json_object *type);

static void put_fields(struct buf *out, struct json_object *fields, size_t count) {
    json_open(out, '{');
    for (size_t i = 0; i < min_u64(count, document_count(fields)); i++) {
        json_key(out, document_text(document_item(fields, i), "name"));
        put_sample(out, document_member(document_item(fields, i), "type"));
    }
    json_close(out, '}');
}

static void put_plain_sample(struct buf *out, const char *kind) {
    const char *json = *kind ? "1" : "null";
    for (size_t i = 0; i < COUNT_OF(plain_samples); i++) {
        json = strcmp(kind, plain_samples[i].kind) == 0 ? plain_samples[i].json : json;
    }
    json_separate(out);
    buf_put_text(out, json);
}

// The parser's limit on depth bounds the recursion.
static void put_sample(struct buf *out, struct json_object *type) {
    const char *kind = document_text(type, "kind");
    if (strcmp(kind, "record") == 0) {
        put_fields(out, document_member(type, "fields"), SIZE_MAX);
    } else if (strcmp(kind, "variant") == 0) {
        put_fields(out, document_member(type, "cases"), 1);
    } else if (strcmp(kind, "enum") == 0) {
        json_string(out, slice_from_text(document_item_text(document_member(type, "names"), 0)));
    } else if (strcmp(kind, "result") == 0) {
        json_open(out, '{');
        json_key(out, "ok");
        put_sample(out, document_member(type, "ok"));
        json_close(out, '}');
    } else if (strcmp(kind, "tuple") == 0) {
        struct json_object *elements = document_member(type, "elements");
        json_open(out, '[');
        for (size_t i = 0; i < document_count(elements); i++) {
            put_sample(out, document_item(elements, i));
        }
        json_close(out, ']');
    } else {
        put_plain_sample(out, kind);
    }
}

bool sample_call_put(struct buf *out, struct json_object *schema) {
    struct json_object *interfaces = document_member(schema, "interfaces");
    struct json_object *interface = NULL;
    struct json_object *function = document_item(document_member(schema, "functions"), 0);
    for (size_t i = 0; !function && i < document_count(interfaces); i++) {
        interface = document_item(interfaces, i);
        function = document_item(document_member(interface, "functions"), 0);
    }
    if (!function) {
        return false;
    }
    DEFER(buf_free) struct buf word = buf_with_limit(OUTPUT_MAX_BYTES);
    buf_printf(&word, "%s%s%s", document_text(interface, "name"), interface ? "/" : "",
               document_text(function, "name"));
    buf_put_u8(out, ' ');
    output_put_shell_word(out, buf_slice(&word));
    struct json_object *parameters = document_member(function, "params");
    if (document_count(parameters)) {
        buf_clear(&word);
        put_fields(&word, parameters, SIZE_MAX);
        buf_put_u8(out, ' ');
        output_put_shell_word(out, buf_slice(&word));
    }
    return true;
}
