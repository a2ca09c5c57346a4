// Sets of trusted root certificates, for outbound connections.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <openssl/x509_vfy.h>

#define ROOT_MAX_BYTES (16 * KIB)

DEFINE_FREEP(X509_STORE, X509_STORE_free)

// The operator's roots: DER certificates, back to back. They are copied, and each is parsed only when a chain first
// leads to it, since a parsed system bundle takes megabytes. Call it once.
RESULT roots_of_operator(struct slice bundle, X509_STORE **out, struct err *err);
// Lends the store that roots_of_operator made.
X509_STORE *roots_operator_store(void);

// Parses one DER certificate into a store.
RESULT roots_add(X509_STORE *store, struct slice der, struct err *err);

// Takes one DER element. `whole` includes its header.
MUST_USE bool der_take_element(struct slice *in, struct slice *whole, struct slice *contents);

// When memory is short, OpenSSL reports success for a key whose size it could not note, or a certificate whose key or
// extensions it could not read, and never tries again. Ask before keeping one. False for NULL.
MUST_USE bool key_is_whole(const EVP_PKEY *key);
MUST_USE bool certificate_is_whole(X509 *certificate);
