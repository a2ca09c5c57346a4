#include "enclave/loop.h"

#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "enclave/http/server.h"
#include "enclave/memory/stack.h"
#include "enclave/platform/tally.h"
#include "enclave/task/scheduler.h"
#include "enclave/task/share.h"
#include "enclave/task/sliced.h"
#include "enclave/task/timer.h"

#define MESSAGE_COST_NS 500
// Messages get at most this much between two slices, so that a busy ring starves no task.
#define BATCH_MAX_NS (TASK_SLICE_NS / 2)
// Less work than this is counted with the next slice, which saves reading the clock.
#define WORTH_TIMING_NS (10 * NS_PER_US)
#define RING_INTERVAL_NS TASK_SLICE_NS
#define STACK_WIPE_INTERVAL_NS (100 * NS_PER_MS)

static bool has_started;
static uint64_t next_stack_wipe_ns;

static result dispatch(const struct abi_message *message, struct slice payload, struct err *err) {
    switch (message->kind) {
    case ABI_ACCEPTED:
        REQUIRE(has_started, err, ERR_HOST, "the host let a client in before the enclave was ready");
        return server_accept(message->id, err);
    case ABI_CONNECTED:
    case ABI_DATA:
    case ABI_WRITTEN:
    case ABI_ENDED:
        return socket_on_message(message, payload, err);
    case ABI_DONE:
        return request_on_done(message, payload, err);
    case ABI_DRAIN:
        server_drain();
        return OK;
    default:
        return FAIL(err, ERR_HOST, "the host sent a message of a kind that is not its to send");
    }
}

static result take_messages(struct err *err) {
    uint64_t cost_ns = 0;
    while (cost_ns < BATCH_MAX_NS) {
        struct abi_message message;
        struct slice payload;
        TRY(edge_receive(&message, &payload, err));
        if (!message.kind) {
            break;
        }
        TRY(dispatch(&message, payload, err));
        cost_ns += MESSAGE_COST_NS + sliced_copy_cost_ns(payload.len);
    }
    if (cost_ns >= WORTH_TIMING_NS) {
        scheduler_note_work(ACTIVITY_MESSAGES);
    }
    return OK;
}

// Ringing leaves the enclave, so a run of short slices shares one ring. Sleeping rings for whatever is left.
static void flush_now_and_then(void) {
    static uint64_t quiet_until_ns;
    if (task_now_ns() >= quiet_until_ns) {
        uint64_t rings = tally.rings;
        edge_flush();
        quiet_until_ns = tally.rings == rings ? 0 : task_now_ns() + RING_INTERVAL_NS;
    }
}

static bool wipe_a_stack(void) {
    if (!stack_has_stale() || task_now_ns() < next_stack_wipe_ns) {
        return false;
    }
    stack_wipe_one();
    if (!stack_has_stale()) {
        next_stack_wipe_ns = task_now_ns() + STACK_WIPE_INTERVAL_NS;
    }
    return true;
}

static void rest(bool wants_room) {
    if (arena_wipe_step() || wipe_a_stack()) {
        flush_now_and_then();
        scheduler_note_work(ACTIVITY_WIPE);
        return;
    }
    uint64_t next_ns = min_u64(timers_next_ns(), stack_has_stale() ? next_stack_wipe_ns : UINT64_MAX);
    edge_sleep(next_ns == UINT64_MAX ? UINT64_MAX : next_ns - min_u64(next_ns, task_now_ns()), wants_room);
    scheduler_note_sleep();
}

struct start_up {
    result (*start)(void *context, struct err *err);
    void *context;
    struct err *err;
    result outcome;
};

static void run_start_up(void *argument) {
    struct start_up *start_up = argument;
    start_up->outcome = start_up->start(start_up->context, start_up->err);
    if (!failed(start_up->outcome)) {
        has_started = true;
        edge_send((struct abi_message){.kind = ABI_READY}, (struct slice){0});
    }
}

result loop_run(result (*start)(void *context, struct err *err), void *context, struct err *err) {
    struct start_up start_up = {start, context, err, OK};
    TRY(task_spawn(share_root(), run_start_up, &start_up, NULL, err));
    for (;;) {
        TRY(start_up.outcome);
        TRY(take_messages(err));
        bool wants_room = sockets_resume_writers();
        arena_keep_headroom();
        if (scheduler_run_slice()) {
            flush_now_and_then();
        } else {
            rest(wants_room);
        }
    }
}
