// Carries out a script from `wasm-tools json-from-wast` on the enclave's own engine. For each command it
// prints a line of JSON that says what happened, and wast.py judges that. Run it in the folder of the script's files.
#include "runner.h"

#include "enclave/component/flatten.h"
#include "enclave/component/instance.h"
#include "enclave/engine/engine.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define COMMANDS_MAX 1000
#define FILE_MAX_BYTES (4 * MIB)

static struct account guest_account;
static struct account runtime_account;
static const struct instance_limits limits = {.fuel = 20000000,
                                              .guest_account = &guest_account,
                                              .runtime_account = &runtime_account,
                                              .handles_max = 1000,
                                              .table_elements_max = 1000};

// What a command defined or instantiated. It is kept even if that failed, so that later commands fail alike.
struct made {
    struct slice name;
    struct component *defined;
    struct core_module modules[COMPONENT_MODULES_MAX];
    const struct component *component;
    struct instance *instance;
    struct err err;
};

static struct made made[COMMANDS_MAX];
static size_t made_count;
// That the current command has run for.
static int slice_count;

static result read_file(const char *path, struct buf *out, struct err *err) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file, err, ERR_IO, "cannot open %s", path);
    uint8_t *room = buf_extend(out, FILE_MAX_BYTES);
    ASSERT(room);
    buf_shorten(out, FILE_MAX_BYTES - fread(room, 1, FILE_MAX_BYTES, file));
    fclose(file);
    return OK;
}

static result define(struct made *new, json_object *command, struct err *err) {
    DEFER(buf_free) struct buf wasm = buf_with_limit(FILE_MAX_BYTES);
    DEFER(flattened_free) struct flattened flattened = {0};
    TRY(read_file(json_object_get_string(wast_get(command, "filename")), &wasm, err));
    TRY(component_flatten(buf_slice(&wasm), &flattened, err));
    TRY(component_new(buf_slice(&flattened.plan), &wast_imports, &runtime_account, &new->defined, err));
    for (size_t i = 0; i < flattened.module_count; i++) {
        DEFER(buf_free) struct buf code = buf_with_limit(FILE_MAX_BYTES);
        void *run = NULL;
        TRY(engine_compile(flattened.modules[i], &code, err));
        TRY(arena_alloc(&runtime_account, code.len, &run, err));
        memcpy(run, code.data, code.len);
        TRY(core_module_load(&new->modules[i], component_stack_class(new->defined), run, code.len, err));
        component_set_module(new->defined, i, &new->modules[i]);
    }
    new->component = new->defined;
    return OK;
}

struct job {
    result (*run)(void *argument, struct err *err);
    void *argument;
    struct err *err;
    result outcome;
};

static void run_job(void *argument) {
    struct job *job = argument;
    job->outcome = job->run(job->argument, job->err);
}

// Guests run in a task, as they do in the server. Compiling cannot: it needs far more stack.
static result run_in_task(result (*run)(void *, struct err *), void *argument, struct err *err) {
    struct job job = {run, argument, err};
    TRY(task_spawn(share_root(), run_job, &job, NULL, err));
    while (scheduler_task_count()) {
        if (scheduler_run_slice()) {
            slice_count++;
        } else {
            scheduler_note_sleep();
        }
    }
    return job.outcome;
}

static result instantiate(void *argument, struct err *err) {
    struct made *new = argument;
    TRY(instance_new(new->component, &limits, NULL, &new->instance, err));
    return instance_start(new->instance, err);
}

// Finds the latest of the first `count` that has this name, or the latest of all if there is no name.
static result find(json_object *name, size_t count, const struct made **out, struct err *err) {
    while (count--) {
        *out = &made[count];
        if (!name || slice_equal(made[count].name, wast_text(name))) {
            *err = made[count].err;
            return (result){err->code};
        }
    }
    return FAIL(err, ERR_INTERNAL, "the script names an unknown component");
}

static result make(struct made *new, json_object *command, struct err *err) {
    struct slice type = wast_text(wast_get(command, "type"));
    if (slice_is(type, "module_instance")) {
        const struct made *definition = NULL;
        new->name = wast_text(wast_get(command, "instance"));
        TRY(find(wast_get(command, "module"), made_count - 1, &definition, err));
        new->component = definition->component;
        return run_in_task(instantiate, new, err);
    }
    new->name = wast_text(wast_get(command, "name"));
    TRY(define(new, command, err));
    return slice_is(type, "module_definition") ? OK : run_in_task(instantiate, new, err);
}

struct invocation {
    json_object *action;
    json_object *results;
};

static result write_arguments(void *context, struct place arguments, struct err *err) {
    json_object *given = wast_get(((const struct invocation *)context)->action, "args");
    for (uint32_t i = 0; i < arguments.type->member_count; i++) {
        TRY(wast_write_value(json_object_array_get_idx(given, i), place_field(arguments, i), err));
    }
    return OK;
}

static result read_result(void *context, struct value returned, struct err *err) {
    const struct invocation *invocation = context;
    if (!returned.type) {
        return OK;
    }
    json_object *json = NULL;
    result outcome = wast_read_value(returned, &json, err);
    json_object_array_add(invocation->results, json);
    return outcome;
}

static result invoke(void *argument, struct err *err) {
    json_object *action = ((const struct invocation *)argument)->action;
    const struct made *target = NULL;
    TRY(find(wast_get(action, "module"), made_count, &target, err));
    const struct component_export *function =
        component_find_export(target->component, wast_text(wast_get(action, "field")));
    REQUIRE(function && target->instance, err, ERR_NOT_FOUND, "no such function");
    return instance_call(target->instance, function, &(struct instance_caller){write_arguments, read_result, argument},
                         err);
}

static void run_command(json_object *command) {
    json_object *report = json_object_new_object();
    json_object *results = json_object_new_array();
    struct err err = {0};
    result outcome = OK;
    slice_count = 0;
    if (wast_get(command, "action")) {
        outcome = run_in_task(invoke, &(struct invocation){wast_get(command, "action"), results}, &err);
    } else {
        ASSERT(made_count < COMMANDS_MAX);
        struct made *new = &made[made_count++];
        outcome = make(new, command, &err);
        new->err = failed(outcome) ? err : (struct err){0};
    }
    json_object_object_add(report, "slices", json_object_new_int(slice_count));
    json_object_object_add(report, "results", results);
    json_object_object_add(report, "error",
                           failed(outcome) ? json_object_new_string(err_code_name(outcome.code)) : NULL);
    json_object_object_add(report, "message", json_object_new_string(failed(outcome) ? err.message : ""));
    puts(json_object_to_json_string(report));
    fflush(stdout);
    json_object_put(report);
}

static void run_script(json_object *commands) {
    for (size_t i = 0; i < json_object_array_length(commands); i++) {
        run_command(json_object_array_get_idx(commands, i));
    }
    while (made_count--) {
        instance_freep(&made[made_count].instance);
        component_freep(&made[made_count].defined);
        for (size_t i = 0; i < COMPONENT_MODULES_MAX; i++) {
            core_module_end(&made[made_count].modules[i]);
        }
    }
    ASSERT(!guest_account.used && !runtime_account.used && !wast_live_objects);
}

static uint64_t read_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static result run(const char *path, bool has_signal_traps, struct err *err) {
    json_object *script = json_object_from_file(path);
    REQUIRE(script, err, ERR_IO, "cannot read %s", path);
    account_init(&guest_account, ledger_tenants(), "the guests' memory", 64 * MIB);
    account_init(&runtime_account, ledger_tenants(), "the runner's memory", SIZE_MAX);
    TRY(engine_init((struct engine_options){has_signal_traps}, err));
    scheduler_init(read_clock_ns);
    run_script(wast_get(script, "commands"));
    json_object_put(script);
    return OK;
}

int main(int argc, char **argv) {
    struct err err = {.message = "usage: wast-runner SCRIPT.json signals|checks"};
    if (argc != 3 || failed(run(argv[1], strcmp(argv[2], "signals") == 0, &err))) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    return 0;
}
