// Gives verdicts, and trusts an attested caller further. Deploy it with --require-caller to say which callers count.
#include "verdicts.h"

#define ANYONE_MAX 100
#define ATTESTED_MAX 10000

void exports_verdicts_review(uint64_t amount, verdicts_verdict_t *ret) {
    cloister_attestation_caller_identity_t caller;
    bool is_attested = cloister_attestation_caller_get(&caller);
    ret->approved = amount <= (is_attested ? ATTESTED_MAX : ANYONE_MAX);
    ret->asked_by.is_some = is_attested;
    if (is_attested) {
        verdicts_string_dup_n(&ret->asked_by.val, (const char *)caller.app.ptr, caller.app.len);
        cloister_attestation_caller_identity_free(&caller);
    }
}
