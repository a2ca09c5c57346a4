#include "enclave/component/running.h"

#include "enclave/component/crossing.h"
#include "enclave/component/flat.h"
#include "enclave/component/spares.h"
#include "enclave/memory/heap.h"
#include "enclave/memory/stack.h"
#include "enclave/task/task.h"

#include <stdlib.h>

#define STORE_RECORD_BYTES (4 * KIB)
#define LINK_COST_NS 150

static size_t arrays_bytes(const struct component *component) {
    return component->side_count * sizeof(struct side) +
           component->lengths[PLAN_CORE_INSTANCES] * sizeof(wasmtime_instance_t) +
           component->lengths[PLAN_ITEMS] * sizeof(wasmtime_extern_t) + component->most_links * sizeof(void *);
}

size_t instance_record_bytes(const struct component *component) {
    return sizeof(struct instance) + arrays_bytes(component) + STORE_RECORD_BYTES + component->record_bytes +
           (size_t)component->side_count * HANDLES_AT_FIRST * HANDLE_COST_BYTES;
}

struct sandbox_limits instance_sandbox_limits(const struct instance_limits *limits) {
    return (struct sandbox_limits){limits->fuel, limits->guest_account, limits->runtime_account,
                                   limits->table_elements_max, limits->memory_hint_bytes};
}

static result make(const struct component *component, const struct instance_limits *limits, struct instance **out,
                   struct err *err) {
    // `records` pays for it during a call, which it may outlive as a spare.
    HEAP_RUNTIME_PAYS;
    struct instance *instance = *out = calloc(1, sizeof *instance + arrays_bytes(component));
    REQUIRE_MEMORY(instance, err);
    instance->component = component;
    instance->sides = (void *)(instance + 1);
    instance->core_instances = (void *)(instance->sides + component->side_count);
    instance->items = (void *)(instance->core_instances + component->lengths[PLAN_CORE_INSTANCES]);
    instance->links = (void *)(instance->items + component->lengths[PLAN_ITEMS]);
    sandbox_init(&instance->sandbox, &component->program, instance_sandbox_limits(limits));
    return OK;
}

result instance_new(const struct component *component, const struct instance_limits *limits, void *context,
                    struct instance **out, struct err *err) {
    DEFER(instance_freep) struct instance *instance = spares_take(component->spares, limits);
    TRY(instance ? OK : make(component, limits, &instance, err));
    instance->context = context;
    instance->before_nesting = limits->before_nesting;
    instance->owner = limits->owner;
    instance->handle_budget = (struct handle_budget){limits->runtime_account, .count_max = limits->handles_max};
    for (uint32_t i = 0; i < component->side_count; i++) {
        instance->sides[i] = (struct side){.handles.budget = &instance->handle_budget};
    }
    TRY(charge_begin(&instance->records, limits->runtime_account, instance_record_bytes(component), err));
    *out = TAKE(instance);
    return OK;
}

static void drop_handles(struct instance *instance) {
    for (uint32_t i = 0; i < instance->component->side_count; i++) {
        handles_free(&instance->sides[i].handles, instance->context);
        instance->sides[i] = (struct side){0};
    }
}

void instance_forget_call(struct instance *instance) {
    if (instance->handle_budget.charged_bytes) {
        account_refund(instance->handle_budget.account, instance->handle_budget.charged_bytes);
    }
    instance->handle_budget = (struct handle_budget){0};
    instance->context = instance->owner = NULL;
    charge_end(&instance->records);
}

void instance_free(struct instance *instance) {
    drop_handles(instance);
    sandbox_end(&instance->sandbox);
    instance_forget_call(instance);
    free(instance);
}

void instance_retire(struct instance *instance) {
    drop_handles(instance);
    if (!instance->is_sound || !spares_keep(instance->component->spares, instance)) {
        instance_free(instance);
    }
}

struct instance_usage instance_usage(const struct instance *instance) {
    // Linear memories never shrink.
    return (struct instance_usage){sandbox_fuel_used(&instance->sandbox), instance->sandbox.memory_bytes,
                                   instance->sandbox.crowded_out_bytes};
}

struct slice instance_trace(const struct instance *instance) {
    return buf_slice(&instance->sandbox.trace);
}

const wasmtime_extern_t *instance_item(struct instance *instance, uint32_t item) {
    ASSERT(item < instance->component->lengths[PLAN_ITEMS]);
    wasmtime_extern_t *found = &instance->items[item];
    // A zeroed entry reads as the null function.
    if (found->kind == WASMTIME_EXTERN_FUNC && !found->of.func.store_id) {
        const struct item *planned = &instance->component->items[item];
        if (planned->kind == ITEM_EXPORT) {
            sandbox_get_export(&instance->sandbox, &instance->core_instances[planned->core_instance], planned->name,
                               found);
        } else {
            sandbox_get_import(&instance->sandbox, &planned->import, found);
        }
    }
    return found;
}

result instance_run(struct instance *instance, uint32_t item, const struct core_signature *signature, uint64_t *values,
                    struct err *err) {
    REQUIRE(instance->sandbox.depth < INSTANCE_CALL_DEPTH_MAX, err, ERR_TRAP,
            "calls between the guest's components and destructors nest more than %d deep", INSTANCE_CALL_DEPTH_MAX);
    if (instance->sandbox.depth && instance->before_nesting) {
        // Wasmtime keeps this fiber for later nested calls.
        size_t bytes = stack_cost_bytes(stack_class_fiber_bytes(instance->component->program.stack_class));
        TRY(TAKE(instance->before_nesting)(instance->owner, bytes, err));
    }
    return sandbox_call(&instance->sandbox, instance_item(instance, item), signature, values, err);
}

result instance_run_confined(struct instance *instance, struct side *side, uint32_t item,
                             const struct core_signature *signature, uint64_t *values, struct err *err) {
    side->must_stay = true;
    TRY(instance_run(instance, item, signature, values, err));
    side->must_stay = false;
    return OK;
}

result side_enter(struct side *side, struct err *err) {
    REQUIRE(!side->is_entered, err, ERR_TRAP, "the guest cannot enter a component that is already in a call");
    side->is_entered = true;
    return OK;
}

static result start_core_instance(struct instance *instance, uint32_t index, struct err *err) {
    const struct core_instance *planned = &instance->component->core_instances[index];
    const struct core_module *module = &instance->component->modules[planned->module];
    ASSERT(module->module);
    for (uint32_t i = 0; i < planned->link_count; i++) {
        instance->links[i] = instance_item(instance, planned->links[i]);
        TRY(task_step(LINK_COST_NS, err));
    }
    struct side *side = &instance->sides[planned->side];
    TRY(side_enter(side, err));
    TRY(sandbox_instantiate(&instance->sandbox, module, instance->links, planned->link_count, planned->size,
                            &instance->core_instances[index], err));
    side->is_entered = false;
    return OK;
}

result instance_start(struct instance *instance, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_GUEST);
    for (uint32_t i = 0; !instance->has_started && i < instance->component->lengths[PLAN_CORE_INSTANCES]; i++) {
        TRY(start_core_instance(instance, i, err));
    }
    instance->has_started = instance->is_sound = true;
    spares_prepare(instance->component->spares, instance);
    return OK;
}

static result lower_arguments(struct crossing *crossing, const struct type *parameters,
                              const struct instance_caller *caller, uint64_t *values, struct err *err) {
    struct place arguments = {parameters, crossing, SCRATCH_PARAMETERS};
    bool is_spilled = type_is_spilled(parameters, FLAT_PARAMETERS_MAX);
    if (is_spilled) {
        uint32_t pointer = 0;
        TRY(crossing_realloc(crossing, &pointer, 0, parameters->alignment, parameters->size, err));
        values[0] = arguments.address = pointer;
    }
    ASSERT(caller->write_arguments || !parameters->member_count);
    if (caller->write_arguments) {
        TRY(caller->write_arguments(caller->context, arguments, err));
    }
    if (!is_spilled) {
        flat_lower(arguments, values);
    }
    return OK;
}

result instance_call_lifted(struct instance *instance, const struct function *function,
                            const struct instance_caller *caller, struct err *err) {
    struct crossing crossing;
    crossing_init(&crossing, instance, &function->options);
    TRY(side_enter(crossing.side, err));
    uint64_t values[CORE_PARAMETERS_MAX] = {0};
    TRY(lower_arguments(&crossing, function->type.parameters, caller, values, err));
    TRY(instance_run(instance, function->item, &function->signature, values, err));

    struct value returned = {function->type.result, &crossing, SCRATCH_RESULT};
    TRY(flat_lift(&returned, FLAT_RESULTS_MAX, values, err));
    REQUIRE(!crossing.side->handles.borrow_count, err, ERR_TRAP,
            "the guest returned without dropping a borrowed handle");
    TRY(caller->read_result(caller->context, returned, err));
    if (function->options.post_return != PLAN_NONE) {
        struct core_signature signature = {function->signature.result_count, 0, {function->signature.result}};
        TRY(instance_run_confined(instance, crossing.side, function->options.post_return, &signature, values, err));
    }
    crossing.side->is_entered = false;
    return OK;
}

result instance_call(struct instance *instance, const struct component_export *function,
                     const struct instance_caller *caller, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_GUEST);
    result called = instance_call_lifted(instance, &instance->component->functions[function->function], caller, err);
    instance->is_sound = instance->is_sound && !failed(called);
    return called;
}
