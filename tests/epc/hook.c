// Preloaded into the enclave. It puts the arena in a file whose missing pages the pager supplies.

#include "epc.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *map(void *address, size_t len, int protection, int flags, int fd, off_t offset) {
    return (void *)syscall(SYS_mmap, address, len, protection, flags, fd, offset);
}

static bool watch(int faults, void *arena, size_t len) {
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register range = {.range = {(uintptr_t)arena, len}, .mode = UFFDIO_REGISTER_MODE_MISSING};
    return ioctl(faults, UFFDIO_API, &api) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0;
}

static void become_pager(int memory, int faults) {
    char *arguments[] = {getenv(EPC_PAGER_VARIABLE), getenv(EPC_BOARD_VARIABLE), NULL};
    // With the doorbell left open here, the host would not see the enclave go.
    if (arguments[0] && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(memory, EPC_MEMORY_FD) >= 0 &&
        dup2(faults, EPC_FAULTS_FD) >= 0 && close(STDIN_FILENO) == 0 && close(STDOUT_FILENO) == 0) {
        execve(arguments[0], arguments, (char *[]){NULL});
    }
    kill(getppid(), SIGKILL);
    _exit(1);
}

// Nothing here may allocate: malloc is the caller.
static void *map_arena(size_t len, int protection) {
    int memory = memfd_create("epc", MFD_CLOEXEC);
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (memory < 0 || faults < 0 || ftruncate(memory, (off_t)len) != 0) {
        return MAP_FAILED;
    }
    // The pager takes the address from the file's position.
    void *arena = map(NULL, len, protection, MAP_SHARED, memory, 0);
    if (arena == MAP_FAILED || !watch(faults, arena, len) || lseek(memory, (off_t)(uintptr_t)arena, SEEK_SET) < 0) {
        return MAP_FAILED;
    }
    pid_t child = _Fork();
    if (!child) {
        become_pager(memory, faults);
    }
    close(memory);
    close(faults);
    return child > 0 ? arena : MAP_FAILED;
}

// The arena is the one mapping that asks for no swap to be reserved.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) void *mmap(void *address, size_t len, int protection, int flags, int fd,
                                                  off_t offset) {
    bool is_arena = flags == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    return is_arena ? map_arena(len, protection) : map(address, len, protection, flags, fd, offset);
}
