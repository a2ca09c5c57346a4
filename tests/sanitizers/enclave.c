// How the sanitized enclave starts and ends.
#include "enclave/apps/catalog.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/memory/sanitizer.h"
#include "enclave/platform/lockdown.h"
#include "enclave/task/scheduler.h"

#include "heap.h"

#include <sanitizer/lsan_interface.h>
#include <stdio.h>
#include <unistd.h>

#define REPORTED_STATUS 99  // as in options.c

_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);
void *__real_realloc(void *block, size_t bytes);
void *__wrap_realloc(void *block, size_t bytes);
__typeof__(lockdown_apply) __wrap_lockdown_apply;
void __gcov_dump(void);

// The sanitizers map memory, open files and trace the process. A filter that allowed all that would forbid nothing.
result __wrap_lockdown_apply(struct err *err) {
    (void)err;
    (void)fputs("cloister: this enclave is a sanitized build for tests, without seccomp: give it no real data\n",
                stderr);
    return OK;
}

void *__wrap_realloc(void *block, size_t bytes) {
    void *grown = sanitized_heap_grow(block, bytes);
    if (grown && bytes >= ARENA_PLAIN_MAX_BYTES) {
        arena_restore_headroom();
    }
    return grown ? grown : __real_realloc(block, bytes);
}

// Runs and charges are no blocks, so the leak check cannot see them. With no request under way, no app loaded and
// the caches empty, tenants must hold nothing.
static bool has_charges_left(void) {
    if (scheduler_task_count() > 0) {
        return false;
    }
    size_t left = 0;
    // Unloading an app hands its runs to the runtime, so these are counted first.
    for (struct app *app = app_after(NULL, SLICE("")); app; app = app_after(NULL, name_slice(&app->name))) {
        left += app->guests.used + app->inbox.used;
    }
    for (struct tenant *tenant = tenant_after(SLICE("")); tenant; tenant = tenant_after(name_slice(&tenant->name))) {
        catalog_unload(tenant);
    }
    while (arena_shrink_any_cache()) {
    }
    left += ledger_tenants()->used;
    if (left) {
        char text[80];
        (void)snprintf(text, sizeof text, "LEAK: %zu bytes are still charged to tenants", left);
        __sanitizer_report_error_summary(text);
    }
    return left;
}

// After a call that never returns, the next instrumented frame makes the sanitizer forget the frames of waiting tasks.
// So nothing may come before the leak check.
__attribute__((no_sanitize_address)) void __wrap__exit(int status) {
    if (!status) {
        // Stacks of waiting tasks, and records in runs, are what keeps many blocks alive.
        arena_each_span(__lsan_register_root_region);
        __lsan_do_leak_check();
        status = has_charges_left() ? REPORTED_STATUS : 0;
    }
#ifdef CLOISTER_COVERAGE
    __gcov_dump();
#endif
    __real__exit(status);
}
