// Preloaded into a program, this shifts its clocks by the seconds in the file $WRONG_CLOCK: see harness/clocks.py.

#include "mapped_file.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static const volatile struct {
    int64_t wall_s;
    int64_t monotonic_s;
} *shift;

__attribute__((constructor)) static void map_shift(void) {
    shift = map_file_named_by("WRONG_CLOCK", sizeof *shift);
}

EXPORTED int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    int outcome = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (outcome == 0 && shift) {
        tp->tv_sec += clock_id == CLOCK_REALTIME ? shift->wall_s : shift->monotonic_s;
    }
    return outcome;
}

EXPORTED time_t time(time_t *timer) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer) {
        *timer = now.tv_sec;
    }
    return now.tv_sec;
}
