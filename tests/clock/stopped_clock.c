// Preloaded into a program, this gives it the monotonic time in the file $STOPPED_CLOCK, which moves only when a test
// moves it: see tests/e2e/limits/stopped_clock.py.

#include "base/defs.h"
#include "mapped_file.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile uint64_t *shown_ns;

__attribute__((constructor)) static void map_time(void) {
    shown_ns = map_file_named_by("STOPPED_CLOCK", sizeof *shown_ns);
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    if (clock_id != CLOCK_MONOTONIC || !shown_ns) {
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    }
    uint64_t now_ns = *shown_ns;
    *tp = (struct timespec){(time_t)(now_ns / NS_PER_S), (long)(now_ns % NS_PER_S)};
    return 0;
}
