// The operator's certificate authority, which clients trust through ca.pem. The enclave signs its own TLS key with it.
#pragma once

#include "base/buf.h"

// Reads the CA, first making whichever of its files is missing, and appends the certificate and the key as DER.
// A certificate without its key is an error: clients may trust it, so it is never replaced.
RESULT authority_load(const char *cert_path, const char *key_path, struct buf *cert_der, struct buf *key_der,
                      struct err *err);
