#include "enclave/engine/sandbox.h"

#include "enclave/engine/runtime.h"
#include "enclave/engine/trace.h"
#include "enclave/task/task.h"
#include "enclave/task/wipe.h"

#include <inttypes.h>
#include <string.h>

// Estimates for task_step. The scheduler corrects them by the clock.
#define FUEL_PER_US 2500
#define INSTANTIATE_COST_NS (3 * NS_PER_US)
#define CALL_COST_NS 600
#define WAITING_IMPORT_COST_NS 400
#define PLAIN_IMPORT_COST_NS 80

static struct sandbox *running;

struct sandbox *sandbox_running(void) {
    return running;
}

result sandbox_step(uint64_t cost_ns, struct err *err) {
    ASSERT(!running);
    return task_step(cost_ns, err);
}

static void yield_every(struct sandbox *sandbox, uint64_t fuel) {
    // Across memory.grow, compiled code keeps its count of the fuel in a register, where a change would not reach it.
    ASSERT(!sandbox->is_growing);
    ASSERT(!wasmtime_context_fuel_async_yield_interval(sandbox->context, fuel));
}

void sandbox_init(struct sandbox *sandbox, const struct program *program, struct sandbox_limits limits) {
    *sandbox = (struct sandbox){.program = program, .limits = limits};
    sandbox->store = wasmtime_store_new(engine_of(program->stack_class), NULL, NULL);
    sandbox->context = wasmtime_store_context(sandbox->store);
    cloister_store_limiter(sandbox->store, &allocation_limiter);
    ASSERT(!wasmtime_context_set_fuel(sandbox->context, limits.fuel));
    yield_every(sandbox, SANDBOX_FUEL_PER_STEP);
}

void sandbox_end(struct sandbox *sandbox) {
    buf_free(&sandbox->trace);
    if (sandbox->store) {
        cloister_state_delete(TAKE(sandbox->mark.state));
        wasmtime_store_delete(TAKE(sandbox->store));
    }
    if (sandbox->limits.guest_account) {
        account_refund(sandbox->limits.guest_account, sandbox->table_elements * TABLE_ELEMENT_BYTES);
    }
}

uint64_t sandbox_fuel_used(const struct sandbox *sandbox) {
    uint64_t left = 0;
    ASSERT(!wasmtime_context_get_fuel(sandbox->context, &left));
    return sandbox->limits.fuel - left;
}

// What the fuel that is not yet counted has cost. One memory.fill can use many steps' worth.
static uint64_t take_fuel_cost_ns(struct sandbox *sandbox) {
    uint64_t fuel = sandbox_fuel_used(sandbox) - sandbox->fuel_counted;
    sandbox->fuel_counted += fuel;
    return fuel * NS_PER_US / FUEL_PER_US;
}

// Parking a guest that only computes decides nothing until its slice is used up, and takes up to 6% of its time.
static void begin_long_step(struct sandbox *sandbox) {
    uint64_t fuel = task_slice_left_ns() * FUEL_PER_US / NS_PER_US;
    sandbox->is_in_long_step = fuel > SANDBOX_FUEL_PER_STEP;
    if (sandbox->is_in_long_step) {
        yield_every(sandbox, fuel);
    }
}

static void end_long_step(struct sandbox *sandbox) {
    if (sandbox->is_in_long_step) {
        sandbox->is_in_long_step = false;
        task_spend(take_fuel_cost_ns(sandbox));
        yield_every(sandbox, SANDBOX_FUEL_PER_STEP);
    }
}

// Integers and floats alike lie at the start of Wasmtime's unions, and the machine is little-endian.
static uint64_t bits_of(enum core_type type, int64_t raw) {
    return type == CORE_I32 || type == CORE_F32 ? (uint32_t)raw : (uint64_t)raw;
}

static wasmtime_val_t value_of(enum core_type type, uint64_t bits) {
    return (wasmtime_val_t){.kind = (wasmtime_valkind_t)type, .of.i64 = (int64_t)bits};
}

wasm_trap_t *sandbox_on_plain_import(void *data, wasmtime_caller_t *caller, wasmtime_val_raw_t *raw, size_t raw_count) {
    (void)caller, (void)raw_count;
    const struct core_import *import = data;
    struct sandbox *sandbox = running;
    end_long_step(sandbox);  // The rest of the slice is no longer the fuel's alone.
    uint64_t values[CORE_PARAMETERS_MAX];
    for (size_t i = 0; i < import->signature.parameter_count; i++) {
        values[i] = bits_of(import->signature.parameters[i], raw[i].i64);
    }
    sandbox->has_called_import = true;
    sandbox->failure = import->run(sandbox, import, values, sandbox->err).code;
    if (sandbox->failure) {
        return wasmtime_trap_new_code(WASMTIME_TRAP_CODE_INTERRUPT);
    }
    if (import->signature.result_count) {
        raw[0].i64 = (int64_t)values[0];
    }
    // A call costs the guest little fuel, and we cannot park here. So have it park at its next check of the fuel.
    if (task_spend(PLAIN_IMPORT_COST_NS) && !sandbox->is_hurried) {
        sandbox->is_hurried = true;
        yield_every(sandbox, 1);
    }
    return NULL;
}

static bool take_answer(void *data) {
    struct sandbox *sandbox = data;
    bool is_answered = sandbox->is_answered;
    sandbox->is_answered = false;
    return is_answered;
}

void sandbox_on_waiting_import(void *data, wasmtime_caller_t *caller, const wasmtime_val_t *arguments,
                               size_t argument_count, wasmtime_val_t *results, size_t result_count, wasm_trap_t **trap,
                               wasmtime_async_continuation_t *continuation) {
    (void)caller, (void)argument_count, (void)result_count, (void)trap;
    running->parked = (struct parked_call){data, arguments, results};
    *continuation = (wasmtime_async_continuation_t){.callback = take_answer, .env = running};
}

static result answer_parked_call(struct sandbox *sandbox, struct err *err) {
    // The import may call the guest, which may park again.
    struct parked_call call = sandbox->parked;
    sandbox->parked.import = NULL;
    sandbox->has_called_import = true;
    const struct core_signature *signature = &call.import->signature;
    uint64_t values[CORE_PARAMETERS_MAX];
    for (size_t i = 0; i < signature->parameter_count; i++) {
        values[i] = bits_of(signature->parameters[i], call.arguments[i].of.i64);
    }
    TRY(call.import->run(sandbox, call.import, values, err));
    if (signature->result_count) {
        call.results[0] = value_of(signature->result, values[0]);
    }
    TRY(task_step(WAITING_IMPORT_COST_NS, err));
    sandbox->is_answered = true;
    return OK;
}

static result serve_growth(struct sandbox *sandbox, struct err *err) {
    TRY(sandbox->moving ? allocation_move(sandbox, err) : task_step(take_fuel_cost_ns(sandbox), err));
    // A long step cannot be ended here, so its rest gets a slice of its own.
    if (sandbox->is_in_long_step) {
        task_yield();
    }
    return OK;
}

static result serve_parked_guest(struct sandbox *sandbox, struct err *err) {
    if (sandbox->parked.import) {
        return answer_parked_call(sandbox, err);
    }
    if (sandbox->is_growing) {
        return serve_growth(sandbox, err);
    }
    TRY(task_step(take_fuel_cost_ns(sandbox), err));
    begin_long_step(sandbox);
    return OK;
}

static bool resume_guest(struct sandbox *sandbox, wasmtime_call_future_t *future, struct err *err) {
    ASSERT(!running);
    running = sandbox;
    sandbox->err = err;
    bool is_finished = wasmtime_call_future_poll(future);
    running = NULL;
    if (sandbox->is_growing) {
        return false;
    }
    end_long_step(sandbox);
    if (sandbox->is_hurried) {
        sandbox->is_hurried = false;
        yield_every(sandbox, SANDBOX_FUEL_PER_STEP);
    }
    return is_finished;
}

static const char *trap_cause(wasmtime_trap_code_t code) {
    static const char *const causes[] = {
        [WASMTIME_TRAP_CODE_STACK_OVERFLOW] = "stack overflow",
        [WASMTIME_TRAP_CODE_MEMORY_OUT_OF_BOUNDS] = "memory access out of bounds",
        [WASMTIME_TRAP_CODE_TABLE_OUT_OF_BOUNDS] = "table access out of bounds",
        [WASMTIME_TRAP_CODE_INDIRECT_CALL_TO_NULL] = "call through a null function pointer",
        [WASMTIME_TRAP_CODE_BAD_SIGNATURE] = "call through a function pointer of the wrong type",
        [WASMTIME_TRAP_CODE_INTEGER_OVERFLOW] = "integer overflow",
        [WASMTIME_TRAP_CODE_INTEGER_DIVISION_BY_ZERO] = "integer division by zero",
        [WASMTIME_TRAP_CODE_BAD_CONVERSION_TO_INTEGER] = "invalid conversion to an integer",
        [WASMTIME_TRAP_CODE_UNREACHABLE_CODE_REACHED] = "unreachable code was reached, as in an abort or a panic",
    };
    return code < COUNT_OF(causes) && causes[code] ? causes[code] : "an illegal operation";
}

static result explain_trap(struct sandbox *sandbox, wasm_trap_t *trap, struct err *err) {
    wasmtime_trap_code_t code = UINT8_MAX;
    wasmtime_trap_code(trap, &code);
    trace_read(trap, &sandbox->trace);
    wasm_trap_delete(trap);
    if (sandbox->failure) {
        return (result){sandbox->failure};
    }
    REQUIRE(code != WASMTIME_TRAP_CODE_OUT_OF_FUEL, err, ERR_TRAP, "the guest ran out of fuel: its limit is %" PRIu64,
            sandbox->limits.fuel);
    REQUIRE(!sandbox->refusal.code, err, ERR_TRAP, "the guest trapped (%s) after it was refused memory: %s",
            trap_cause(code), sandbox->refusal.message);
    return FAIL(err, ERR_TRAP, "the guest trapped: %s", trap_cause(code));
}

// Errors that are not traps come from a memory, table or stack that we refused.
static result explain_error(const struct sandbox *sandbox, wasmtime_error_t *error, struct err *err) {
    if (!sandbox->refusal.code && !trace_is_in(error)) {
        return engine_failure(error, ERR_INTERNAL, err);
    }
    wasmtime_error_delete(error);
    REQUIRE(sandbox->refusal.code, err, ERR_INTERNAL, "Wasmtime failed while the guest ran");
    return FAIL(err, ERR_MEMORY, "not enough memory for the guest: %s", sandbox->refusal.message);
}

struct ending {
    wasm_trap_t *trap;
    wasmtime_error_t *error;
};

static result drive(struct sandbox *sandbox, wasmtime_call_future_t *future, const struct ending *ending,
                    struct err *err) {
    result outcome = OK;
    sandbox->depth++;
    while (!failed(outcome) && !resume_guest(sandbox, future, err)) {
        outcome = serve_parked_guest(sandbox, err);
    }
    sandbox->depth--;
    // If the guest is still parked, this unwinds its fiber.
    wasmtime_call_future_delete(future);
    sandbox->is_growing = false;
    end_long_step(sandbox);
    if (ending->trap) {
        return explain_trap(sandbox, ending->trap, err);
    }
    return ending->error ? explain_error(sandbox, ending->error, err) : outcome;
}

result sandbox_instantiate(struct sandbox *sandbox, const struct core_module *module,
                           const wasmtime_extern_t *const *imports, size_t import_count, struct instance_size size,
                           wasmtime_instance_t *out, struct err *err) {
    size_t bytes = size.memory_bytes + size.heap_bytes;
    if (bytes > PROBE_MIN_BYTES) {
        evict_to_make_room(bytes);
    }
    if (size.heap_bytes > PROBE_MIN_BYTES) {
        TRY(allocation_probe(bytes, err));
    }
    struct ending ending = {0};
    wasmtime_call_future_t *future = cloister_instance_new_async(sandbox->context, module->module, imports,
                                                                 import_count, out, &ending.trap, &ending.error);
    TRY(drive(sandbox, future, &ending, err));
    return task_step(INSTANTIATE_COST_NS + bytes / 16, err);
}

result sandbox_call(struct sandbox *sandbox, const wasmtime_extern_t *function, const struct core_signature *signature,
                    uint64_t *values, struct err *err) {
    ASSERT(function->kind == WASMTIME_EXTERN_FUNC);
    wasmtime_val_t arguments[CORE_PARAMETERS_MAX];
    for (size_t i = 0; i < signature->parameter_count; i++) {
        arguments[i] = value_of(signature->parameters[i], values[i]);
    }
    wasmtime_val_t returned = {0};
    struct ending ending = {0};
    wasmtime_call_future_t *future =
        wasmtime_func_call_async(sandbox->context, &function->of.func, arguments, signature->parameter_count, &returned,
                                 signature->result_count, &ending.trap, &ending.error);
    TRY(drive(sandbox, future, &ending, err));
    values[0] = bits_of(signature->result, returned.of.i64);
    return task_step(CALL_COST_NS, err);
}

void sandbox_get_export(struct sandbox *sandbox, const wasmtime_instance_t *instance, struct slice name,
                        wasmtime_extern_t *out) {
    ASSERT(wasmtime_instance_export_get(sandbox->context, instance, (const char *)name.data, name.len, out));
}

void sandbox_get_import(struct sandbox *sandbox, const struct core_import *import, wasmtime_extern_t *out) {
    ASSERT(
        wasmtime_linker_get(sandbox->program->linker, sandbox->context, "", 0, import->key, strlen(import->key), out));
}

uint8_t *sandbox_get_memory(struct sandbox *sandbox, const wasmtime_extern_t *memory, size_t *size) {
    ASSERT(memory->kind == WASMTIME_EXTERN_MEMORY);
    *size = wasmtime_memory_data_size(sandbox->context, &memory->of.memory);
    return wasmtime_memory_data(sandbox->context, &memory->of.memory);
}
