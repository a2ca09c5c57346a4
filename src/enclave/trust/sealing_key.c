#include "enclave/trust/sealing_key.h"

#include "enclave/platform/platform.h"

result sealing_key_derive(struct slice simulated_key, struct key *out, struct err *err) {
    if (!platform_is_sgx()) {
        REQUIRE(slice_take_copy(&simulated_key, out->bytes, sizeof out->bytes) && !simulated_key.len, err,
                ERR_MALFORMED, "the simulated sealing key must be %zu bytes", sizeof out->bytes);
        return OK;
    }
    DEFER(key_wipe) struct key from_cpu = {0};
    TRY(platform_cpu_key(from_cpu.bytes, err));
    return key_derive(&from_cpu, "sgx sealing key", SLICE(""), out, err);
}
