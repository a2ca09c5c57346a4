// Decides whether a quote comes from genuine, acceptably patched hardware. What the quote says (its measurement and
// report data) is then for the caller to compare with what it expects.
#pragma once

#include "attest/collateral.h"
#include "attest/quote.h"

enum tcb_status {
    TCB_UP_TO_DATE,
    TCB_SW_HARDENING_NEEDED,
    TCB_CONFIGURATION_NEEDED,
    TCB_CONFIGURATION_AND_SW_HARDENING_NEEDED,
    TCB_OUT_OF_DATE,
    TCB_OUT_OF_DATE_CONFIGURATION_NEEDED,
    TCB_REVOKED,
    TCB_STATUS_COUNT,
};

#define TCB_BIT(status) (1U << (status))

// Intel's spelling, such as "UpToDate".
const char *tcb_status_name(enum tcb_status status);
MUST_USE bool tcb_status_parse(struct slice name, enum tcb_status *out);

// The SHA-256 of a root certificate's SubjectPublicKeyInfo.
struct root_pin {
    uint8_t key_hash[32];
};
extern const struct root_pin intel_root;

// Called before each costly step (one certificate, signature or document), so that the enclave can run other tasks.
// An error ends the verification.
typedef result verify_step(struct err *err);

struct verify_options {
    const struct root_pin *root;  // &intel_root
    uint64_t now_s;               // since 1970
    // TCB_BITs of the statuses to accept besides TCB_UP_TO_DATE. TCB_REVOKED is never accepted.
    unsigned accepted_tcb;
    bool allow_simulated;
    verify_step *step;  // may be NULL
};

#define VERDICT_ADVISORIES_MAX_BYTES 1024

struct verdict {
    bool is_simulated;  // if so, nothing was proved, and the rest is zero
    enum tcb_status tcb_status;
    char advisories[VERDICT_ADVISORIES_MAX_BYTES + 1];  // Intel's ids, separated by commas
    uint64_t expires_s;                                 // when the first certificate, list or document lapses
};

// Checks every signature, the chains to the root, both revocation lists, the quoting enclave's identity, the TCB status
// and each part's validity, and refuses a debug enclave. A simulated quote (see simulated.h) needs no collateral, so
// that may be NULL. The error names what failed: ERR_DENIED, or ERR_MALFORMED, ERR_UNSUPPORTED or ERR_LIMIT.
RESULT quote_verify(const struct quote *quote, const struct collateral *collateral,
                    const struct verify_options *options, struct verdict *out, struct err *err);
