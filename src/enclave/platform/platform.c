#include "enclave/platform/platform.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

const char *platform_name(void) {
    return "sim";
}

result platform_map_region(struct abi_region **out, struct err *err) {
    void *region = mmap(NULL, sizeof **out, PROT_READ | PROT_WRITE, MAP_SHARED, ABI_REGION_FD, 0);
    REQUIRE(region != MAP_FAILED, err, ERR_HOST, "cannot map the memory shared with the host: %s", strerror(errno));
    close(ABI_REGION_FD);
    *out = region;
    return OK;
}

result platform_sealing_key(struct slice simulated_key, uint8_t out[PLATFORM_KEY_BYTES], struct err *err) {
    REQUIRE(slice_take_copy(&simulated_key, out, PLATFORM_KEY_BYTES) && !simulated_key.len, err, ERR_MALFORMED,
            "the simulated sealing key must be %d bytes", PLATFORM_KEY_BYTES);
    return OK;
}

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec time;
    ASSERT(clock_gettime(clock, &time) == 0);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

uint64_t platform_monotonic_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t platform_wall_ns(void) {
    return read_clock_ns(CLOCK_REALTIME);
}
