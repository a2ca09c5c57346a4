#include "enclave/guest/wasi_poll.h"

#include "enclave/guest/call.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/task/nudge.h"

#include <stdlib.h>

#define POLLABLE_COST_NS 30

static void drop_pollable(void *context, void *object) {
    (void)context;
    struct wasi_pollable *pollable = object;
    pollable->free(pollable);
}

static const struct host_resource pollable_resource = {"pollable", drop_pollable};

result wasi_place_pollable(struct place place, struct wasi_pollable *pollable, struct err *err) {
    return place_resource(place, &pollable_resource, pollable, err);
}

struct timer {
    struct wasi_pollable pollable;
    uint64_t ready_at_ns;
};

static uint64_t timer_ready_at_ns(const struct wasi_pollable *pollable) {
    return CONTAINER_OF(pollable, const struct timer, pollable)->ready_at_ns;
}

static void timer_free(struct wasi_pollable *pollable) {
    free(CONTAINER_OF(pollable, struct timer, pollable));
}

result wasi_place_timer(struct place place, uint64_t ready_at_ns, struct err *err) {
    struct timer *timer = malloc(sizeof *timer);
    REQUIRE_MEMORY(timer, err);
    *timer = (struct timer){{timer_ready_at_ns, timer_free}, ready_at_ns};
    return wasi_place_pollable(place, &timer->pollable, err);
}

static RESULT ask_ready_at(struct value handle, uint64_t *ready_at_ns, struct err *err) {
    void *object = NULL;
    TRY(value_resource(handle, &pollable_resource, &object, err));
    const struct wasi_pollable *pollable = object;
    *ready_at_ns = pollable->ready_at_ns(pollable);
    return OK;
}

// The one place where a guest waits for a pollable. Ask the pollables again afterwards.
static RESULT wait_until(const struct guest_call *guest, uint64_t ready_at_ns, struct err *err) {
    guest->events->queue.cause = WAIT_POLL;
    result outcome = nudge_wait(guest->events, ready_at_ns, err);
    return outcome.code == ERR_TIMEOUT && ready_at_ns < task_deadline_ns() ? OK : outcome;
}

static RESULT pollable_ready(const struct host_call *call, struct err *err) {
    uint64_t ready_at_ns = 0;
    TRY(ask_ready_at(host_argument(call, 0), &ready_at_ns, err));
    place_bool(call->result, ready_at_ns <= task_now_ns());
    return OK;
}

static RESULT pollable_block(const struct host_call *call, struct err *err) {
    for (;;) {
        uint64_t ready_at_ns = 0;
        TRY(ask_ready_at(host_argument(call, 0), &ready_at_ns, err));
        if (ready_at_ns <= task_now_ns()) {
            return OK;
        }
        TRY(wait_until(call->context, ready_at_ns, err));
    }
}

// Puts the u32 index of each ready pollable in `ready`, and says when the first of all is ready.
static RESULT find_ready(struct value_list pollables, struct buf *ready, uint64_t *first_ns, struct err *err) {
    *first_ns = NO_DEADLINE;
    for (uint32_t i = 0; i < pollables.count; i++) {
        uint64_t ready_at_ns = 0;
        TRY(ask_ready_at(value_element(pollables, i), &ready_at_ns, err));
        *first_ns = min_u64(*first_ns, ready_at_ns);
        if (ready_at_ns <= task_now_ns()) {
            buf_put_u32(ready, i);
        }
        TRY(task_step(POLLABLE_COST_NS, err));
    }
    return buf_finish(ready, "the list of ready pollables", err);
}

static RESULT place_indices(struct place place, struct slice indices, struct err *err) {
    struct place_list list;
    TRY(place_list(place, indices.len / sizeof(uint32_t), &list, err));
    uint32_t index = 0;
    for (uint32_t i = 0; slice_take_u32(&indices, &index); i++) {
        place_unsigned(place_element(list, i), index);
        TRY(task_step(POLLABLE_COST_NS, err));
    }
    return OK;
}

static RESULT poll_any(const struct host_call *call, struct err *err) {
    struct value_list pollables;
    TRY(value_list(host_argument(call, 0), &pollables, err));
    REQUIRE(pollables.count > 0, err, ERR_TRAP, "the guest polled an empty list, which would wait for ever");
    REQUIRE(pollables.count <= WASI_POLL_MAX, err, ERR_TRAP, "the guest polled %u pollables at once: the limit is %d",
            pollables.count, WASI_POLL_MAX);
    // The answer is settled here first, because making room for it runs the guest, which could change the list.
    DEFER(buf_free) struct buf ready = buf_with_limit(pollables.count * sizeof(uint32_t));
    for (;;) {
        uint64_t first_ns = 0;
        TRY(find_ready(pollables, &ready, &first_ns, err));
        if (ready.len) {
            return place_indices(call->result, buf_slice(&ready), err);
        }
        TRY(wait_until(call->context, first_ns, err));
    }
}

const struct host_interface wasi_io_poll = {
    "wasi:io/poll@0.2.0",
    WASI_FUNCTIONS({"[method]pollable.ready", "(borrow<pollable>) -> bool", pollable_ready},
                   {"[method]pollable.block", "(borrow<pollable>)", pollable_block, .may_wait = true},
                   {"poll", "(list<borrow<pollable>>) -> list<u32>", poll_any, .may_wait = true}),
    WASI_RESOURCES(&pollable_resource),
};
