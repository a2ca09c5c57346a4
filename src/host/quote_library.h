// Intel's libsgx_dcap_ql, which has the quoting enclave sign local reports. It is loaded at run time, so that other
// platforms do without it. Its calls block, for seconds when it must fetch this CPU's certificate.
#pragma once

#include "abi/sgx.h"
#include "base/buf.h"

#define QUOTE_LIBRARY_NAME "libsgx_dcap_ql.so.1"

struct quote_library {
    uint32_t (*get_target_info)(void *target);
    uint32_t (*get_quote_size)(uint32_t *size);
    uint32_t (*get_quote)(const void *report, uint32_t size, uint8_t *quote);
};

// The library stays loaded.
RESULT quote_library_load(const char *name, struct quote_library *out, struct err *err);
// Both append to `out`.
RESULT quote_library_target(const struct quote_library *library, struct buf *out, struct err *err);
RESULT quote_library_sign(const struct quote_library *library, const uint8_t report[SGX_REPORT_BYTES], struct buf *out,
                          struct err *err);
