#include "enclave/component/builtins.h"

#include "enclave/component/crossing.h"
#include "enclave/component/flat.h"
#include "enclave/component/transfer.h"

struct invocation {
    struct instance *instance;
    const struct item *item;
    struct side *side;
};

static struct invocation invocation_of(struct sandbox *sandbox, const struct core_import *import) {
    struct instance *instance = CONTAINER_OF(sandbox, struct instance, sandbox);
    const struct item *item = CONTAINER_OF(import, const struct item, import);
    return (struct invocation){instance, item, &instance->sides[item->options.side]};
}

static result check_may_leave(const struct side *side, struct err *err) {
    REQUIRE(!side->must_stay, err, ERR_TRAP,
            "the guest cannot leave its component during cabi_realloc or a post-return function");
    return OK;
}

static result pass_arguments(void *context, struct place arguments, struct err *err) {
    const struct host_call *call = context;
    return transfer_value(call->arguments, arguments, err);
}

static result pass_result(void *context, struct value returned, struct err *err) {
    const struct host_call *call = context;
    return transfer_value(returned, call->result, err);
}

static result dispatch(struct instance *instance, const struct function *function, struct host_call *call,
                       struct err *err) {
    if (function->item != PLAN_NONE) {
        return instance_call_lifted(instance, function, &(struct instance_caller){pass_arguments, pass_result, call},
                                    err);
    }
    REQUIRE(function->host, err, ERR_TRAP, "the guest called '%s' of %s, which this server does not offer",
            PRINTABLE(function->name), PRINTABLE(function->interface));
    call->data = function->host->data;
    return function->host->call(call, err);
}

static result call_lowered(struct sandbox *sandbox, const struct core_import *import, uint64_t *values,
                           struct err *err) {
    struct invocation at = invocation_of(sandbox, import);
    const struct function_type *type = &at.item->function->type;
    TRY(check_may_leave(at.side, err));
    struct crossing crossing;
    crossing_init(&crossing, at.instance, &at.item->options);
    struct host_call call = {.context = at.instance->context,
                             .arguments = {type->parameters, &crossing, SCRATCH_PARAMETERS},
                             .result = {type->result, &crossing, SCRATCH_RESULT}};
    TRY(flat_lift(&call.arguments, FLAT_PARAMETERS_MAX, values, err));
    if (type_is_spilled(type->result, FLAT_RESULTS_MAX)) {
        call.result.address = values[import->signature.parameter_count - 1];
        TRY(crossing_check(&crossing, call.result.address, type->result->size, type->result->alignment,
                           "the place for a result", err));
    }
    TRY(dispatch(at.instance, at.item->function, &call, err));
    handles_end_loans(&at.side->handles);
    if (import->signature.result_count) {
        flat_lower(call.result, values);
    }
    return OK;
}

static result resource_new(struct sandbox *sandbox, const struct core_import *import, uint64_t *values,
                           struct err *err) {
    struct invocation at = invocation_of(sandbox, import);
    uint32_t index = 0;
    TRY(check_may_leave(at.side, err));
    TRY(handles_add(&at.side->handles, (struct handle){at.item->resource, values[0], .is_own = true}, &index, err));
    values[0] = index;
    return OK;
}

static result resource_rep(struct sandbox *sandbox, const struct core_import *import, uint64_t *values,
                           struct err *err) {
    struct invocation at = invocation_of(sandbox, import);
    // Validation allows this only where the resource is defined. Otherwise it would reveal a pointer of ours.
    ASSERT(at.item->resource->side == at.item->options.side);
    struct handle *handle = NULL;
    TRY(handles_get(&at.side->handles, at.item->resource, (uint32_t)values[0], &handle, err));
    values[0] = handle->representation;
    return OK;
}

static result run_destructor(struct invocation at, uint64_t *values, struct err *err) {
    static const struct core_signature signature = {.parameter_count = 1};
    const struct resource *resource = at.item->resource;
    struct side *owner = &at.instance->sides[resource->side];
    if (owner != at.side) {
        TRY(side_enter(owner, err));
    }
    TRY(instance_run(at.instance, resource->destructor, &signature, values, err));
    owner->is_entered = owner == at.side;
    return OK;
}

static result resource_drop(struct sandbox *sandbox, const struct core_import *import, uint64_t *values,
                            struct err *err) {
    struct invocation at = invocation_of(sandbox, import);
    struct handle handle;
    TRY(check_may_leave(at.side, err));
    TRY(handles_remove(&at.side->handles, at.item->resource, (uint32_t)values[0], &handle, err));
    if (!handle.is_own) {
        return OK;
    }
    handles_drop_host_object(handle.resource, handle.representation, at.instance->context);
    values[0] = handle.representation;
    return handle.resource->destructor == PLAN_NONE ? OK : run_destructor(at, values, err);
}

struct core_import builtin_for(const struct item *item) {
    const struct function *function = item->function;
    switch (item->kind) {
    case ITEM_LOWERED:
        return (struct core_import){call_lowered, signature_of_lowered(&function->type),
                                    function->host ? function->host->may_wait : function->item != PLAN_NONE};
    case ITEM_RESOURCE_DROP:
        return (struct core_import){resource_drop, {.parameter_count = 1}, item->resource->destructor != PLAN_NONE};
    default:
        return (struct core_import){item->kind == ITEM_RESOURCE_NEW ? resource_new : resource_rep,
                                    {.parameter_count = 1, .result_count = 1}};
    }
}
