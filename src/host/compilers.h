// Compile jobs. Each runs in an enclave instance of its own, in the background, under caps on its time and memory.
// The serving enclave decides how many run at once.
#pragma once

#include "host/instance.h"

struct compilers_options {
    const struct enclave_command *command;
    uint64_t memory_bytes;
    struct slice simulated_key;
    int blobs_fd;
};

struct compilers;

// What the options point to must last until the loop has ended. NULL without memory.
struct compilers *compilers_new(struct instance *server, const struct compilers_options *options);
// Kills the jobs that still run, and sends the server nothing more. They are reaped on the loop.
void compilers_free(struct compilers *compilers);

// Takes on a COMPILE or CANCEL of the server's. False for a message of any other kind.
bool compilers_serve(struct compilers *compilers, const struct abi_message *message, struct slice payload);
