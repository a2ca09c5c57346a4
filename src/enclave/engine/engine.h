// Wasmtime, set up for the enclave: its memory comes from the arena, and its settings are pinned.
#pragma once

#include "base/buf.h"

struct engine_options {
    // Lets faults stand in for some checks, which gives smaller code and Cranelift's Spectre guards. Turn it off where
    // faults do not reach the enclave. Both instances must agree: it is part of the fingerprint.
    bool has_signal_traps;
};

// Call once, after the arena is up and before lockdown, outside any task. It installs the signal handlers and their
// stack, and runs a small guest so that nothing is left for Wasmtime to set up lazily. From then on the engine's only
// system calls are mprotect (loading and freeing code) and rt_sigreturn (after a trap).
RESULT engine_init(struct engine_options options, struct err *err);

// Part of the fingerprint. Raise it when component/plan_format.h or a rewriter in wasmtime/ changes what is stored.
#define ENGINE_OUTPUT_VERSION 6

// Text that names Wasmtime's version and every setting that compiled code depends on.
const char *engine_fingerprint(void);

// Validates a component. ERR_UNSUPPORTED if all that is wrong with it is a proposal that we do not run.
RESULT engine_validate(struct slice wasm, struct err *err);

// Compiles one core module and appends the result to `out`. It takes seconds and does not yield, so it is for the
// compiling instance.
RESULT engine_compile(struct slice module, struct buf *out, struct err *err);
