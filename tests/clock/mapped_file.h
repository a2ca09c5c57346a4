// How a test moves a preloaded clock. The file is mapped, so that this works in an enclave that has locked itself down.
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Maps the start of the file that the variable names, for good, or aborts.
static inline const volatile void *map_file_named_by(const char *variable, size_t bytes) {
    const char *path = getenv(variable);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const void *mapped = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        abort();
    }
    close(fd);
    return mapped;
}
