// Component binaries, behind the validator as in the compiling instance, and plans.
#include "enclave/apps/access.h"
#include "enclave/calls/world.h"
#include "enclave/compile/annotations.h"
#include "enclave/compile/module.h"
#include "enclave/component/component.h"
#include "enclave/component/flatten.h"
#include "enclave/engine/engine.h"
#include "enclave/json/exports.h"
#include "enclave/json/schema.h"
#include "enclave/memory/ledger.h"
#include "enclave/mini/tools.h"
#include "fuzz.h"

void fuzz_set_up(void) {
    fuzz_must(engine_init((struct engine_options){.has_signal_traps = false}, fuzz_err));
}

static void expect_json_unless_failed(result outcome, const struct buf *out) {
    if (fuzz_ok(outcome)) {
        fuzz_expect_json(out);
    }
}

static void describe(const struct component *component, struct slice annotations) {
    DEFER(release_settings_free) struct release_settings settings = {0};
    fuzz_try(access_settle(&settings, component, annotations, NULL, fuzz_err));
    struct description about = {.name = SLICE("app"), .annotations = annotations, .has_tools = true};
    struct buf *out[] = {fuzz_buf(), fuzz_buf(), fuzz_buf()};
    expect_json_unless_failed(json_exports(component, out[0], fuzz_err), out[0]);
    expect_json_unless_failed(json_schema_reply(component, &about, out[1], fuzz_err), out[1]);
    expect_json_unless_failed(json_tools(component, &about, "input_schema", out[2], fuzz_err), out[2]);
}

static void binary(struct slice wasm) {
    DEFER(flattened_free) struct flattened flattened = {0};
    if (!fuzz_ok(component_flatten(wasm, &flattened, fuzz_err))) {
        return;
    }
    for (size_t i = 0; i < flattened.module_count; i++) {
        fuzz_must(engine_validate(flattened.modules[i], fuzz_err));
        fuzz_try(module_identify(flattened.modules[i], &(struct module_id){0}, fuzz_err));
    }
    DEFER(buf_free) struct buf annotations = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    bool is_annotated = fuzz_ok(annotations_extract(wasm, &annotations, fuzz_err));
    DEFER(component_freep) struct component *component = NULL;
    result linked = component_new(buf_slice(&flattened.plan), &guest_world, ledger_system(), &component, fuzz_err);
    // The flattener must write no plan that the server calls damaged.
    fuzz_must(linked.code == ERR_MALFORMED ? linked : OK);
    if (fuzz_ok(linked) && is_annotated) {
        describe(component, buf_slice(&annotations));
    }
}

// Only a module with much code and much data is split. So `nop`s go between three parts: 64 KiB, then 1 MiB.
static void padded_binary(struct slice in) {
    static const size_t padding[] = {64 * KIB, MIB, 0};
    DEFER(buf_free) struct buf wasm = buf_with_limit(2 * MIB);
    for (size_t i = 0; i < COUNT_OF(padding); i++) {
        buf_put(&wasm, fuzz_part(&in));
        if (padding[i]) {
            memset(buf_extend(&wasm, padding[i]), 1, padding[i]);
        }
    }
    binary(fuzz_copy(buf_slice(&wasm)));
}

static void raw_plan(struct slice plan) {
    DEFER(component_freep) struct component *component = NULL;
    if (fuzz_ok(component_new(plan, &guest_world, ledger_system(), &component, fuzz_err))) {
        describe(component, SLICE(""));
    }
}

void fuzz_one(struct slice in) {
    uint8_t choice = fuzz_u8(&in);
    (choice == 'S' ? padded_binary : choice % 2 ? raw_plan : binary)(fuzz_copy(in));
}
