// Values in the canonical ABI, valid or not: a byte of options, a type, core values, and then the guest's memory.
// Lifting a value to JSON and transferring it to another instance must agree on whether it is valid, and on what it is.
#include "enclave/component/flat.h"
#include "enclave/component/layout.h"
#include "enclave/component/running.h"
#include "enclave/component/transfer.h"
#include "enclave/json/lift.h"
#include "fuzz.h"
#include "guest.h"
#include "types.h"

struct trial {
    uint8_t options;
    const struct type *type;
    struct slice flat;
    struct slice memory;
    struct value source;
    struct buf *json;
    enum err_code lifting;
};

void fuzz_set_up(void) {
    guest_set_up();
}

static void transfer(struct crossing *crossing, void *context) {
    const struct trial *trial = context;
    result moved = transfer_value(trial->source, (struct place){trial->type, crossing, 0}, fuzz_err);
    if (!fuzz_ok(moved) || trial->type->has_handles) {
        return;
    }
    ASSERT(trial->lifting != ERR_TRAP);
    struct buf *json = fuzz_buf();
    result lifted = json_lift_bare((struct value){trial->type, crossing, 0}, json, fuzz_err);
    ASSERT(lifted.code != ERR_TRAP);
    ASSERT(failed(lifted) || trial->lifting || slice_equal(buf_slice(json), buf_slice(trial->json)));
}

static void lift(struct crossing *crossing, void *context) {
    struct trial *trial = context;
    for (uint32_t i = 0; i < 6; i++) {
        struct handle handle = {&types_resources[i % 2], i, .is_own = i < 4};
        fuzz_must(handles_add(&crossing->side->handles, handle, &(uint32_t){0}, fuzz_err));
    }
    fuzz_must(crossing_check(crossing, 0, GUEST_OWN_BYTES, 8, "the start", fuzz_err));
    struct slice memory = slice_take_up_to(&trial->memory, GUEST_OWN_BYTES);
    ASSERT(slice_take_copy(&memory, crossing_at(crossing, 0, memory.len), memory.len));

    uint64_t values[FLAT_PARAMETERS_MAX];
    unsigned flat_max = trial->options & 0x10 ? FLAT_PARAMETERS_MAX : FLAT_RESULTS_MAX;
    for (unsigned i = 0; i < FLAT_PARAMETERS_MAX; i++) {
        // An i32 or an f32 comes zero-extended.
        bool is_wide = !type_is_spilled(trial->type, flat_max) && trial->type->flat_types >> 2 * i & 1;
        values[i] = fuzz_number(&trial->flat, is_wide ? 8 : 4);
    }
    trial->source = (struct value){trial->type, crossing, SCRATCH_PARAMETERS};
    if (!fuzz_ok(flat_lift(&trial->source, flat_max, values, fuzz_err))) {
        return;
    }
    if (!trial->type->has_handles) {
        result lifted = json_lift_bare(trial->source, trial->json, fuzz_err);
        trial->lifting = lifted.code;
        if (fuzz_ok(lifted)) {
            fuzz_expect_json(trial->json);
            fuzz_try(json_lift_reply(trial->source, fuzz_buf(), fuzz_err));
        }
    }
    guest_visit(trial->options >> 2 & 3, transfer, trial);
}

static void run(struct slice in) {
    struct trial trial = {.options = fuzz_u8(&in), .json = fuzz_buf()};
    struct slice letters = fuzz_part(&in);
    trial.type = types_take(&letters);
    trial.flat = fuzz_part(&in);
    trial.memory = in;
    guest_visit(trial.options & 3, lift, &trial);
}

void fuzz_one(struct slice in) {
    fuzz_in_task(run, in, NULL);
}
