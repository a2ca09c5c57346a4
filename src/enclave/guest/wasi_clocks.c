// Guests see time in whole milliseconds: a finer clock would help one tenant to time another's use of the caches.
#include "enclave/clock/clock.h"
#include "enclave/guest/wasi_poll.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/task/task.h"

#define TICK_NS NS_PER_MS
#define DATETIME "record{seconds: u64, nanoseconds: u32}"

static uint64_t last_tick(uint64_t time_ns) {
    return time_ns - time_ns % TICK_NS;
}

// Timers fire on a tick too, or they would be the finer clock.
static uint64_t next_tick(uint64_t time_ns) {
    return time_ns > NO_DEADLINE - TICK_NS ? NO_DEADLINE : round_up(time_ns, TICK_NS);
}

static RESULT monotonic_now(const struct host_call *call, struct err *err) {
    (void)err;
    place_unsigned(call->result, last_tick(task_now_ns()));
    return OK;
}

static RESULT monotonic_resolution(const struct host_call *call, struct err *err) {
    (void)err;
    place_unsigned(call->result, TICK_NS);
    return OK;
}

static RESULT subscribe_instant(const struct host_call *call, struct err *err) {
    return wasi_place_timer(call->result, next_tick(value_unsigned(host_argument(call, 0))), err);
}

static RESULT subscribe_duration(const struct host_call *call, struct err *err) {
    uint64_t now_ns = task_now_ns();
    uint64_t duration_ns = min_u64(value_unsigned(host_argument(call, 0)), NO_DEADLINE - now_ns);
    // A duration of zero is how a guest polls without waiting.
    return wasi_place_timer(call->result, duration_ns ? next_tick(now_ns + duration_ns) : 0, err);
}

const struct host_interface wasi_clocks_monotonic_clock = {
    "wasi:clocks/monotonic-clock@0.2.0",
    WASI_FUNCTIONS({"now", "() -> u64", monotonic_now}, {"resolution", "() -> u64", monotonic_resolution},
                   {"subscribe-instant", "(u64) -> own<pollable>", subscribe_instant},
                   {"subscribe-duration", "(u64) -> own<pollable>", subscribe_duration}),
};

static void place_datetime(struct place place, uint64_t time_ns) {
    place_unsigned(place_field(place, 0), time_ns / NS_PER_S);
    place_unsigned(place_field(place, 1), time_ns % NS_PER_S);
}

static RESULT wall_now(const struct host_call *call, struct err *err) {
    uint64_t wall_ns = 0;
    TRY(clock_read_durably(&wall_ns, err));
    place_datetime(call->result, last_tick(wall_ns));
    return OK;
}

static RESULT wall_resolution(const struct host_call *call, struct err *err) {
    (void)err;
    place_datetime(call->result, TICK_NS);
    return OK;
}

const struct host_interface wasi_clocks_wall_clock = {
    "wasi:clocks/wall-clock@0.2.0",
    WASI_FUNCTIONS({"now", "() -> " DATETIME, wall_now, .may_wait = true},
                   {"resolution", "() -> " DATETIME, wall_resolution}),
};
