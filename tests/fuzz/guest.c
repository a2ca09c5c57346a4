#include "guest.h"

#include "enclave/component/component.h"
#include "enclave/component/flatten.h"
#include "enclave/component/imports.h"
#include "enclave/component/instance.h"
#include "enclave/engine/engine.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "fuzz.h"

#include <sanitizer/lsan_interface.h>

__asm__(".pushsection .rodata\n guest_start: .incbin \"" GUEST_PATH "\"\n guest_end: .popsection");
extern const uint8_t guest_start[], guest_end[];

static struct component *component;

void guest_set_up(void) {
    static struct core_module module;
    static const struct host_imports no_imports;
    DEFER(flattened_free) struct flattened flattened = {0};
    DEFER(buf_free) struct buf code = buf_with_limit(MIB);
    void *run = NULL;
    fuzz_must(engine_init((struct engine_options){.has_signal_traps = false}, fuzz_err));
    fuzz_must(
        component_flatten(slice_new(guest_start, (uintptr_t)guest_end - (uintptr_t)guest_start), &flattened, fuzz_err));
    fuzz_must(component_new(buf_slice(&flattened.plan), &no_imports, ledger_system(), &component, fuzz_err));
    fuzz_must(engine_compile(flattened.modules[0], &code, fuzz_err));
    fuzz_must(arena_alloc(ledger_system(), code.len, &run, fuzz_err));
    memcpy(run, code.data, code.len);
    fuzz_must(core_module_load(&module, component_stack_class(component), run, code.len, fuzz_err));
    component_set_module(component, 0, &module);
    // The leak check does not look in the arena by itself.
    __lsan_register_root_region(component, arena_size_of(component));
}

struct visit {
    void (*use)(struct crossing *crossing, void *context);
    void *context;
};

static result visit_and_leave(void *context, struct place arguments, struct err *err) {
    const struct visit *visit = context;
    visit->use(arguments.crossing, visit->context);
    return FAIL(err, ERR_CANCELLED, "the visit is over");
}

void guest_visit(unsigned encoding, void (*use)(struct crossing *crossing, void *context), void *context) {
    struct account account;
    account_init(&account, ledger_tenants(), "the guest's memory", SIZE_MAX);
    struct instance_limits limits = {UINT32_MAX, &account, &account, .handles_max = 64};
    struct instance *instance = NULL;
    if (fuzz_ok(instance_new(component, &limits, NULL, &instance, fuzz_err)) &&
        fuzz_ok(instance_start(instance, fuzz_err))) {
        const struct component_export *function = component_export_at(component, encoding % ENCODING_COUNT);
        struct instance_caller caller = {visit_and_leave, NULL, &(struct visit){use, context}};
        fuzz_try(instance_call(instance, function, &caller, fuzz_err));
    }
    instance_freep(&instance);
    ASSERT(!account.used);
}
