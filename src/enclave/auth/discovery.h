// Fetches an OpenID provider's key set. The current task's account pays.
#pragma once

#include "enclave/egress/egress.h"

// Of the discovery document, and of the key set.
#define DISCOVERY_DOCUMENT_MAX_BYTES (64 * KIB)

// An empty `jwks_uri` is looked up in the issuer's discovery document. No redirect is followed. It waits.
RESULT discovery_fetch_keys(struct egress *egress, struct slice issuer, struct slice jwks_uri, struct buf *out,
                            struct err *err);
