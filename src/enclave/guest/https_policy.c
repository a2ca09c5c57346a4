#include "enclave/guest/https_policy.h"

#include "wire/url.h"

enum {
    FIELD_TEE,
    FIELD_MRENCLAVE,
    FIELD_MRSIGNER,
    FIELD_MRTD,
    FIELD_NONCE,
    FIELD_OIDS,
    FIELD_SERVERS,
};

static result read_pin(struct value option, enum peer_pin pin, struct peer_policy *out, struct err *err) {
    uint32_t is_given = 0;
    struct value given;
    TRY(value_case(option, &is_given, &given, err));
    if (!is_given) {
        return OK;
    }
    struct slice bytes;
    TRY(value_bytes(given, &bytes, err));
    return peer_policy_pin(out, pin, bytes, err);
}

static result read_oids(struct value value, struct peer_policy *out, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(KIB);
    struct value_list list;
    TRY(value_list(value, &list, err));
    for (uint32_t i = 0; i < list.count; i++) {
        struct slice oid;
        struct slice bytes;
        TRY(value_string(value_field(value_element(list, i), 0), &spare, &oid, err));
        TRY(value_bytes(value_field(value_element(list, i), 1), &bytes, err));
        TRY(peer_policy_expect(out, oid, bytes, err));
    }
    return OK;
}

static result read_servers(struct value value, struct peer_policy *out, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(URL_MAX_BYTES);
    struct value_list list;
    TRY(value_list(value, &list, err));
    for (uint32_t i = 0; i < list.count; i++) {
        struct slice url;
        TRY(value_string(value_element(list, i), &spare, &url, err));
        TRY(peer_policy_add_server(out, url, err));
    }
    return OK;
}

result https_policy_read(struct value value, struct peer_policy *out, struct err *err) {
    uint32_t is_tdx = 0;
    uint32_t has_nonce = 0;
    TRY(value_case(value_field(value, FIELD_TEE), &is_tdx, NULL, err));
    TRY(value_case(value_field(value, FIELD_NONCE), &has_nonce, NULL, err));
    out->tee = is_tdx ? TEE_TDX : TEE_SGX;
    out->mode = has_nonce ? RATLS_CHALLENGE : RATLS_DETERMINISTIC;
    TRY(read_pin(value_field(value, FIELD_MRENCLAVE), PIN_MRENCLAVE, out, err));
    TRY(read_pin(value_field(value, FIELD_MRSIGNER), PIN_MRSIGNER, out, err));
    TRY(read_pin(value_field(value, FIELD_MRTD), PIN_MRTD, out, err));
    TRY(read_oids(value_field(value, FIELD_OIDS), out, err));
    TRY(read_servers(value_field(value, FIELD_SERVERS), out, err));
    return peer_policy_finish(out, err);
}
