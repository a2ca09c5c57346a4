// Shorthand for the tables in wasi_*.c.
#pragma once

#include "enclave/guest/wasi.h"

// Parts of a host_interface's initialiser.
#define WASI_FUNCTIONS(...)                                                                                            \
    .functions = (const struct host_function[]){__VA_ARGS__},                                                          \
    .function_count = COUNT_OF(((const struct host_function[]){__VA_ARGS__}))
#define WASI_RESOURCES(...)                                                                                            \
    .resources = (const struct host_resource *const[]){__VA_ARGS__},                                                   \
    .resource_count = COUNT_OF(((const struct host_resource *const[]){__VA_ARGS__}))

// Host functions for what a guest has none of. An empty list runs the guest, so that entry needs `may_wait`.
static inline RESULT wasi_answer_empty_list(const struct host_call *call, struct err *err) {
    return place_list(call->result, 0, &(struct place_list){0}, err);
}

static inline RESULT wasi_answer_none(const struct host_call *call, struct err *err) {
    (void)err;
    place_case(call->result, CASE_NONE);
    return OK;
}
