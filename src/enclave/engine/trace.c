#include "enclave/engine/trace.h"

#include <inttypes.h>
#include <stdio.h>

#define TRACE_MAX_BYTES (8 * KIB)

void trace_read(const wasm_trap_t *trap, struct buf *out) {
    buf_free(out);
    *out = buf_with_limit(TRACE_MAX_BYTES);
    wasm_frame_vec_t frames;
    wasm_trap_trace(trap, &frames);
    for (size_t i = 0; i < frames.size; i++) {
        const wasm_name_t *name = wasmtime_frame_func_name(frames.data[i]);
        char numbered[sizeof "function 4294967295"];
        (void)snprintf(numbered, sizeof numbered, "function %" PRIu32, wasm_frame_func_index(frames.data[i]));
        buf_put_prefixed(out, name ? slice_new(name->data, name->size) : slice_from_text(numbered));
    }
    wasm_frame_vec_delete(&frames);
}

bool trace_is_in(const wasmtime_error_t *error) {
    wasm_frame_vec_t frames;
    wasmtime_error_wasm_trace(error, &frames);
    bool has_frames = frames.size;
    wasm_frame_vec_delete(&frames);
    return has_frames;
}
