// Commits one bug, on the enclave's real heap, tasks and fibers: planted BUG PLACE. Only the sanitized build has it.
#include "enclave/engine/engine.h"
#include "enclave/engine/runtime.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/platform/platform.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The compiler can neither see through these nor leave out what uses them.
static volatile size_t ten = 10;
static uint8_t *volatile pointer;
static struct waitq never_woken;

static void none(void) {
    pointer = malloc(ten);
    pointer[ten - 1] = 1;
    free(pointer);
}

// Only the frame of a task that waits for ever knows of this block.
static void hold(void) {
    DEFER(buf_free) struct buf held = buf_with_limit(ten);
    buf_put_u8(&held, 1);
    task_wait_firmly(&never_woken);
}

static void overflow(void) {
    pointer = malloc(ten);
    pointer[ten] = 1;
}

static void underflow(void) {
    pointer = malloc(ten);
    pointer[-1] = 1;
}

static void use_after_free(void) {
    none();
    pointer[0] = 1;
}

static void double_free(void) {
    none();
    free(pointer);
}

static void leak(void) {
    // A stale copy of an address can hide one block, but not all of them.
    for (size_t i = 0; i < ten; i++) {
        pointer = malloc(ten);
    }
}

static void run_overflow(void) {
    pointer = arena_alloc_plain(ledger_system(), ten);
    pointer[ten] = 1;
}

static void run_use_after_free(void) {
    pointer = arena_alloc_plain(ledger_system(), ten);
    arena_free(pointer, SIZE_MAX);
    pointer[0] = 1;
}

static void run_leak(void) {
    ASSERT(arena_alloc_plain(ledger_tenants(), ten));
}

static void stack_overflow(void) {
    uint8_t local[10];
    pointer = local;
    pointer[ten] = 1;
}

__attribute__((noinline)) static void point_at_a_local(void) {
    uint8_t local[10];
    pointer = local;
}

static void use_after_return(void) {
    point_at_a_local();
    pointer[0] = 1;
}

static void signed_overflow(void) {
    ten = (size_t)(INT_MAX + (int)ten);
}

#define BUG(name) {#name, name}
static const struct {
    const char *name;
    void (*commit)(void);
} bugs[] = {BUG(none),           BUG(hold),           BUG(overflow),
            BUG(underflow),      BUG(use_after_free), BUG(double_free),
            BUG(leak),           BUG(run_overflow),   BUG(run_use_after_free),
            BUG(run_leak),       BUG(stack_overflow), BUG(use_after_return),
            BUG(signed_overflow)};

static void (*commit)(void);

static void on_task(void *unused) {
    (void)unused;
    task_yield();
    commit();
}

static result run_import(struct sandbox *sandbox, const struct core_import *import, uint64_t *values, struct err *err) {
    (void)sandbox, (void)import, (void)values, (void)err;
    commit();
    return OK;
}

static result call_import(struct err *err) {
    // (module (import "" "" (func)) (func call 0) (start 1))
    const struct slice wasm = SLICE("\0asm\1\0\0\0\1\4\1\x60\0\0\2\5\1\0\0\0\0\3\2\1\0\x08\1\1\x0A\6\1\4\0\x10\0\x0B");
    TRY(engine_init((struct engine_options){.has_signal_traps = true}, err));
    DEFER(buf_free) struct buf code = buf_with_limit(MIB);
    DEFER(program_end) struct program program = {0};
    DEFER(core_module_end) struct core_module module = {0};
    DEFER(sandbox_end) struct sandbox sandbox = {0};
    struct core_import import = {.run = run_import};
    void *run = NULL;
    TRY(engine_compile(wasm, &code, err));
    TRY(arena_alloc(ledger_system(), code.len, &run, err));
    TRY(core_module_load(&module, STACK_SMALL, memcpy(run, code.data, code.len), code.len, err));
    program_init(&program, STACK_SMALL);
    TRY(program_define(&program, &import, err));
    sandbox_init(&sandbox, &program, (struct sandbox_limits){UINT64_MAX, ledger_system(), ledger_system()});
    wasmtime_extern_t function;
    sandbox_get_import(&sandbox, &import, &function);
    return sandbox_instantiate(&sandbox, &module, &(const wasmtime_extern_t *){&function}, 1, (struct instance_size){0},
                               &(wasmtime_instance_t){0}, err);
}

int main(int argc, char **argv) {
    ASSERT(argc == 3);
    for (size_t i = 0; i < COUNT_OF(bugs); i++) {
        commit = strcmp(argv[1], bugs[i].name) == 0 ? bugs[i].commit : commit;
    }
    ASSERT(commit);
    struct err err;
    scheduler_init(platform_monotonic_ns);
    if (strcmp(argv[2], "task") == 0) {
        ASSERT(!failed(task_spawn(share_root(), on_task, NULL, NULL, &err)));
    } else if (strcmp(argv[2], "fiber") == 0) {
        ASSERT(!failed(call_import(&err)));
    } else {
        commit();
    }
    while (scheduler_run_slice()) {
    }
    while (stack_has_stale()) {
        stack_wipe_one();
    }
    _exit(0);
}
