// The side of tasks that the enclave's loop sees. It is handed its clock, so it runs on a fake one in tests.
#pragma once

#include "enclave/task/task.h"

void scheduler_init(uint64_t (*read_clock_ns)(void));

// Fires due timers, then runs one task for one slice. False if no task was runnable.
bool scheduler_run_slice(void);
// Reads the clock after the loop has itself done real work, and counts that as a stall.
void scheduler_note_work(enum activity activity);
// Reads the clock after the loop has slept.
void scheduler_note_sleep(void);

struct stall {
    uint64_t ns;
    enum activity activity;
};
// The longest time that the thread was held.
struct stall scheduler_longest_stall(void);
void scheduler_reset_longest_stall(void);
// All the time that it was held.
uint64_t scheduler_busy_ns(void);
size_t scheduler_task_count(void);
const char *activity_name(enum activity activity);
