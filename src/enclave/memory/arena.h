// The arena: one mapping, made at start, from which all enclave memory comes in runs of pages. Nothing is mapped later,
// so resident memory cannot pass the budget.
//
// Free pages are always zero. A small run is wiped as it is freed. A large one joins a queue, is wiped in steps, and
// only then can be handed out again. No function here waits or switches task, so all are safe on a fiber.
#pragma once

#include "base/err.h"

struct account;

#define ARENA_PAGE_BYTES (4 * KIB)
// The heap takes only blocks and slabs below this size without shrinking caches. Headroom is kept free for them.
#define ARENA_PLAIN_MAX_BYTES (64 * KIB)

// Returns zeroed, page-aligned memory charged to `account`, which must outlive it. If the arena is short, caches are
// asked to give memory back, for the run and for the heap's headroom. ERR_MEMORY says who refused.
RESULT arena_alloc(struct account *account, size_t bytes, void **out, struct err *err);
// For malloc, which a library may call while it holds a lock that shrinking a cache would need. NULL if refused.
void *arena_alloc_plain(struct account *account, size_t bytes);
// For Wasmtime, which cannot survive a refusal: ignores limits and draws on the reserve. NULL if that is empty too.
void *arena_alloc_reserved(struct account *account, size_t bytes);
// False if tenants' runs lie so that no wiping or shrinking of caches could free a run of this size.
bool arena_could_fit(size_t bytes);
// Lengthens a run where it lies. False, with nothing changed, if there is no room there or the account refuses.
MUST_USE bool arena_extend(void *run, size_t bytes);
// Refunds the account at once. Only the first `dirty_bytes` are wiped, so pass SIZE_MAX unless the rest is untouched.
void arena_free(void *run, size_t dirty_bytes);
size_t arena_size_of(const void *run);
// Moves a run's charge to another account, whatever its limit.
void arena_transfer(void *run, struct account *account);
// Before an account goes: the runtime takes over any run that a library allocated on it and kept.
void arena_disown(struct account *account);

// Starts the queue. Until then, as in the compiling instance, every run is wiped as it is freed.
void arena_defer_wiping(void);
// Wipes the next step of the queue, and returns its size: 0 when the queue is empty. See task/wipe.h.
size_t arena_wipe_step(void);
// The scheduler names the running task, by a number that is never used again, or 0 for none.
void arena_set_freer(uint64_t task_number);
// Like arena_wipe_step, but only for runs that the running task freed.
size_t arena_wipe_own_step(void);
// Like arena_wipe_step, but only while no run of `bytes` is free. Allocating would do all that wiping at once.
size_t arena_wipe_step_towards(size_t bytes);

// Something that holds memory which it can do without.
struct arena_cache {
    // Frees something, without waiting. False if there is nothing left to free.
    bool (*shrink)(void);
    // Clients notice its loss. So a large run, which a guest can ask for at will and which may be missing only through
    // fragmentation, takes from it only while the runtime holds more than the part of the budget that is its own.
    bool is_precious;
    struct arena_cache *next;
};
// Caches shrink in the order that they were added.
void arena_add_cache(struct arena_cache *cache);
// Whether a run of this size is free as things are.
bool arena_has_run(size_t bytes);
// Shrinks one cache, as arena_alloc would, unless a run of `bytes` is free or could never be. False if it did not.
bool arena_shrink_towards(size_t bytes);
// Shrinks caches if arena_alloc_plain is close to failing. Call it after taking much memory by any other way than
// arena_alloc, since a malloc later in the same slice cannot.
void arena_restore_headroom(void);
// The same, and wipes ahead of need. The loop calls it between slices.
void arena_keep_headroom(void);

struct arena_usage {
    size_t budget_bytes;
    // Both count the allowance for static data and the main stack, so they bound resident memory in use from above.
    size_t used_bytes;
    size_t peak_bytes;
};
struct arena_usage arena_usage(void);
void arena_reset_peak(void);
// The budget that the enclave was started with.
size_t arena_budget_bytes(void);

// For the heap: marks a run as a slab, and finds the slab around an address, or NULL.
void arena_mark_slab(void *run);
void *arena_slab_of(const void *address);
