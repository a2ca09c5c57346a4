#include "attest/pck.h"

#include "attest/ratls.h"

#include <openssl/asn1.h>
#include <openssl/err.h>

#define SGX_OID "1.2.840.113741.1.13.1"
#define SGX_ARC "\x2A\x86\x48\x86\xF8\x4D\x01\x0D\x01"
#define TCB_ARC SGX_ARC "\x02"

enum {
    ENTRY_TCB = 2,
    ENTRY_PCE_ID = 3,
    ENTRY_FMSPC = 4,
    TCB_ENTRY_PCE_SVN = 17
};

static bool take_der(struct slice *in, int wanted_tag, struct slice *contents) {
    const uint8_t *start = in->data;
    long len = 0;
    int tag = 0;
    int class = 0;
    int form = ASN1_get_object(&start, &len, &tag, &class, (long)in->len);
    if ((form & ~V_ASN1_CONSTRUCTED) || class != V_ASN1_UNIVERSAL || tag != wanted_tag) {
        ERR_clear_error();
        return false;
    }
    slice_take_up_to(in, (size_t)(start - in->data));
    return slice_take(in, (size_t)len, contents);
}

// `entries` is a run of SEQUENCE { OID, value }. Finds the value whose OID is `arc` and then `last`.
static bool find_entry(struct slice entries, const char *arc, uint8_t last, int tag, struct slice *value) {
    for (struct slice entry, oid;
         take_der(&entries, V_ASN1_SEQUENCE, &entry) && take_der(&entry, V_ASN1_OBJECT, &oid);) {
        if (slice_skip_prefix(&oid, arc) && slice_equal(oid, SLICE_OF(last))) {
            return take_der(&entry, tag, value);
        }
    }
    return false;
}

static bool read_bytes(struct slice entries, uint8_t last, uint8_t *out, size_t len) {
    struct slice value;
    return find_entry(entries, SGX_ARC, last, V_ASN1_OCTET_STRING, &value) && value.len == len &&
           slice_take_copy(&value, out, len);
}

static bool read_version(struct slice tcb, uint8_t last, uint32_t max, uint32_t *out) {
    struct slice value;
    if (!find_entry(tcb, TCB_ARC, last, V_ASN1_INTEGER, &value) || !value.len || value.len > 3 || value.data[0] >> 7) {
        return false;
    }
    *out = 0;
    for (uint8_t byte = 0; slice_take_u8(&value, &byte);) {
        *out = *out << 8 | byte;
    }
    return *out <= max;
}

result pck_parse(const X509 *certificate, struct pck *out, struct err *err) {
    struct slice extension;
    struct slice entries;
    struct slice tcb;
    uint32_t version = 0;
    REQUIRE(ratls_claim(certificate, SGX_OID, &extension) && take_der(&extension, V_ASN1_SEQUENCE, &entries) &&
                read_bytes(entries, ENTRY_FMSPC, out->fmspc, sizeof out->fmspc) &&
                read_bytes(entries, ENTRY_PCE_ID, out->pce_id, sizeof out->pce_id) &&
                find_entry(entries, SGX_ARC, ENTRY_TCB, V_ASN1_SEQUENCE, &tcb) &&
                read_version(tcb, TCB_ENTRY_PCE_SVN, UINT16_MAX, &version),
            err, ERR_MALFORMED, "the PCK certificate lacks a valid SGX extension");
    out->pce_svn = (uint16_t)version;
    for (uint8_t i = 0; i < PCK_COMPONENT_COUNT; i++) {
        REQUIRE(read_version(tcb, i + 1, UINT8_MAX, &version), err, ERR_MALFORMED,
                "the PCK certificate lacks the version of TCB component %d", i + 1);
        out->components[i] = (uint8_t)version;
    }
    return OK;
}
