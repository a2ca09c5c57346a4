#include "enclave/engine/engine.h"

#include "enclave/engine/runtime.h"
#include "enclave/memory/arena.h"
#include "enclave/platform/platform.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// What a fiber holds besides the guest's frames: Wasmtime's own, and those of a host function that runs on it.
#define FIBER_SPARE_BYTES (24 * KIB)

static const size_t guest_stack_bytes[STACK_CLASS_COUNT] = {[STACK_SMALL] = 96 * KIB, [STACK_LARGE] = 512 * KIB};

// Wasmtime fixes the stack size for each engine, so there is one for each class. They run the same compiled code.
static wasm_engine_t *engines[STACK_CLASS_COUNT];
static char fingerprint[64];

wasm_engine_t *engine_of(enum stack_class stack_class) {
    ASSERT(engines[stack_class]);
    return engines[stack_class];
}

size_t stack_class_fiber_bytes(enum stack_class stack_class) {
    return guest_stack_bytes[stack_class] + FIBER_SPARE_BYTES;
}

result engine_failure(wasmtime_error_t *error, enum err_code code, struct err *err) {
    wasm_name_t message;
    wasmtime_error_message(error, &message);
    wasmtime_error_delete(error);
    // The text can span lines, and can quote names from the guest.
    char text[ERR_MESSAGE_MAX] = "";
    size_t len = 0;
    for (size_t i = 0; i < message.size && len + 1 < sizeof text; i++) {
        char letter = message.data[i];
        if (letter > ' ' && letter <= '~') {
            text[len++] = letter;
        } else if (len && text[len - 1] != ' ') {
            text[len++] = ' ';
        }
    }
    wasm_name_delete(&message);
    return FAIL(err, code, "%s", text);
}

static bool protect_code(void *code, size_t len, bool is_executable) {
    return platform_protect(code, len, PROT_READ | (is_executable ? PROT_EXEC : PROT_WRITE));
}

// In an enclave the host answers CPUID, so all that it gets to choose is one of two levels of x86-64.
static result pin_target(wasm_config_t *config, struct err *err) {
    static const char *const level_2[] = {"has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"};
    static const char *const level_3[] = {"has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"};
    wasmtime_error_t *error = wasmtime_config_target_set(config, "x86_64-unknown-linux-gnu");
    if (error) {
        return engine_failure(error, ERR_INTERNAL, err);
    }
    for (size_t i = 0; i < COUNT_OF(level_2); i++) {
        wasmtime_config_cranelift_flag_enable(config, level_2[i]);
    }
    bool has_level_3 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    for (size_t i = 0; has_level_3 && i < COUNT_OF(level_3); i++) {
        wasmtime_config_cranelift_flag_enable(config, level_3[i]);
    }
    return OK;
}

DEFINE_FREEP(wasm_config_t, wasm_config_delete)

static result make_engine(enum stack_class stack_class, struct engine_options options, struct err *err) {
    DEFER(wasm_config_deletep) wasm_config_t *config = wasm_config_new();
    TRY(pin_target(config, err));
    allocation_configure(config);
    wasmtime_config_consume_fuel_set(config, true);
    wasmtime_config_signals_based_traps_set(config, options.has_signal_traps);
    wasmtime_config_native_unwind_info_set(config, false);
    wasmtime_config_cranelift_opt_level_set(config, WASMTIME_OPT_LEVEL_SPEED);
    wasmtime_config_max_wasm_stack_set(config, guest_stack_bytes[stack_class]);
    wasmtime_config_async_stack_size_set(config, stack_class_fiber_bytes(stack_class));
    cloister_config_finish(config, ARENA_PAGE_BYTES, protect_code);
    engines[stack_class] = wasm_engine_new_with_config(TAKE(config));
    return OK;
}

static result warm_up(struct slice code, struct err *err) {
    DEFER(program_end) struct program program = {0};
    DEFER(core_module_end) struct core_module module = {0};
    DEFER(sandbox_end) struct sandbox sandbox = {0};
    program_init(&program, STACK_SMALL);
    void *run = NULL;
    TRY(arena_alloc(ledger_system(), code.len, &run, err));
    memcpy(run, code.data, code.len);
    TRY(core_module_load(&module, STACK_SMALL, run, code.len, err));
    sandbox_init(&sandbox, &program, (struct sandbox_limits){UINT64_MAX, ledger_system(), ledger_system()});
    const wasmtime_extern_t *no_imports = NULL;
    result outcome = sandbox_instantiate(&sandbox, &module, &no_imports, 0, (struct instance_size){0},
                                         &(wasmtime_instance_t){0}, err);
    ASSERT(failed(outcome));
    return outcome.code == ERR_TRAP ? OK : outcome;
}

result engine_init(struct engine_options options, struct err *err) {
    // (module (func unreachable) (start 0))
    const struct slice trapping = SLICE("\0asm\1\0\0\0\1\4\1\x60\0\0\3\2\1\0\x08\1\0\x0A\5\1\3\0\0\x0B");
    for (enum stack_class each = 0; each < STACK_CLASS_COUNT; each++) {
        TRY_CTX(make_engine(each, options, err), err, "cannot set up Wasmtime");
    }
    snprintf(fingerprint, sizeof fingerprint, "wasmtime " WASMTIME_VERSION " %016" PRIx64 " output %d",
             cloister_engine_settings_hash(engines[STACK_SMALL]), ENGINE_OUTPUT_VERSION);
    DEFER(buf_free) struct buf code = buf_with_limit(MIB);
    TRY(engine_compile(trapping, &code, err));
    TRY_CTX(warm_up(buf_slice(&code), err), err, "cannot run WebAssembly");
    return OK;
}

const char *engine_fingerprint(void) {
    return fingerprint;
}

result engine_validate(struct slice wasm, struct err *err) {
    wasmtime_error_t *error = cloister_validate(wasm.data, wasm.len, false);
    if (!error) {
        return OK;
    }
    wasmtime_error_t *despite_proposals = cloister_validate(wasm.data, wasm.len, true);
    if (despite_proposals) {
        wasmtime_error_delete(error);
        TRY_CTX(engine_failure(despite_proposals, ERR_MALFORMED, err), err, "the component is not valid");
    } else {
        TRY_CTX(engine_failure(error, ERR_UNSUPPORTED, err), err, "the component uses a feature that is not supported");
    }
    return OK;
}

result engine_compile(struct slice module, struct buf *out, struct err *err) {
    wasm_byte_vec_t code;
    wasmtime_error_t *error = cloister_module_compile(engine_of(STACK_SMALL), module.data, module.len, &code);
    if (error) {
        TRY_CTX(engine_failure(error, ERR_UNSUPPORTED, err), err, "cannot compile a core module");
    }
    buf_put(out, slice_new(code.data, code.size));
    wasm_byte_vec_delete(&code);
    return buf_finish(out, "the compiled code", err);
}
