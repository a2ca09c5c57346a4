#include "enclave/platform/platform.h"

#include "enclave/platform/cpu.h"
#include "enclave/platform/device.h"
#include "enclave/platform/lockdown.h"
#include "enclave/platform/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// Gramine hides inherited descriptors, so the manifest mounts the host's ABI_REGION_FD here.
#define GRAMINE_REGION_PATH "/region"

enum kind {
    SIM,
    GRAMINE_DIRECT,
    SGX
};

static enum kind kind;
static const char *profile = "";
static bool is_first_generation;
static const char *folder;

static result find_kind(struct err *err) {
    bool is_gramine = false;
    bool is_sgx = false;
    TRY(device_has(folder, "keys", &is_gramine, err));
    TRY(device_has(folder, "attestation_type", &is_sgx, err));
    kind = is_gramine ? GRAMINE_DIRECT : SIM;
    kind = is_sgx ? SGX : kind;
    return OK;
}

static result find_profile(struct err *err) {
    const char *name = getenv(SGX_PROFILE_VARIABLE);
    is_first_generation = name && strcmp(name, SGX_PROFILE_1) == 0;
    if (!name && kind == SIM) {
        profile = "";
        return OK;
    }
    REQUIRE(is_first_generation || (name && strcmp(name, SGX_PROFILE_2) == 0), err, ERR_MALFORMED,
            SGX_PROFILE_VARIABLE " must be " SGX_PROFILE_1 " or " SGX_PROFILE_2);
    profile = is_first_generation ? SGX_PROFILE_1 : SGX_PROFILE_2;
    return OK;
}

result platform_init(const char *attestation_folder, struct err *err) {
    folder = attestation_folder;
    TRY(find_kind(err));
    return find_profile(err);
}

const char *platform_name(void) {
    static const char *const names[] = {[SIM] = "sim", [GRAMINE_DIRECT] = "gramine-direct", [SGX] = "sgx"};
    return names[kind];
}

bool platform_is_sgx(void) {
    return kind == SGX;
}

const char *platform_profile(void) {
    return profile;
}

bool platform_has_page_faults(void) {
    return !is_first_generation;
}

result platform_map_region(struct abi_region **out, struct err *err) {
    int fd = kind == SIM ? ABI_REGION_FD : open(GRAMINE_REGION_PATH, O_RDWR | O_CLOEXEC);
    void *region = fd < 0 ? MAP_FAILED : mmap(NULL, sizeof **out, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(region != MAP_FAILED, err, ERR_HOST, "cannot map the memory shared with the host: %s", strerror(errno));
    close(fd);
    *out = region;
    return OK;
}

result platform_cpu_key(uint8_t out[PLATFORM_CPU_KEY_BYTES], struct err *err) {
    // No secret is used before this one, so here is the place to refuse a CPU that would leak it.
    TRY(cpu_check(OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS), err));
    // Bound to the image, not to its signer, who could otherwise sign another enclave that gives the key away.
    return device_read(folder, "keys/_sgx_mrenclave", out, PLATFORM_CPU_KEY_BYTES, err);
}

result platform_report(struct slice target, const uint8_t data[SGX_REPORT_DATA_BYTES], uint8_t out[SGX_REPORT_BYTES],
                       struct err *err) {
    if (kind != SGX) {
        memset(out, 0, SGX_REPORT_BYTES);
        memcpy(out + SGX_REPORT_DATA_OFFSET, data, SGX_REPORT_DATA_BYTES);
        return OK;
    }
    REQUIRE(target.len == SGX_TARGET_BYTES, err, ERR_HOST, "the host named the quoting enclave in %zu bytes, not %d",
            target.len, SGX_TARGET_BYTES);
    // The folder has one state for the whole process, so no other task may run between these three.
    TRY(device_write(folder, "target_info", target, err));
    TRY(device_write(folder, "user_report_data", slice_new(data, SGX_REPORT_DATA_BYTES), err));
    TRY(device_read(folder, "report", out, SGX_REPORT_BYTES, err));
    REQUIRE(memcmp(out + SGX_REPORT_DATA_OFFSET, data, SGX_REPORT_DATA_BYTES) == 0, err, ERR_INTERNAL,
            "the report does not hold the data that it was made for");
    return OK;
}

result platform_lock_down(struct err *err) {
    return kind == SIM ? lockdown_apply(err) : OK;
}

bool platform_protect(void *pages, size_t len, int protection) {
    tally.system_calls++;
    return mprotect(pages, len, protection) == 0;
}

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec time;
    tally.clock_reads++;
    ASSERT(clock_gettime(clock, &time) == 0);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

uint64_t platform_monotonic_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t platform_wall_ns(void) {
    return read_clock_ns(CLOCK_REALTIME);
}
