// The compiling instance: one job, and then it exits.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define COMPILE_INPUT_MAX_BYTES (64 * MIB)

// Sends the outcome, which says what was wrong with the input, if anything. Fails only if the job itself is no good.
RESULT compile_worker_run(struct slice sealed_job, struct err *err);
