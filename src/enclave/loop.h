// The serving enclave's one thread: it takes the host's messages, runs a slice, and sleeps when there is neither.
#pragma once

#include "base/err.h"

// Returns only if the host has broken the protocol.
RESULT loop_run(struct err *err);
