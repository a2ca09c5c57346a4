// All that the enclave gets from outside: time, randomness, the doorbell and the shared memory.
#include "seams.h"

#include "abi/shared_copy.h"
#include "enclave/edge/gcm.h"
#include "enclave/platform/platform.h"
#include "enclave/task/scheduler.h"
#include "faults.h"
#include "host.h"
#include "lies.h"

#include <openssl/rand.h>
#include <poll.h>
#include <sys/time.h>
#include <time.h>

#define CALENDAR_START_NS (1800000000 * NS_PER_S)
#define CLOCK_START_NS (1000000 * NS_PER_S)

SEAM(clock_gettime);
SEAM(gettimeofday);
SEAM(time);
SEAM(RAND_bytes);
SEAM(RAND_bytes_ex);
SEAM(RAND_priv_bytes);
SEAM(RAND_priv_bytes_ex);
SEAM(ppoll);
SEAM(write);
SEAM(platform_map_region);
SEAM(platform_lock_down);
SEAM(scheduler_run_slice);
SEAM(shared_copy_in);
SEAM(shared_copy_out);
SEAM(gcm_open);

static uint64_t calendar_ns(void) {
    return CALENDAR_START_NS + world->run.now_ns + (is_outside ? 0 : world->run.calendar_error_ns);
}

int WRAP(clock_gettime)(clockid_t clock, struct timespec *out) {
    world->run.now_ns += NS_PER_US;
    uint64_t ns = CLOCK_START_NS + world->run.now_ns + world->run.clock_error_ns;
    ns = clock == CLOCK_REALTIME ? calendar_ns() : ns;
    *out = (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    return 0;
}

int WRAP(gettimeofday)(struct timeval *out, void *zone) {
    (void)zone;
    *out = (struct timeval){.tv_sec = (time_t)(calendar_ns() / NS_PER_S)};
    return 0;
}

time_t WRAP(time)(time_t *out) {
    time_t seconds = (time_t)(calendar_ns() / NS_PER_S);
    return out ? *out = seconds : seconds;
}

// OpenSSL's generator allocates whenever it reseeds, which can be at any call, and fails if it cannot.
int WRAP(RAND_bytes_ex)(OSSL_LIB_CTX *library, uint8_t *out, size_t len, unsigned strength) {
    (void)library, (void)strength;
    void *seed = OPENSSL_malloc(48);
    int has_seed = seed != NULL;
    OPENSSL_free(seed);
    roll_bytes(out, len);
    return has_seed;
}

int WRAP(RAND_bytes)(uint8_t *out, int len) {
    return WRAP(RAND_bytes_ex)(NULL, out, (size_t)len, 0);
}

int WRAP(RAND_priv_bytes)(uint8_t *out, int len) {
    return WRAP(RAND_bytes)(out, len);
}

int WRAP(RAND_priv_bytes_ex)(OSSL_LIB_CTX *library, uint8_t *out, size_t len, unsigned strength) {
    return WRAP(RAND_bytes_ex)(library, out, len, strength);
}

result WRAP(platform_map_region)(struct abi_region **out, struct err *err) {
    (void)err;
    *out = host_region();
    return OK;
}

// The host shares this process, and has to fork.
result WRAP(platform_lock_down)(struct err *err) {
    (void)err;
    return OK;
}

int WRAP(ppoll)(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
    (void)fds, (void)count, (void)mask;
    is_outside = true;
    faults_act();
    host_run_while_enclave_sleeps(timeout ? (uint64_t)timeout->tv_sec * NS_PER_S + timeout->tv_nsec : UINT64_MAX);
    is_outside = false;
    return 0;
}

ssize_t WRAP(write)(int fd, const void *bytes, size_t len) {
    if (fd != STDOUT_FILENO) {
        return REAL(write)(fd, bytes, len);
    }
    host_hear_doorbell();
    return (ssize_t)len;
}

bool WRAP(scheduler_run_slice)(void) {
    is_outside = true;
    bool has_acted = faults_act();
    host_run_between_slices();
    is_outside = false;
    // So that the loop hears of the fault before the task goes on.
    return has_acted || REAL(scheduler_run_slice)();
}

void WRAP(_exit)(int status) {
    is_outside = true;
    host_on_exit(status);
}

// A host that overwrites what has been read does no harm, unless the enclave reads it again.
static void spoil(const volatile uint64_t *shared, size_t len) {
    if (world->run.mood != MOOD_PROMPT) {
        memset((void *)shared, 0xa5, len);
    }
}

void WRAP(shared_copy_in)(void *to, const volatile uint64_t *from, size_t len) {
    if (!is_outside) {
        lie_during_read((void *)from, len);
    }
    REAL(shared_copy_in)(to, from, len);
    if (!is_outside) {
        spoil(from, len);
    }
}

bool WRAP(gcm_open)(const struct gcm_key *key, enum gcm_width width, uint64_t nonce, const volatile uint64_t *from,
                    uint8_t *to, size_t len) {
    lie_during_read((void *)from, len + CRYPTO_TAG_BYTES);
    bool is_open = REAL(gcm_open)(key, width, nonce, from, to, len);
    spoil(from, len + CRYPTO_TAG_BYTES);
    return is_open;
}

void WRAP(shared_copy_out)(volatile uint64_t *to, struct slice from) {
    if (contains(from, SLICE(SECRET))) {
        violation("plaintext was written to shared memory");
    }
    trace_add(from);
    REAL(shared_copy_out)(to, from);
}
