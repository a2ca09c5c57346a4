#include "world.h"

#include "seams.h"

#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD_FD 20
#define EXIT_VIOLATION 70
// Processor time, so that a busy machine does not pass for an endless loop.
#define LIFE_MAX_SECONDS 20

struct world *world;
bool is_outside = true;

void world_open(bool is_new) {
    if (is_new) {
        int fd = memfd_create("world", 0);
        MUST(ftruncate(fd, sizeof *world) == 0 && dup2(fd, WORLD_FD) == WORLD_FD);
    }
    void *mapping = mmap(NULL, sizeof *world, PROT_READ | PROT_WRITE, MAP_SHARED, WORLD_FD, 0);
    MUST(mapping != MAP_FAILED);
    world = mapping;
}

static bool passes(pid_t child) {
    int status = 0;
    MUST(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) {
        printf("%s: died of a signal: %s\n", world->run.name, strsignal(WTERMSIG(status)));
    } else if (status && WEXITSTATUS(status) != EXIT_VIOLATION) {
        printf("%s: exited with status %d\n", world->run.name, WEXITSTATUS(status));
    }
    return status == 0;
}

bool world_run_life(enum life life) {
    char *arguments[] = {"simulation", "life", (char[]){(char)life, '\0'}, NULL};
    pid_t child = 0;
    MUST(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) == 0);
    return passes(child);
}

bool world_fork(bool *has_passed) {
    pid_t child = fork();
    if (child == 0) {
        MUST(setrlimit(RLIMIT_CPU, &(struct rlimit){LIFE_MAX_SECONDS, LIFE_MAX_SECONDS + 1}) == 0);
        return true;
    }
    *has_passed = passes(child);
    return false;
}

void world_end_life(enum ending ending) {
    world->run.ending = ending;
    REAL(_exit)(0);
}

void violation(const char *format, ...) {
    is_outside = true;
    va_list arguments;
    va_start(arguments, format);
    printf("%s: ", world ? world->run.name : "start");
    vprintf(format, arguments);
    puts("");
    va_end(arguments);
    REAL(_exit)(EXIT_VIOLATION);
}

void narrate(const char *format, ...) {
    if (world->is_verbose) {
        va_list arguments;
        va_start(arguments, format);
        printf("%12.6f ", (double)world->run.now_ns / NS_PER_S);
        vprintf(format, arguments);
        puts("");
        va_end(arguments);
    }
}

// The finaliser of SplitMix64.
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void trace_add(struct slice bytes) {
    uint64_t trace = mix(world->run.trace + world->run.now_ns + bytes.len);
    for (uint64_t word = 0; slice_take_u64(&bytes, &word);) {
        trace = mix(trace ^ word);
    }
    for (uint8_t byte = 0; slice_take_u8(&bytes, &byte);) {
        trace = mix(trace ^ byte);
    }
    world->run.trace = trace;
}

uint64_t roll(uint64_t sides) {
    world->run.dice += 0x9e3779b97f4a7c15;
    return mix(world->run.dice) % sides;
}

void roll_bytes(void *out, size_t len) {
    for (size_t i = 0; i < len; i++) {
        ((uint8_t *)out)[i] = (uint8_t)roll(256);
    }
}

uint64_t roll_size(uint64_t most) {
    return 1 + roll(max_u64(most >> roll(64 - (uint64_t)__builtin_clzll(most)), 1));
}

void parcel_set(struct parcel *parcel, struct slice bytes) {
    parcel->len = bytes.len;
    MUST(bytes.len <= sizeof parcel->bytes && slice_take_copy(&bytes, parcel->bytes, bytes.len));
}
