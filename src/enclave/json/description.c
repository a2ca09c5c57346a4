#include "enclave/json/description.h"

#include "enclave/store/record.h"
#include "enclave/task/task.h"
#include "wire/json_write.h"

#define ANNOTATION_COST_NS 40

struct subject {
    bool is_interface;
    struct slice name;
    struct slice parameter;
};

// These keys have a meaning of their own, even if a function has that name.
static bool is_directive(struct slice key) {
    return slice_is(key, "egress") || slice_is(key, "config-api");
}

// A key is "NAME", "NAME.PARAMETER", ".../funcs/NAME" or ".../interfaces/NAME".
static bool is_about(struct slice key, struct subject subject) {
    struct slice folder = {0};
    struct slice name = key;
    if (slice_split_last(key, '/', &folder, &name)) {
        return !subject.parameter.len && slice_equal(name, subject.name) &&
               slice_skip_suffix(&folder, subject.is_interface ? "interfaces" : "funcs");
    }
    struct slice parameter = key;
    name = slice_take_field(&parameter, '.');
    return !subject.is_interface && !is_directive(key) && slice_equal(name, subject.name) &&
           slice_equal(parameter, subject.parameter);
}

static result describe(const struct description *about, struct subject subject, const struct json_writer *writer,
                       struct err *err) {
    struct slice found = {0};
    for (struct slice rest = about->annotations, key, text; record_take(&rest, &key, &text);) {
        found = is_about(key, subject) ? text : found;
        TRY(task_step(ANNOTATION_COST_NS + key.len, err));
    }
    if (!found.len) {
        return OK;
    }
    json_key(writer->out, "description");
    return json_writer_string(writer, found, err);
}

result description_of_interface(const struct description *about, struct slice interface,
                                const struct json_writer *writer, struct err *err) {
    struct slice path = slice_take_field(&interface, '@');
    struct slice package;
    struct slice name;
    return describe(about, (struct subject){true, slice_split_last(path, '/', &package, &name) ? name : path}, writer,
                    err);
}

result description_of_function(const struct description *about, const struct component_export *function,
                               const struct json_writer *writer, struct err *err) {
    return describe(about, (struct subject){.name = function->name}, writer, err);
}

result description_of_parameter(const struct description *about, const struct component_export *function,
                                struct slice parameter, const struct json_writer *writer, struct err *err) {
    return describe(about, (struct subject){.name = function->name, .parameter = parameter}, writer, err);
}
