#include "enclave/compile/artifact.h"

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

result artifact_build(struct slice wasm, struct blob_writer *writer, struct err *err) {
    DEFER(flattened_free) struct flattened flattened = {0};
    TRY(component_flatten(wasm, &flattened, err));
    TRY(blob_writer_bind(writer, job_code_secret(), err));
    TRY(write_part(writer, buf_slice(&flattened.plan), err));
    for (size_t i = 0; i < flattened.module_count; i++) {
        DEFER(buf_free) struct buf code = buf_with_limit(MODULE_CODE_MAX_BYTES);
        TRY(engine_compile(flattened.modules[i], &code, err));
        TRY(write_part(writer, buf_slice(&code), err));
    }
    return OK;
}

size_t artifact_loaded_bytes(const struct blob_ref *artifact) {
    return artifact->size + artifact->size / RECORDS_FRACTION + RECORDS_MIN_BYTES;
}

static result load_plan(struct blob_reader *reader, const struct host_imports *imports, struct account *account,
                        struct component **out, struct err *err) {
    uint64_t len = 0;
    TRY(blob_read(reader, &len, sizeof len, err));
    DEFER(buf_free) struct buf plan = buf_with_limit(COMPONENT_PLAN_MAX_BYTES);
    TRY(sliced_reserve(&plan, len, "the component's plan", err));
    TRY(blob_read(reader, buf_extend(&plan, len), len, err));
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

result artifact_load(const struct blob_ref *artifact, const struct host_imports *imports, struct account *account,
                     bool with_code, struct component **out, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_LOAD);
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    DEFER(component_freep) struct component *component = NULL;
    TRY(blob_reader_new(artifact, &reader, err));
    TRY(blob_reader_bind(reader, job_code_secret(), err));
    TRY(load_plan(reader, imports, account, &component, err));
    for (size_t i = 0; with_code && i < component_module_count(component); i++) {
        TRY(load_module(reader, component, i, account, err));
    }
    *out = TAKE(component);
    return OK;
}
