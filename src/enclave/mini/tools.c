#include "enclave/mini/tools.h"

#include "enclave/auth/rule.h"
#include "enclave/json/exports.h"
#include "enclave/json/lower.h"
#include "enclave/json/names.h"
#include "wire/json_write.h"

#define PART_COST_NS 150

static RESULT write_keywords(const struct json_writer *writer, const struct type *type, struct err *err);

static RESULT write_schema(const struct json_writer *writer, const struct type *type, struct err *err) {
    json_open(writer->out, '{');
    TRY(write_keywords(writer, type, err));
    json_close(writer->out, '}');
    return json_writer_step(writer, 0, err);
}

static RESULT write_names(const struct json_writer *writer, const char *key, const struct type *type,
                          bool skips_options, struct err *err) {
    json_key(writer->out, key);
    json_open(writer->out, '[');
    for (uint32_t i = 0; i < type->member_count; i++) {
        bool is_skipped = skips_options && type->members[i].type->kind == TYPE_OPTION;
        TRY(is_skipped ? OK : json_writer_string(writer, type->members[i].name, err));
    }
    json_close(writer->out, ']');
    return OK;
}

static void open_properties(struct buf *out) {
    json_member_text(out, "type", "object");
    json_key(out, "properties");
    json_open(out, '{');
}

// For a record or a result.
static RESULT write_object(const struct json_writer *writer, const struct type *type, struct err *err) {
    open_properties(writer->out);
    for (uint32_t i = 0; i < type->member_count; i++) {
        if (type->members[i].type) {
            TRY(json_writer_key(writer, json_member_name(type, i), err));
            TRY(write_schema(writer, type->members[i].type, err));
        }
    }
    json_close(writer->out, '}');
    return type->kind == TYPE_RECORD ? write_names(writer, "required", type, false, err) : OK;
}

// As a call takes it: an object whose one key is the case.
static RESULT write_variant(const struct json_writer *writer, const struct type *type, struct err *err) {
    json_key(writer->out, "oneOf");
    json_open(writer->out, '[');
    for (const struct member *each = type->members; each < type->members + type->member_count; each++) {
        json_open(writer->out, '{');
        open_properties(writer->out);
        TRY(json_writer_key(writer, each->name, err));
        TRY(write_schema(writer, each->type, err));
        buf_put_text(writer->out, "},\"required\":[");
        TRY(json_writer_string(writer, each->name, err));
        buf_put_text(writer->out, "],\"additionalProperties\":false}");
    }
    json_close(writer->out, ']');
    return OK;
}

static RESULT write_tuple(const struct json_writer *writer, const struct type *type, struct err *err) {
    buf_put_text(writer->out, "\"type\":\"array\",\"prefixItems\":[");
    for (uint32_t i = 0; i < type->member_count; i++) {
        TRY(write_schema(writer, type->members[i].type, err));
    }
    buf_put_text(writer->out, "],\"items\":false");
    return OK;
}

static const char *simple_name(const struct type *type) {
    static const char *const names[TYPE_KIND_COUNT] = {
        [TYPE_BOOL] = "boolean", [TYPE_F32] = "number",    [TYPE_F64] = "number",
        [TYPE_CHAR] = "string",  [TYPE_STRING] = "string",
    };
    if (!type) {
        return "null";
    }
    return type->kind >= TYPE_S8 && type->kind <= TYPE_U64 ? "integer" : names[type->kind];
}

// Writes the first members of an object. A NULL type is that of a case without a payload.
static result write_keywords(const struct json_writer *writer, const struct type *type, struct err *err) {
    struct buf *out = writer->out;
    TRY(json_writer_step(writer, PART_COST_NS, err));
    if (simple_name(type)) {
        json_member_text(out, "type", simple_name(type));
        return OK;
    }
    switch (type->kind) {
    case TYPE_LIST:
        buf_put_text(out, "\"type\":\"array\",\"items\":");
        return write_schema(writer, type->element, err);
    case TYPE_OPTION:
        buf_put_text(out, "\"anyOf\":[");
        TRY(write_schema(writer, type->members[CASE_SOME].type, err));
        buf_put_text(out, ",{\"type\":\"null\"}]");
        return OK;
    case TYPE_ENUM:
        json_member_text(out, "type", "string");
        return write_names(writer, "enum", type, false, err);
    case TYPE_FLAGS:
        buf_put_text(out, "\"type\":\"array\",\"items\":{\"type\":\"string\"");
        TRY(write_names(writer, "enum", type, false, err));
        buf_put_text(out, "},\"uniqueItems\":true");
        return OK;
    case TYPE_TUPLE:
        return write_tuple(writer, type, err);
    case TYPE_VARIANT:
        return write_variant(writer, type, err);
    default:
        return write_object(writer, type, err);
    }
}

static RESULT write_input(const struct json_writer *writer, const struct description *about,
                          const struct component_export *function, struct err *err) {
    const struct type *parameters = function->type.parameters;
    json_open(writer->out, '{');
    open_properties(writer->out);
    for (const struct member *each = parameters->members; each < parameters->members + parameters->member_count;
         each++) {
        TRY(json_writer_key(writer, each->name, err));
        json_open(writer->out, '{');
        TRY(write_keywords(writer, each->type, err));
        TRY(description_of_parameter(about, function, each->name, writer, err));
        json_close(writer->out, '}');
    }
    json_close(writer->out, '}');
    TRY(write_names(writer, "required", parameters, true, err));
    json_close(writer->out, '}');
    return OK;
}

result json_tools(const struct component *component, const struct description *about, const char *schema_key,
                  struct buf *out, struct err *err) {
    const struct json_writer writer = {out, "the list of tools"};
    struct function_name configure = function_name_parse(about->configure);
    json_open(out, '[');
    for (size_t i = 0; i < component_export_count(component); i++) {
        const struct component_export *function = component_export_at(component, i);
        TRY(json_writer_step(&writer, PART_COST_NS, err));
        if (!json_can_call(&function->type) ||
            function_name_covers(configure, function_name_new(function->interface, function->name))) {
            continue;
        }
        json_open(out, '{');
        TRY(json_export_name(&writer, function, err));
        TRY(description_of_function(about, function, &writer, err));
        json_key(out, schema_key);
        TRY(write_input(&writer, about, function, err));
        json_close(out, '}');
    }
    json_close(out, ']');
    return buf_finish(out, writer.what, err);
}
