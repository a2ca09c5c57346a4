// Certificates and keys in files, however they were saved.
#pragma once

#include "base/buf.h"

#include <openssl/x509.h>

#define CERTS_FILE_MAX_BYTES (4 * MIB)

DEFINE_FREEP(X509, X509_free)
DEFINE_FREEP(EVP_PKEY, EVP_PKEY_free)
DEFINE_FREEP(BIO, BIO_free)

// Appends the file's certificates, PEM or DER, to `der`, back to back. Fails if it has none, or a damaged one.
RESULT certs_read(const char *path, struct buf *der, struct err *err);
// The same for the roots that this machine trusts, or those in $SSL_CERT_FILE. ERR_NOT_FOUND if there is no bundle.
RESULT certs_read_system(struct buf *der, struct err *err);
// Takes one certificate from such a run. NULL if there is none, or it is damaged.
X509 *certs_take(struct slice *der);

// Reads a private key that has no password, PEM or DER.
RESULT certs_read_key(const char *path, EVP_PKEY **key, struct err *err);
