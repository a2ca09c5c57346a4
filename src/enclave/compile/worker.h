// The compiling instance: one job, and then it exits.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define COMPILE_INPUT_MAX_BYTES (64 * MIB)

// Sends the outcome, which says what was wrong with the input, if anything. Fails only if the job itself is no good.
RESULT compile_worker_run(struct slice sealed_job, struct err *err);

// The refusal for an input that the compiler has too little memory for, however that came to light.
RESULT compile_memory_failure(uint64_t input_bytes, uint64_t cap_bytes, struct err *err);
