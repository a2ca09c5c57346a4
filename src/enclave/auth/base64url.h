// The encoding of the parts of a JWT and of a JWK's numbers (RFC 7515, 2).
#pragma once

#include "base/buf.h"

// Appends what `text` stands for. False unless it is the one spelling of those bytes, without padding. Check `out` with
// buf_finish. It takes no steps.
MUST_USE bool base64url_decode(struct slice text, struct buf *out);
