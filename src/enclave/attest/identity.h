// Who the enclave is to others: a key made here that never leaves, and leaves for it that the operator's CA signs.
//
// All leaves share the key, so one quote serves them all. A quote covers only the key, and the host could sign a leaf
// for it that says anything. But a handshake is signed over the leaf that was sent, and we send only these.
#pragma once

#include "enclave/attest/claims.h"
#include "enclave/memory/arena.h"

#include <openssl/x509.h>

// The key and all leaves are replaced half way through this.
#define IDENTITY_LIFETIME_S ((uint64_t)24 * 3600)
#define IDENTITY_LEAVES_MAX 256

struct identity_options {
    struct slice ca_chain;  // these two as for ca_init
    struct slice ca_key;
    struct slice names;  // as for names_init
    struct slice egress_roots;
    struct slice settings;  // posture_json
    struct digest operator_id;
    bool is_production;
};

RESULT identity_init(const struct identity_options *options, struct err *err);
// Adds the claims that only the platform's leaf has.
void identity_describe_platform(struct claims *claims);

// Zeroed memory is no leaf. It holds references of its own.
struct leaf {
    X509 *cert;
    EVP_PKEY *key;
    struct digest id;  // the same for two leaves only if their keys and claims are
};

void leaf_free(struct leaf *leaf);

// The leaf with these claims and the server's own. If it is not at hand, other tasks run while it is made, and
// `claims` is not read after that. Free `out` after a failure too.
RESULT identity_leaf(const struct claims *claims, uint64_t now_s, struct leaf *out, struct err *err);
// The same, with `host` among its names.
RESULT identity_leaf_at(const struct claims *claims, struct slice host, uint64_t now_s, struct leaf *out,
                        struct err *err);
// Whether new leaves still get this leaf's key.
bool identity_is_current(const X509 *cert);

// The leaves at hand, for arena_add_cache.
extern struct arena_cache identity_leaf_cache;
