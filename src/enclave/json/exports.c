#include "enclave/json/exports.h"

#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#define EXPORT_COST_NS 200

result json_export_name(const struct json_writer *writer, const struct component_export *function, struct err *err) {
    DEFER(buf_free) struct buf path = buf_with_limit(writer->out->limit);
    if (function->interface.len) {
        TRY(sliced_append(&path, function->interface, writer->what, err));
        TRY(sliced_append(&path, SLICE("/"), writer->what, err));
    }
    TRY(sliced_append(&path, function->name, writer->what, err));
    json_key(writer->out, "name");
    TRY(json_writer_string(writer, buf_slice(&path), err));
    return json_writer_step(writer, EXPORT_COST_NS, err);
}

result json_exports(const struct component *component, struct buf *out, struct err *err) {
    const struct json_writer writer = {out, "the list of exports"};
    json_open(out, '[');
    for (size_t i = 0; i < component_export_count(component); i++) {
        const struct component_export *function = component_export_at(component, i);
        json_open(out, '{');
        TRY(json_export_name(&writer, function, err));
        json_member_u64(out, "param_count", function->type.parameters->member_count);
        json_member_u64(out, "result_count", function->type.result != NULL);
        json_close(out, '}');
    }
    json_close(out, ']');
    return buf_finish(out, writer.what, err);
}
