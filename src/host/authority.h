// The operator's certificate authority, which clients trust through ca.pem. The enclave signs its own TLS key with it.
#pragma once

#include "base/buf.h"

// Reads a CA that the operator brings: its certificate, then any above it, and its key. Both are appended as DER.
RESULT authority_read(const char *cert_path, const char *key_path, struct buf *chain_der, struct buf *key_der,
                      struct err *err);
// Writes a chain from authority_read to a PEM file, replacing any that is there.
RESULT authority_publish(const char *path, struct slice chain_der, struct err *err);

// Reads the folder's own CA, first making whichever of its files is missing, and appends the certificate and the key as
// DER. A certificate without its key is an error: clients may trust it, so it is never replaced.
RESULT authority_load(const char *cert_path, const char *key_path, struct buf *cert_der, struct buf *key_der,
                      struct err *err);
