// The serving enclave's one thread: it takes the host's messages, runs a slice, and sleeps when there is neither.
#pragma once

#include "base/err.h"

// Runs `start` as the first task, and tells the host once that has succeeded. Returns only if it fails, or if the host
// breaks the protocol.
RESULT loop_run(result (*start)(void *context, struct err *err), void *context, struct err *err);
