#include "host/launch.h"

#include "abi/sgx.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_STACK_BYTES (64 * KIB)
// About a tenth of a busy core. With SCHED_IDLE, any other work on the machine would hold a deploy up for minutes.
#define BACKGROUND_PRIORITY 10

// The child shares our memory until it calls execve, as with posix_spawn, which cannot ask for a death signal.
// fork would copy our page tables, and then fault on each page that the loop writes.
struct child {
    char *arguments[3];
    char *environment[3];
    const char *folder;  // empty to stay in ours
    pid_t parent;
    int region_fd;
    int input_fd;
    int output_fd;
    int error_fd;
    int failure;  // an errno
};

static void child_close(struct child *child) {
    fd_close(&child->region_fd);
    fd_close(&child->input_fd);
    fd_close(&child->output_fd);
    fd_close(&child->error_fd);
}

static bool reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    sigset_t none;
    return sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

static bool place_descriptors(const struct child *child) {
    // What our own parent left open is not for the enclave. Kernels before 5.11 refuse this, and leave it to lockdown.
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    // The region goes last, since one of the pipes may have its number.
    return dup2(child->input_fd, STDIN_FILENO) >= 0 && dup2(child->output_fd, STDOUT_FILENO) >= 0 &&
           dup2(child->error_fd, STDERR_FILENO) >= 0 && dup2(child->region_fd, ABI_REGION_FD) >= 0 &&
           fcntl(ABI_REGION_FD, F_SETFD, 0) == 0;
}

static int child_run(void *argument) {
    struct child *child = argument;
    // In a group of its own it misses the terminal's Ctrl-C, which is for the host to act on.
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == child->parent &&
        place_descriptors(child) && reset_signals() && (!*child->folder || chdir(child->folder) == 0)) {
        execve(child->arguments[0], child->arguments, child->environment);
    }
    child->failure = errno;
    return 1;
}

// Returns an errno.
static int child_start(struct child *child, pid_t *pid) {
    _Alignas(16) uint8_t stack[CHILD_STACK_BYTES];
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *pid = clone(child_run, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, child);
    int failure = *pid < 0 ? errno : child->failure;
    if (*pid > 0 && failure) {
        waitpid(*pid, NULL, 0);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static bool make_region(int *fd, struct abi_region **region) {
    *fd = memfd_create("cloister-region", MFD_CLOEXEC);
    if (*fd < 0 || ftruncate(*fd, sizeof **region) != 0) {
        return false;
    }
    void *memory = mmap(NULL, sizeof **region, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    *region = memory == MAP_FAILED ? NULL : memory;
    return *region != NULL;
}

static bool make_pipe(int *read_fd, int *write_fd) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return false;
    }
    *read_fd = ends[0];
    *write_fd = ends[1];
    return true;
}

// Done from outside, once the child no longer holds us up.
static void move_to_background(pid_t pid) {
    setpriority(PRIO_PROCESS, (id_t)pid, BACKGROUND_PRIORITY);
    sched_setscheduler(pid, SCHED_BATCH, &(struct sched_param){0});
}

result launch_enclave(const struct launch_options *options, struct launched *out, struct err *err) {
    char budget[sizeof ABI_MEMORY_VARIABLE "=18446744073709551615"];
    (void)snprintf(budget, sizeof budget, "%s=%" PRIu64, ABI_MEMORY_VARIABLE, options->memory_bytes);
    const struct enclave_command *command = options->command;
    char profile[sizeof SGX_PROFILE_VARIABLE "=" SGX_PROFILE_1];
    (void)snprintf(profile, sizeof profile, "%s=%s", SGX_PROFILE_VARIABLE, command->profile ? command->profile : "");
    DEFER(child_close) struct child child = {.region_fd = -1, .input_fd = -1, .output_fd = -1, .error_fd = -1};
    child.arguments[0] = (char *)command->program.text;
    child.arguments[1] = *command->application.text ? (char *)command->application.text : NULL;
    child.environment[0] = budget;
    child.environment[1] = command->profile ? profile : NULL;
    child.folder = command->folder.text;
    child.parent = getpid();

    *out = (struct launched){.ring_fd = -1, .woken_fd = -1, .chatter_fd = -1};
    bool is_prepared = make_region(&child.region_fd, &out->region) && make_pipe(&child.input_fd, &out->ring_fd) &&
                       make_pipe(&out->woken_fd, &child.output_fd) && make_pipe(&out->chatter_fd, &child.error_fd);
    int failure = is_prepared ? child_start(&child, &out->pid) : errno;
    if (failure) {
        launched_free(out);
        return FAIL(err, ERR_IO, "cannot start the enclave %s: %s", command->program.text, strerror(failure));
    }
    if (options->is_background) {
        move_to_background(out->pid);
    }
    return OK;
}

void launched_free(struct launched *launched) {
    if (launched->region) {
        munmap(TAKE(launched->region), sizeof(struct abi_region));
    }
    fd_close(&launched->ring_fd);
    fd_close(&launched->woken_fd);
    fd_close(&launched->chatter_fd);
}
