#include "enclave/compile/artifact.h"

#include "enclave/compile/annotations.h"
#include "enclave/compile/job.h"
#include "enclave/component/flatten.h"
#include "enclave/engine/engine.h"
#include "enclave/memory/arena.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"
#include "enclave/task/wipe.h"

#define MODULE_CODE_MAX_BYTES GIB
// Wasmtime's records of a module, which grow with it, and the rounding of each part to pages.
#define RECORDS_MIN_BYTES (32 * KIB)
#define RECORDS_FRACTION 16
// Wasmtime parses those records in one step.
#define MODULE_LOAD_COST_NS (100 * NS_PER_US)

static result write_part(struct blob_writer *writer, struct slice part, struct err *err) {
    uint64_t len = part.len;
    TRY(blob_write(writer, SLICE_OF(len), err));
    return blob_write(writer, part, err);
}

static result secret_for(const struct digest *source, struct key *out, struct err *err) {
    return key_derive(job_code_secret(), "artifact", SLICE_OF(*source), out, err);
}

result artifact_build(struct slice wasm, const struct digest *wasm_hash, struct blob_writer *writer, struct err *err) {
    DEFER(flattened_free) struct flattened flattened = {0};
    TRY(component_flatten(wasm, &flattened, err));
    DEFER(key_wipe) struct key secret = {0};
    TRY(secret_for(wasm_hash, &secret, err));
    TRY(blob_writer_bind(writer, &secret, err));
    DEFER(buf_free) struct buf annotations = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    TRY(annotations_extract(wasm, &annotations, err));
    TRY(write_part(writer, buf_slice(&annotations), err));
    TRY(write_part(writer, buf_slice(&flattened.plan), err));
    for (size_t i = 0; i < flattened.module_count; i++) {
        DEFER(buf_free) struct buf code = buf_with_limit(MODULE_CODE_MAX_BYTES);
        TRY(engine_compile(flattened.modules[i], &code, err));
        TRY(write_part(writer, buf_slice(&code), err));
    }
    return OK;
}

size_t artifact_loaded_bytes(const struct artifact *artifact) {
    return artifact->blob.size + artifact->blob.size / RECORDS_FRACTION + RECORDS_MIN_BYTES;
}

static result read_part(struct blob_reader *reader, const char *what, struct buf *out, struct err *err) {
    uint64_t len = 0;
    TRY(blob_read(reader, &len, sizeof len, err));
    TRY(sliced_reserve(out, len, what, err));
    return len ? blob_read(reader, buf_extend(out, len), len, err) : OK;
}

// The caller frees `reader` even on failure.
static result begin_reading(const struct artifact *artifact, struct blob_reader **reader, struct buf *annotations,
                            struct err *err) {
    DEFER(key_wipe) struct key secret = {0};
    TRY(secret_for(&artifact->source, &secret, err));
    TRY(blob_reader_new(&artifact->blob, reader, err));
    TRY(blob_reader_bind(*reader, &secret, err));
    *annotations = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    return read_part(*reader, "the component's annotations", annotations, err);
}

result artifact_read_annotations(const struct artifact *artifact, struct buf *out, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    return begin_reading(artifact, &reader, out, err);
}

static result load_plan(struct blob_reader *reader, const struct host_imports *imports, struct account *account,
                        struct component **out, struct err *err) {
    DEFER(buf_free) struct buf plan = buf_with_limit(COMPONENT_PLAN_MAX_BYTES);
    TRY(read_part(reader, "the component's plan", &plan, err));
    return component_new(buf_slice(&plan), imports, account, out, err);
}

static void run_free(void **run) {
    if (*run) {
        arena_free(*run, SIZE_MAX);
    }
}

static result load_module(struct blob_reader *reader, struct component *component, size_t index,
                          struct account *account, struct err *err) {
    uint64_t len = 0;
    TRY(blob_read(reader, &len, sizeof len, err));
    DEFER(run_free) void *run = NULL;
    wipe_to_make_room(len);
    TRY(arena_alloc(account, len, &run, err));
    TRY(blob_read(reader, run, len, err));
    TRY(component_load_module(component, index, TAKE(run), len, err));
    return task_step(MODULE_LOAD_COST_NS, err);
}

result artifact_load(const struct artifact *artifact, const struct host_imports *imports, struct account *account,
                     bool with_code, struct component **out, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_LOAD);
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    DEFER(component_freep) struct component *component = NULL;
    DEFER(buf_free) struct buf annotations = {0};
    TRY(begin_reading(artifact, &reader, &annotations, err));
    buf_free(&annotations);
    TRY(load_plan(reader, imports, account, &component, err));
    for (size_t i = 0; with_code && i < component_module_count(component); i++) {
        TRY(load_module(reader, component, i, account, err));
    }
    *out = TAKE(component);
    return OK;
}
