#include "enclave/json/schema.h"

#include "enclave/json/lower.h"
#include "enclave/json/writer.h"
#include "wire/json_write.h"

#define PART_COST_NS 150

static RESULT write_type(const struct json_writer *writer, const struct type *type, struct err *err);

// Writes nothing for a NULL type.
static RESULT write_keyed_type(const struct json_writer *writer, const char *key, const struct type *type,
                               struct err *err) {
    if (!type) {
        return OK;
    }
    json_key(writer->out, key);
    return write_type(writer, type, err);
}

static RESULT open_named(const struct json_writer *writer, struct slice name, struct err *err) {
    json_open(writer->out, '{');
    json_key(writer->out, "name");
    return json_writer_string(writer, name, err);
}

static RESULT write_named_type(const struct json_writer *writer, const struct member *member, struct err *err) {
    TRY(open_named(writer, member->name, err));
    TRY(write_keyed_type(writer, "type", member->type, err));
    json_close(writer->out, '}');
    return OK;
}

static RESULT write_members(const struct json_writer *writer, const char *key, const struct type *type,
                            struct err *err) {
    json_key(writer->out, key);
    json_open(writer->out, '[');
    for (uint32_t i = 0; i < type->member_count; i++) {
        const struct member *member = &type->members[i];
        if (type->kind == TYPE_TUPLE) {
            TRY(write_type(writer, member->type, err));
        } else if (type->kind == TYPE_ENUM || type->kind == TYPE_FLAGS) {
            TRY(json_writer_string(writer, member->name, err));
        } else {
            TRY(write_named_type(writer, member, err));
        }
    }
    json_close(writer->out, ']');
    return OK;
}

static RESULT write_parts(const struct json_writer *writer, const struct type *type, struct err *err) {
    switch (type->kind) {
    case TYPE_LIST:
        return write_keyed_type(writer, "element", type->element, err);
    case TYPE_OPTION:
        return write_keyed_type(writer, "inner", type->members[CASE_SOME].type, err);
    case TYPE_RESULT:
        TRY(write_keyed_type(writer, "ok", type->members[CASE_OK].type, err));
        return write_keyed_type(writer, "err", type->members[CASE_ERROR].type, err);
    case TYPE_RECORD:
        return write_members(writer, "fields", type, err);
    case TYPE_TUPLE:
        return write_members(writer, "elements", type, err);
    case TYPE_VARIANT:
        return write_members(writer, "cases", type, err);
    case TYPE_ENUM:
    case TYPE_FLAGS:
        return write_members(writer, "names", type, err);
    default:
        return OK;
    }
}

static result write_type(const struct json_writer *writer, const struct type *type, struct err *err) {
    json_open(writer->out, '{');
    json_member_text(writer->out, "kind", type_kind_name(type->kind));
    TRY(json_writer_step(writer, PART_COST_NS, err));
    TRY(write_parts(writer, type, err));
    json_close(writer->out, '}');
    return json_writer_step(writer, 0, err);
}

static RESULT write_parameters(const struct json_writer *writer, const struct description *about,
                               const struct component_export *function, struct err *err) {
    json_key(writer->out, "params");
    json_open(writer->out, '[');
    for (uint32_t i = 0; i < function->type.parameters->member_count; i++) {
        const struct member *parameter = &function->type.parameters->members[i];
        TRY(open_named(writer, parameter->name, err));
        TRY(write_keyed_type(writer, "type", parameter->type, err));
        TRY(description_of_parameter(about, function, parameter->name, writer, err));
        json_close(writer->out, '}');
    }
    json_close(writer->out, ']');
    return OK;
}

static RESULT write_function(const struct json_writer *writer, const struct description *about,
                             const struct component_export *function, struct err *err) {
    TRY(open_named(writer, function->name, err));
    TRY(description_of_function(about, function, writer, err));
    TRY(write_parameters(writer, about, function, err));
    json_key(writer->out, "results");
    json_open(writer->out, '[');
    if (function->type.result) {
        TRY(write_named_type(writer, &(struct member){.name = SLICE("ret0"), .type = function->type.result}, err));
    }
    buf_put_text(writer->out, "]}");
    return json_writer_step(writer, PART_COST_NS, err);
}

// Starts a "functions" array for `function`, after ending that of `previous`, which is NULL for the first.
static RESULT start_group(const struct json_writer *writer, const struct description *about,
                          const struct component_export *previous, const struct component_export *function,
                          struct err *err) {
    if (function->interface.len) {
        buf_put_text(writer->out, previous ? "]}" : ",\"interfaces\":[");
        TRY(open_named(writer, function->interface, err));
        TRY(description_of_interface(about, function->interface, writer, err));
    }
    json_key(writer->out, "functions");
    json_open(writer->out, '[');
    return OK;
}

// Writes the member "interfaces", or else "functions", unless it would be empty. The exports of one interface are
// next to each other.
static RESULT write_exports(const struct json_writer *writer, const struct description *about,
                            const struct component *component, bool in_interfaces, struct err *err) {
    const struct component_export *previous = NULL;
    for (size_t i = 0; i < component_export_count(component); i++) {
        const struct component_export *function = component_export_at(component, i);
        TRY(json_writer_step(writer, 10 + function->interface.len / 8, err));
        if ((function->interface.len > 0) != in_interfaces || !json_can_call(&function->type)) {
            continue;
        }
        if (!previous || !slice_equal(previous->interface, function->interface)) {
            TRY(start_group(writer, about, previous, function, err));
        }
        TRY(write_function(writer, about, function, err));
        previous = function;
    }
    if (previous) {
        buf_put_text(writer->out, in_interfaces ? "]}]" : "]");
    }
    return OK;
}

result json_schema_reply(const struct component *component, const struct description *about, struct buf *out,
                         struct err *err) {
    const struct json_writer writer = {out, "the schema"};
    buf_put_text(out, "{\"status\":\"schema\",\"schema\":");
    TRY(open_named(&writer, about->name, err));
    json_key(out, "hostname");
    TRY(json_writer_string(&writer, about->hostname, err));
    TRY(write_exports(&writer, about, component, false, err));
    TRY(write_exports(&writer, about, component, true, err));
    json_member_bool(out, "mcp_enabled", about->has_tools);
    buf_put_text(out, "}}");
    return buf_finish(out, writer.what, err);
}
