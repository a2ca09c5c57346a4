#include "faults.h"

#include "clients.h"
#include "enclave/apps/output.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/ledger.h"
#include "enclave/net/socket.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/task.h"
#include "outside_heap.h"
#include "sanitized_heap.h"
#include "seams.h"

#include <execinfo.h>
#include <openssl/crypto.h>

#define PAST_ALL_DEADLINES_NS (900 * NS_PER_S)

SEAM(arena_alloc);
SEAM(arena_alloc_plain);
SEAM(arena_add_cache);
SEAM(charge_begin);
SEAM(account_charge);
SEAM(guest_output_add);
SEAM(task_wait);
SEAM(task_step);

static struct {
    bool is_armed;
    enum fault fault;
    uint64_t nth;
    bool is_client_to_leave;
    size_t blocks;
    size_t heap_pages_bytes;
    size_t logs_bytes;
    const struct arena_cache *first_cache;
} state;

void faults_arm(enum fault fault, uint64_t nth) {
    state.is_armed = true;
    state.fault = fault;
    state.nth = nth;
    world->chances = 0;
    world->fault_frame_count = 0;
}

void faults_disarm(void) {
    state.is_armed = false;
}

static bool strikes(bool is_allocation) {
    if (!state.is_armed || is_outside || is_allocation != (state.fault == FAULT_MEMORY) ||
        ++world->chances != state.nth) {
        return false;
    }
    is_outside = true;
    narrate("the fault strikes");
    world->fault_frame_count = backtrace(world->fault_frames, COUNT_OF(world->fault_frames));
    is_outside = false;
    return true;
}

static result check_memory(struct err *err) {
    REQUIRE_MEMORY(!strikes(true), err);
    return OK;
}

// The runtime's account also pays for the heap's pages, whose number depends on how blocks happen to lie.
static void *count_block(void *block, size_t used_before) {
    state.blocks += block != NULL;
    state.heap_pages_bytes += ledger_system()->used - used_before;
    return block;
}

void *WRAP(heap_alloc)(size_t bytes, size_t alignment) {
    if (is_outside) {
        return outside_alloc(bytes);
    }
    size_t used = ledger_system()->used;
    return strikes(true) ? NULL : count_block(HEAP(heap_alloc)(bytes, alignment), used);
}

void *WRAP(heap_alloc_reserved)(size_t bytes, size_t alignment) {
    size_t used = ledger_system()->used;
    return count_block(HEAP(heap_alloc_reserved)(bytes, alignment), used);
}

bool WRAP(heap_extend)(void *block, size_t bytes) {
    if (outside_holds(block)) {
        return bytes <= outside_size_of(block);
    }
    size_t used = ledger_system()->used;
    bool is_extended = HEAP(heap_extend)(block, bytes);
    count_block(NULL, used);
    return is_extended;
}

size_t WRAP(heap_size_of)(const void *block) {
    return outside_holds(block) ? outside_size_of(block) : HEAP(heap_size_of)(block);
}

void WRAP(heap_free)(void *block) {
    if (outside_holds(block)) {
        outside_free(block);
    } else if (block) {
        size_t used = ledger_system()->used;
        state.blocks -= heap_gave(block);
        HEAP(heap_free)(block);
        count_block(NULL, used);
    }
}

result WRAP(arena_alloc)(struct account *account, size_t bytes, void **out, struct err *err) {
    TRY(check_memory(err));
    return REAL(arena_alloc)(account, bytes, out, err);
}

void *WRAP(arena_alloc_plain)(struct account *account, size_t bytes) {
    return strikes(true) ? NULL : REAL(arena_alloc_plain)(account, bytes);
}

result WRAP(charge_begin)(struct charge *charge, struct account *account, size_t bytes, struct err *err) {
    TRY(check_memory(err));
    return REAL(charge_begin)(charge, account, bytes, err);
}

result WRAP(account_charge)(struct account *account, size_t bytes, struct err *err) {
    TRY(check_memory(err));
    return REAL(account_charge)(account, bytes, err);
}

void WRAP(arena_add_cache)(struct arena_cache *cache) {
    state.first_cache = state.first_cache ? state.first_cache : cache;
    REAL(arena_add_cache)(cache);
}

// An app's log takes its memory with its first line, which may tell of the fault, and keeps it by design.
void WRAP(guest_output_add)(struct guest_output *output, enum output_stream stream, uint64_t time_ns,
                            struct slice text) {
    bool had_ring = output->ring;
    REAL(guest_output_add)(output, stream, time_ns, text);
    state.logs_bytes += output->ring && !had_ring ? GUEST_OUTPUT_BYTES : 0;
}

// The cause is real, and not just an error code: so only tasks that could be cancelled or time out are.
static bool disturb(void) {
    if (!task_current() || !strikes(false)) {
        return false;
    }
    state.is_client_to_leave = state.fault == FAULT_CANCEL;
    world->run.now_ns += state.fault == FAULT_TIMEOUT ? PAST_ALL_DEADLINES_NS : 0;
    return true;
}

result WRAP(task_wait)(struct waitq *queue, uint64_t deadline_ns, struct err *err) {
    disturb();
    return REAL(task_wait)(queue, deadline_ns, err);
}

result WRAP(task_step)(uint64_t cost_ns, struct err *err) {
    if (disturb()) {
        task_yield();
    }
    return REAL(task_step)(cost_ns, err);
}

bool faults_act(void) {
    if (!state.is_client_to_leave) {
        return false;
    }
    state.is_client_to_leave = false;
    clients_hang_up(ABI_RESET);
    return true;
}

struct holdings faults_take_stock(void) {
    is_outside = false;
    for (bool has_shrunk = true; has_shrunk;) {
        has_shrunk = false;
        for (const struct arena_cache *cache = state.first_cache; cache; cache = cache->next) {
            has_shrunk |= cache->shrink();
        }
    }
    OPENSSL_thread_stop();  // frees the text of its last errors
    is_outside = true;
    return (struct holdings){.tenants_bytes = ledger_tenants()->used - state.logs_bytes,
                             .runtime_pages_bytes = ledger_system()->used - state.heap_pages_bytes,
                             .blocks = state.blocks,
                             .tasks = scheduler_task_count(),
                             .sockets = sockets_count(false) + sockets_count(true)};
}
