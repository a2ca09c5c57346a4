// The layout of Intel's DCAP quotes: version 3 for SGX, and version 4 for TDX. Parsing proves nothing: see verify.h.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define QUOTE_MAX_BYTES (16 * KIB)
#define QUOTE_REPORT_DATA_BYTES 64
#define QUOTE_MRENCLAVE_BYTES 32
#define QUOTE_SGX_REPORT_BYTES 384

enum tee {
    TEE_SGX,
    TEE_TDX
};

struct sgx_report {
    struct slice bytes;
    struct slice misc_select;
    struct slice attributes;
    struct slice mrenclave;
    struct slice mrsigner;
    uint16_t isv_prod_id;
    uint16_t isv_svn;
    struct slice report_data;
    bool is_debug;
};

struct td_report {
    struct slice tee_tcb_svn;
    struct slice mrseam;
    struct slice mrsigner_seam;
    struct slice seam_attributes;
    uint64_t attributes;
    struct slice mrtd;
    struct slice rtmr[4];
};

// Every slice borrows from the bytes that were parsed.
struct quote {
    enum tee tee;
    struct slice measurement;  // MRENCLAVE (32 bytes) or MRTD (48)
    struct slice report_data;
    bool is_debug;          // the host can read and change its memory
    struct sgx_report sgx;  // for TEE_SGX
    struct td_report td;    // for TEE_TDX

    struct slice qe_vendor_id;
    struct slice signed_bytes;  // the header and the report
    struct slice signature;
    struct slice attestation_key;
    struct sgx_report qe_report;  // the quoting enclave's, which vouches for the attestation key
    struct slice qe_signature;
    struct slice qe_auth_data;
    struct slice pck_chain;  // in PEM; its leaf signs qe_report
};

// Zeros may follow the quote, as TDX's driver leaves them.
RESULT quote_parse(struct slice bytes, struct quote *out, struct err *err);

// "sgx" or "tdx".
const char *tee_name(enum tee tee);
