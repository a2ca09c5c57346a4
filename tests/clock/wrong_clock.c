// Preloaded into a program, this shifts its clocks by the seconds in the file $WRONG_CLOCK: see harness/clocks.py.
// The file is mapped, so that a test can move the clocks of an enclave that has locked itself down.

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static const volatile struct {
    int64_t wall_s;
    int64_t monotonic_s;
} *shift;

__attribute__((constructor)) static void map_shift(void) {
    const char *path = getenv("WRONG_CLOCK");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    shift = mmap(NULL, sizeof *shift, PROT_READ, MAP_SHARED, fd, 0);
    if (shift == MAP_FAILED) {
        abort();
    }
    close(fd);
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
