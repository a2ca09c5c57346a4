// Starts an enclave's process as abi/region.h lays down.
#pragma once

#include "abi/region.h"
#include "host/platform.h"

#include <sys/types.h>

struct launch_options {
    const struct enclave_command *command;
    uint64_t memory_bytes;
    bool is_background;  // runs only when a CPU has nothing else to do
};

// The process leads a group of its own, and the kernel kills it when the calling thread ends.
struct launched {
    pid_t pid;
    struct abi_region *region;
    int ring_fd;     // we write here to wake it
    int woken_fd;    // it writes here to wake us
    int chatter_fd;  // its standard error
};

// Returns as soon as the kernel has begun to load the program.
RESULT launch_enclave(const struct launch_options *options, struct launched *out, struct err *err);
// Unmaps the region and closes the doorbell. The caller reaps the process.
void launched_free(struct launched *launched);
