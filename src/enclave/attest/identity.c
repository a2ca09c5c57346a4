#include "enclave/attest/identity.h"

#include "attest/ratls.h"
#include "base/list.h"
#include "base/tree.h"
#include "enclave/attest/ca.h"
#include "enclave/attest/names.h"
#include "enclave/attest/servers.h"
#include "enclave/clock/clock.h"
#include "enclave/memory/ledger.h"
#include "enclave/net/roots.h"
#include "enclave/task/task.h"

#include <stdlib.h>

// Clients' clocks run behind ours.
#define BACKDATE_S 300
#define KEY_COST_NS (100 * NS_PER_US)
#define LEAF_FREE_COST_NS (10 * NS_PER_US)
#define INSTANCE_ID_BYTES 16

struct kept_leaf {
    struct leaf leaf;
    struct tree_node by_id;
    struct list_node by_use;
};

static struct {
    struct claims common;
    struct digest egress_roots;
    struct digest platform_root;
    EVP_PKEY *key;
    struct digest key_label;  // random, and new with each key
    uint64_t key_made_s;
    // Leaves of an earlier key are never found again, and drop out as others come.
    struct tree by_id;
    struct list by_use;  // the least recently used first
} identity;

static result describe_server(const struct identity_options *options, struct err *err) {
    struct digest version;
    uint8_t instance[INSTANCE_ID_BYTES];
    TRY(crypto_hash(SLICE(CLOISTER_VERSION), &version, err));
    crypto_random(instance, sizeof instance);
    claims_free(&identity.common);
    claims_add(&identity.common, OID_RUNTIME_VERSION, SLICE_OF(version));
    claims_add(&identity.common, OID_IMAGE_PROFILE, options->is_production ? SLICE("production") : SLICE("dev"));
    claims_add(&identity.common, OID_INSTANCE_ID, SLICE_OF(instance));
    claims_add(&identity.common, OID_SETTINGS, options->settings);
    claims_add(&identity.common, OID_OPERATOR_ID, SLICE_OF(options->operator_id));
    return claims_finish(&identity.common, err);
}

result identity_init(const struct identity_options *options, struct err *err) {
    TRY(ca_init(options->ca_chain, options->ca_key, err));
    TRY(names_init(options->names, err));
    TRY(crypto_hash(options->egress_roots, &identity.egress_roots, err));
    struct digest items[] = {*ca_hash(), {{0}}, identity.egress_roots};
    struct slice servers = attestation_servers_hash();
    ASSERT(!servers.len || slice_take_copy(&servers, &items[1], sizeof items[1]));
    TRY(crypto_hash(SLICE_OF(items), &identity.platform_root, err));
    return describe_server(options, err);
}

void identity_describe_platform(struct claims *claims) {
    claims_add(claims, OID_PLATFORM_ROOT, SLICE_OF(identity.platform_root));
    claims_add(claims, OID_EGRESS_CA_HASH, SLICE_OF(identity.egress_roots));
    if (attestation_servers_hash().len) {
        claims_add(claims, OID_ATTESTATION_SERVERS_HASH, attestation_servers_hash());
    }
}

void leaf_free(struct leaf *leaf) {
    X509_free(leaf->cert);
    EVP_PKEY_free(leaf->key);
    *leaf = (struct leaf){0};
}

static bool drop_oldest(void) {
    struct kept_leaf *kept = LIST_HEAD_OF(&identity.by_use, struct kept_leaf, by_use);
    if (!kept) {
        return false;
    }
    list_remove(&kept->by_use);
    tree_remove(&identity.by_id, &kept->by_id);
    leaf_free(&kept->leaf);
    free(kept);
    return true;
}

struct arena_cache identity_leaf_cache = {.shrink = drop_oldest};

static struct kept_leaf *find(const struct digest *id) {
    return TREE_ENTRY_OF(tree_find_name(&identity.by_id, SLICE_OF(*id)), struct kept_leaf, by_id);
}

static void keep(const struct leaf *leaf) {
    struct kept_leaf *kept = find(&leaf->id) ? NULL : calloc(1, sizeof *kept);
    if (!kept) {
        return;
    }
    if (identity.by_use.count == IDENTITY_LEAVES_MAX) {
        drop_oldest();
        task_spend(LEAF_FREE_COST_NS);
    }
    ASSERT(X509_up_ref(leaf->cert) && EVP_PKEY_up_ref(leaf->key));
    kept->leaf = *leaf;
    kept->by_id.name = SLICE_OF(kept->leaf.id);
    tree_insert(&identity.by_id, &kept->by_id);
    list_push(&identity.by_use, &kept->by_use);
}

static result renew_key(uint64_t now_s, struct err *err) {
    if (identity.key && now_s - identity.key_made_s < IDENTITY_LIFETIME_S / 2) {
        return OK;
    }
    EVP_PKEY *key = EVP_EC_gen("P-256");
    if (!key_is_whole(key)) {
        EVP_PKEY_free(key);
        return crypto_failure(ERR_INTERNAL, "cannot make the enclave's key", err);
    }
    task_spend(KEY_COST_NS);
    EVP_PKEY_free(identity.key);
    identity.key = key;
    identity.key_made_s = now_s;
    clock_raise_floor();  // Its certificates show this time.
    crypto_random(&identity.key_label, sizeof identity.key_label);
    return OK;
}

result identity_leaf(const struct claims *claims, uint64_t now_s, struct leaf *out, struct err *err) {
    return identity_leaf_at(claims, SLICE(""), now_s, out, err);
}

result identity_leaf_at(const struct claims *claims, struct slice host, uint64_t now_s, struct leaf *out,
                        struct err *err) {
    TRY(renew_key(now_s, err));
    struct digest parts[] = {identity.key_label, claims->digest, {{0}}};
    TRY(host.len ? crypto_hash(host, &parts[2], err) : OK);
    TRY(crypto_hash(SLICE_OF(parts), &out->id, err));
    ASSERT(EVP_PKEY_up_ref(identity.key));
    out->key = identity.key;
    struct kept_leaf *kept = find(&out->id);
    if (kept) {
        list_remove(&kept->by_use);
        list_push(&identity.by_use, &kept->by_use);
        ASSERT(X509_up_ref(kept->leaf.cert));
        out->cert = kept->leaf.cert;
        return OK;
    }
    // The leaf outlives the task, whoever that works for.
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = ledger_system()});
    struct leaf_order order = {
        .key = out->key,
        .common = &identity.common,
        .own = claims,
        .host = host,
        .from_s = identity.key_made_s - min_u64(identity.key_made_s, BACKDATE_S),
        .until_s = identity.key_made_s + IDENTITY_LIFETIME_S,
    };
    TRY(ca_sign(order, &out->cert, err));
    keep(out);
    return OK;
}

bool identity_is_current(const X509 *cert) {
    return EVP_PKEY_eq(X509_get0_pubkey(cert), identity.key) == 1;
}
