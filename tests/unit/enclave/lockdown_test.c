#include "enclave/memory/ledger.h"
#include "enclave/memory/stack.h"
#include "enclave/platform/platform.h"
#include "enclave/trust/crypto.h"

#include "child.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

static void (*attempt)(void);

static void lock_down_and_attempt(void) {
    ASSERT(!failed(platform_lock_down(unit_err)));
    attempt();
}

static void expect_forbidden(void (*body)(void)) {
    attempt = body;
    assert_int_equal(child_killed_by(body), 0);
    assert_int_equal(child_killed_by(lock_down_and_attempt), SIGSYS);
}

static void open_a_socket(void) {
    ASSERT(socket(AF_INET, SOCK_STREAM, 0) >= 0);
}

static void open_a_file(void) {
    ASSERT(open("/dev/null", O_RDONLY) >= 0);
}

static void start_a_process(void) {
    ASSERT(fork() >= 0);
}

static void map_memory(void) {
    ASSERT(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static int inherited_fd;

static void write_to_an_inherited_descriptor(void) {
    ASSERT(write(inherited_fd, "x", 1) == 1);
}

static void do_ordinary_work(void) {
    struct key key;
    crypto_random(&key, sizeof key);
    ASSERT(platform_monotonic_ns() && platform_wall_ns());
    struct stack stack;
    ASSERT(!failed(stack_new(ledger_system(), 8 * KIB, &stack, unit_err)));
}

TEST(lockdown_forbids_sockets) {
    expect_forbidden(open_a_socket);
}

TEST(lockdown_forbids_files) {
    expect_forbidden(open_a_file);
}

TEST(lockdown_forbids_new_processes) {
    expect_forbidden(start_a_process);
}

TEST(lockdown_forbids_memory_outside_the_arena) {
    expect_forbidden(map_memory);
}

TEST(lockdown_forbids_descriptors_other_than_the_doorbell) {
    inherited_fd = open("/dev/null", O_WRONLY);
    expect_forbidden(write_to_an_inherited_descriptor);
    close(inherited_fd);
}

TEST(lockdown_allows_clocks_randomness_and_guard_pages) {
    // As in the enclave, OpenSSL and the arena start first.
    EXPECT_OK(crypto_init(unit_err));
    do_ordinary_work();
    attempt = do_ordinary_work;
    assert_int_equal(child_killed_by(lock_down_and_attempt), 0);
}
