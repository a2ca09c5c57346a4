#include "sweep.h"

#include "clients.h"
#include "host.h"
#include "seams.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>

// A call on a new connection. All other paths use one that is open.
#define HANDSHAKE OPERATION_COUNT
#define SETTLING_NS (200 * NS_PER_S)

static const char *const fault_names[FAULT_COUNT] = {"memory", "timeout", "cancel"};

static struct {
    enum fault fault;
    enum operation path;
    uint64_t nth;
} trial;

static const char *path_name(enum operation path) {
    return path == HANDSHAKE ? "handshake" : operation_name(path);
}

static enum operation trial_operation(void) {
    return trial.path == HANDSHAKE ? CALL : trial.path;
}

// Sizes go by client and version. These are the clients whose next write, or next read, spans two chunks.
static void queue(enum operation operation) {
    client_queue(operation_witness(trial_operation()) == trial_operation() ? 0 : 2, operation);
}

static void take_stock(void) {
    world->holdings = faults_take_stock();
    world_end_life(ENDING_FINISHED);
}

static void settle(void) {
    clients_hang_up(ABI_OK);
    host_when_idle_after(SETTLING_NS, take_stock);
}

static void call_again(void) {
    queue(trial_operation());
    host_when_idle(settle);
}

// OpenSSL sets up a few things for good when it first resumes a session, so all runs must get that far.
static void resume_a_session(void) {
    host_when_idle_after(SETTLING_NS, call_again);
}

static void try_again(void) {
    faults_disarm();
    world->run.tolerates_failure = false;
    enum operation operation = trial_operation();
    if (operation_witness(operation) != operation) {
        queue(operation_witness(operation));
    }
    queue(operation);
    host_when_idle(operation == FETCH || operation == PROXY ? resume_a_session : settle);
}

static void begin(void) {
    if (trial.path == HANDSHAKE) {
        clients_hang_up(ABI_OK);
    }
    world->run.tolerates_failure = trial.nth;
    faults_arm(trial.fault, trial.nth);
    queue(trial_operation());
    host_when_idle(try_again);
}

static bool is_within(const struct holdings *usual) {
    const struct holdings *now = &world->holdings;
    if (now->tenants_bytes <= usual->tenants_bytes && now->runtime_pages_bytes <= usual->runtime_pages_bytes &&
        now->blocks <= usual->blocks && now->tasks <= usual->tasks && now->sockets <= usual->sockets) {
        return true;
    }
    printf("%s: left behind %+zd bytes of tenants', %+zd of the runtime's, %+zd blocks, %+zd tasks, %+zd sockets\n",
           world->run.name, now->tenants_bytes - usual->tenants_bytes,
           now->runtime_pages_bytes - usual->runtime_pages_bytes, now->blocks - usual->blocks,
           now->tasks - usual->tasks, now->sockets - usual->sockets);
    return false;
}

// As world_fork.
static bool fork_trial(const struct run *start, uint64_t nth, bool *has_passed) {
    world->run = *start;
    trial.nth = nth;
    (void)snprintf(world->run.name, sizeof world->run.name, "fail %s %s %" PRIu64, fault_names[trial.fault],
                   path_name(trial.path), nth);
    if (!world_fork(has_passed)) {
        return false;
    }
    begin();
    return true;
}

// True in a child.
static bool sweep_path(const struct sweep_options *options, const struct run *start, unsigned *broken) {
    bool has_passed = false;
    if (fork_trial(start, 0, &has_passed)) {
        return true;
    }
    MUST(has_passed);
    const struct holdings usual = world->holdings;
    uint64_t chances = world->chances;
    uint64_t stride = options->most ? chances / options->most + 1 : 1;
    uint64_t last = options->only ? options->only : chances;
    unsigned tried = 0;
    unsigned refused = 0;
    for (uint64_t nth = max_u64(options->only, 1); nth <= last; nth += stride, tried++) {
        if (fork_trial(start, nth, &has_passed)) {
            return true;
        }
        refused += world->run.failures > 0;
        if (!has_passed || !is_within(&usual)) {
            backtrace_symbols_fd(world->fault_frames, world->fault_frame_count, STDERR_FILENO);
            ++*broken;
        }
    }
    printf("%s %s: chances=%" PRIu64 " tried=%u refused=%u\n", fault_names[trial.fault], path_name(trial.path), chances,
           tried, refused);
    return false;
}

static bool is_chosen(const char *name, const char *choice) {
    return strcmp(choice, "all") == 0 || strcmp(choice, name) == 0;
}

void sweep_run(const struct sweep_options *options) {
    // Its first use loads a library, which needs more stack than a task has to spare.
    backtrace(world->fault_frames, 1);
    const struct run start = world->run;
    unsigned broken = 0;
    unsigned paths = 0;
    for (trial.fault = 0; trial.fault < FAULT_COUNT; trial.fault++) {
        for (trial.path = 0; trial.path <= HANDSHAKE; trial.path++) {
            if (is_chosen(fault_names[trial.fault], options->fault) &&
                is_chosen(path_name(trial.path), options->path)) {
                paths++;
                if (sweep_path(options, &start, &broken)) {
                    return;
                }
            }
        }
    }
    if (!paths) {
        violation("there is no such fault or path");
    }
    REAL(_exit)(broken > 0);
}
