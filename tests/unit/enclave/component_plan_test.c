// Uses a guest that `make test` builds: C with printf, so with the preview-1 adapter and much of WASI.
#include "unit.h"

#include "enclave/component/flatten.h"
#include "enclave/component/plan.h"
#include "enclave/engine/engine.h"
#include "enclave/memory/ledger.h"

#include <stdio.h>

static const struct host_imports no_imports;

static struct slice read_guest(void) {
    static uint8_t wasm[MIB];
    static size_t len;
    if (!len) {
        EXPECT_OK(engine_init((struct engine_options){0}, unit_err));
        FILE *file = fopen("build/tests/guests/printer.wasm", "rb");
        ASSERT(file);
        len = fread(wasm, 1, sizeof wasm, file);
        fclose(file);
    }
    return slice_new(wasm, len);
}

static result flatten(struct slice wasm) {
    DEFER(flattened_free) struct flattened flattened = {0};
    return component_flatten(wasm, &flattened, unit_err);
}

// The account shows whether a failure leaves anything behind.
static result load(struct slice plan) {
    struct account account;
    account_init(&account, ledger_tenants(), "the test's memory", SIZE_MAX);
    struct component *component = NULL;
    result outcome = component_new(plan, &no_imports, &account, &component, unit_err);
    component_freep(&component);
    assert_int_equal(account.used, 0);
    return outcome;
}

TEST(flatten_names_what_a_file_is_instead) {
    EXPECT_ERR(flatten(SLICE("")), ERR_MALFORMED, "empty");
    EXPECT_ERR(flatten(SLICE("PK\3\4")), ERR_MALFORMED, "not WebAssembly");
    EXPECT_ERR(flatten(SLICE("\xEF\xBB\xBF\r\n(component)")), ERR_MALFORMED, "wasm-tools parse");
    EXPECT_ERR(flatten(SLICE("\177ELF\2\1")), ERR_UNSUPPORTED, "native code");
    EXPECT_ERR(flatten(SLICE("\0asm\1\0\0\0")), ERR_UNSUPPORTED, "core module");
    EXPECT_ERR(flatten(SLICE("\0asm\x0D\0\1\0\7\3\1\x66\0")), ERR_UNSUPPORTED, "`stream`");
}

TEST(flatten_takes_or_refuses_a_damaged_component_and_its_plan_always_parses) {
    struct slice wasm = read_guest();
    DEFER(buf_free) struct buf damaged = buf_with_limit(MIB);
    buf_put(&damaged, wasm);
    int accepted = 0;
    for (int round = 0; round < 1000; round++) {
        // The component's own sections lie before and after its largest modules.
        size_t distance = unit_random(4 * KIB);
        size_t at = unit_random(2) ? distance : wasm.len - 1 - distance;
        damaged.data[at] ^= (uint8_t)(1U << unit_random(8));
        DEFER(flattened_free) struct flattened flattened = {0};
        if (!failed(component_flatten(buf_slice(&damaged), &flattened, unit_err))) {
            enum err_code code = load(buf_slice(&flattened.plan)).code;
            assert_true(code == ERR_NONE || code == ERR_UNSUPPORTED);
            accepted++;
        }
        damaged.data[at] = wasm.data[at];
    }
    assert_in_range(accepted, 1, 999);
}

TEST(plan_is_refused_when_cut_short_and_safe_to_read_when_damaged) {
    DEFER(flattened_free) struct flattened flattened = {0};
    EXPECT_OK(component_flatten(read_guest(), &flattened, unit_err));
    struct buf *plan = &flattened.plan;
    EXPECT_OK(load(buf_slice(plan)));
    for (int round = 0; round < 2000; round++) {
        size_t at = unit_random(plan->len);
        EXPECT_ERR(load(slice_new(plan->data, at)), ERR_MALFORMED, "damaged");
        uint8_t original = plan->data[at];
        plan->data[at] = (uint8_t)unit_random(256);
        enum err_code code = load(buf_slice(plan)).code;
        assert_true(code == ERR_NONE || code == ERR_MALFORMED || code == ERR_UNSUPPORTED);
        plan->data[at] = original;
    }
}
