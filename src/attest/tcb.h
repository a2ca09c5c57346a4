// Looks a machine's security versions up in Intel's documents, whose signatures the caller has checked.
// Each function worsens the verdict's status by what it finds, and adds the advisories.
#pragma once

#include "attest/fields.h"
#include "attest/pck.h"
#include "attest/verify.h"

// For TDX, this covers the TDX module too.
RESULT tcb_judge_platform(struct json_object *tcb_info, const struct quote *quote, const struct pck *pck,
                          struct verdict *verdict, struct err *err);
RESULT tcb_judge_quoting_enclave(struct json_object *qe_identity, const struct quote *quote, struct verdict *verdict,
                                 struct err *err);
