#include "enclave/compile/module.h"

#include "enclave/component/binary.h"

result module_identify(struct slice module, struct module_id *out, struct err *err) {
    struct binary data = {binary_core_section(module, CORE_SECTION_DATA)};
    size_t code_bytes = binary_core_section(module, CORE_SECTION_CODE).len;
    out->is_common = code_bytes >= MODULE_COMMON_MIN_BYTES && !binary_count(&data);
    return crypto_hash(module, &out->hash, err);
}
