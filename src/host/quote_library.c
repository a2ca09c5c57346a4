#include "host/quote_library.h"

#include <dlfcn.h>

static result check(uint32_t code, const char *function, struct err *err) {
    REQUIRE(!code, err, ERR_IO, "%s failed with 0x%04x, which Intel's sgx_ql_lib_common.h explains", function, code);
    return OK;
}

result quote_library_load(const char *name, struct quote_library *out, struct err *err) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library, err, ERR_NOT_FOUND, "%s", dlerror());
    *out = (struct quote_library){
        .get_target_info = dlsym(library, "sgx_qe_get_target_info"),
        .get_quote_size = dlsym(library, "sgx_qe_get_quote_size"),
        .get_quote = dlsym(library, "sgx_qe_get_quote"),
    };
    REQUIRE(out->get_target_info && out->get_quote_size && out->get_quote, err, ERR_UNSUPPORTED,
            "%s lacks the sgx_qe_ functions", name);
    return OK;
}

result quote_library_target(const struct quote_library *library, struct buf *out, struct err *err) {
    uint8_t *target = buf_extend(out, SGX_TARGET_BYTES);
    TRY(buf_finish(out, "the quoting enclave's name", err));
    return check(library->get_target_info(target), "sgx_qe_get_target_info", err);
}

result quote_library_sign(const struct quote_library *library, const uint8_t report[SGX_REPORT_BYTES], struct buf *out,
                          struct err *err) {
    uint32_t size = 0;
    TRY(check(library->get_quote_size(&size), "sgx_qe_get_quote_size", err));
    uint8_t *quote = buf_extend(out, size);
    TRY(buf_finish(out, "the quote", err));
    return check(library->get_quote(report, size, quote), "sgx_qe_get_quote", err);
}
