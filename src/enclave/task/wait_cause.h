#pragma once

// Why a task is not running.
enum wait_cause {
    WAIT_OTHER,  // mostly another task
    WAIT_CPU,
    WAIT_ROOM,  // at a gate
    WAIT_UPSTREAM,
    WAIT_CLIENT,
    WAIT_DISK,
    WAIT_COMPILER,
    WAIT_POLL,  // a guest sleeps, or polls
    WAIT_CAUSE_COUNT,
};
