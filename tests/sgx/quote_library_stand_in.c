// Stands in for Intel's libsgx_dcap_ql. A quote is the report's body, and a report that starts with 0 is refused.
#include "abi/sgx.h"

#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define INVALID_PARAMETER 0xE002

EXPORTED uint32_t sgx_qe_get_target_info(void *target);
EXPORTED uint32_t sgx_qe_get_quote_size(uint32_t *size);
EXPORTED uint32_t sgx_qe_get_quote(const uint8_t *report, uint32_t size, uint8_t *quote);

uint32_t sgx_qe_get_target_info(void *target) {
    memset(target, 'T', SGX_TARGET_BYTES);
    return 0;
}

uint32_t sgx_qe_get_quote_size(uint32_t *size) {
    *size = SGX_REPORT_BODY_BYTES;
    return 0;
}

uint32_t sgx_qe_get_quote(const uint8_t *report, uint32_t size, uint8_t *quote) {
    if (!report[0] || size != SGX_REPORT_BODY_BYTES) {
        return INVALID_PARAMETER;
    }
    memcpy(quote, report, size);
    return 0;
}
