// The functions that a guest was in when it trapped. They are for its owner alone, so they never go into an error.
#pragma once

#include "base/buf.h"

#include <wasmtime.h>

// Sets `out` to their names, innermost first, each behind its length. wasmtime/lib.rs bounds how many there are, and
// wasmtime/names.rs how long each is. It leaves out what there is no memory for.
void trace_read(const wasm_trap_t *trap, struct buf *out);
// If so, Wasmtime's text for the error names them.
bool trace_is_in(const wasmtime_error_t *error);
