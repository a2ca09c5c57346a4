// A certificate chain and its private key, as an owner brings them. Nothing here gives the key back but credential_put.
#pragma once

#include "enclave/memory/ledger.h"
#include "enclave/trust/crypto.h"

#include <openssl/ssl.h>

// As it is sent, in PEM or DER.
#define CREDENTIAL_BUNDLE_MAX_BYTES (32 * KIB)
// These two in DER.
#define CREDENTIAL_CHAIN_MAX_BYTES (12 * KIB)
#define CREDENTIAL_KEY_MAX_BYTES (4 * KIB)
#define CREDENTIAL_CERTIFICATES_MAX 6

struct credential;

// `bundle` has the key and the chain, leaf first: PEM blocks, or DER back to back. ERR_MALFORMED says how they fail to
// agree. `account` pays for the result, whatever its limit, and must outlive it. It takes steps.
RESULT credential_parse(struct slice bundle, struct account *account, struct credential **out, struct err *err);
struct credential *credential_hold(struct credential *credential);
void credential_drop(struct credential *credential);
DEFINE_FREEP(struct credential, credential_drop)

// What an owner's new credential must pass, and a stored one need not: it has not expired, its certificate allows this
// use, and its account has room for it. `server_name` is NULL for a client's.
RESULT credential_check_new(const struct credential *credential, const char *server_name, struct err *err);

// The same for two credentials only if their chains are.
const struct digest *credential_id(const struct credential *credential);
// Has the handshake present it, with no other certificates.
RESULT credential_present(const struct credential *credential, SSL *tls, struct err *err);
// As a bundle, for the sealed store.
void credential_put(const struct credential *credential, struct buf *out);
// Writes an object with what anyone who is shown the certificate learns.
void credential_put_json(const struct credential *credential, struct buf *out);
