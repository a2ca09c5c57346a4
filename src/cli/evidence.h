// What a server has attested, for a person or for a program.
#pragma once

#include "cli/kit/destination.h"

// A heading, and a labelled line for each thing that was attested.
void evidence_describe(struct buf *out, const char *url, const struct attestation *seen);
// The members of a JSON object with the same facts.
void evidence_put_members(struct buf *out, const struct attestation *seen);
// The `ratls-policy` record, as docs/values.md spells values, under which a guest's fetch accepts just this app.
void evidence_put_policy(struct buf *out, const struct attestation *seen);

// If the server is not as pinned, prints what it attests and how that differs.
RESULT evidence_warn(const char *url, const struct pins *pinned, const struct attestation *seen, bool *differs,
                     struct err *err);
// Does the same against the saved profile, and then asks whether to trust the changed server.
// An MRENCLAVE other than --mrenclave is refused without asking. So is a changed one under --yes: no script may
// hand a token to whatever code happens to run.
RESULT evidence_review(const struct args *args, const struct destination *destination, const struct attestation *seen,
                       bool *has_changed, struct err *err);
