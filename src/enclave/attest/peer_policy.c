#include "enclave/attest/peer_policy.h"

#include "enclave/attest/claims.h"
#include "enclave/task/task.h"
#include "wire/url.h"

#include <openssl/err.h>
#include <openssl/objects.h>
#include <string.h>

#define OID_MAX_BYTES 127
#define MRTD_BYTES 48
#define CLAIM_COST_NS (50 * NS_PER_US)

static const struct {
    const char *name;
    enum tee tee;
    size_t len;
} pins[PIN_COUNT] = {
    [PIN_MRENCLAVE] = {"mr-enclave", TEE_SGX, QUOTE_MRENCLAVE_BYTES},
    [PIN_MRSIGNER] = {"mr-signer", TEE_SGX, QUOTE_MRENCLAVE_BYTES},
    [PIN_MRTD] = {"mr-td", TEE_TDX, MRTD_BYTES},
};

void peer_policy_free(struct peer_policy *policy) {
    for (size_t i = 0; i < PIN_COUNT; i++) {
        buf_free(&policy->pins[i]);
    }
    buf_free(&policy->claims);
    buf_free(&policy->servers);
}

result peer_policy_pin(struct peer_policy *policy, enum peer_pin pin, struct slice value, struct err *err) {
    REQUIRE(value.len == pins[pin].len, err, ERR_MALFORMED, "%s has %zu bytes instead of %zu", pins[pin].name,
            value.len, pins[pin].len);
    policy->pins[pin].limit = value.len;
    buf_put(&policy->pins[pin], value);
    return buf_finish(&policy->pins[pin], pins[pin].name, err);
}

static bool is_oid(const char *text) {
    ASN1_OBJECT *object = OBJ_txt2obj(text, 1);
    bool is_parsed = object;
    ASN1_OBJECT_free(object);
    ERR_clear_error();
    return is_parsed;
}

result peer_policy_expect(struct peer_policy *policy, struct slice oid, struct slice value, struct err *err) {
    REQUIRE(++policy->claim_count <= PEER_POLICY_CLAIMS_MAX, err, ERR_LIMIT,
            "expected-oids has more entries than the limit of %d", PEER_POLICY_CLAIMS_MAX);
    char text[OID_MAX_BYTES + 1];
    REQUIRE(slice_to_text(oid, text, sizeof text) && is_oid(text), err, ERR_MALFORMED,
            "'%s' is not an OID in dotted decimal, of at most %d characters", PRINTABLE(oid), OID_MAX_BYTES);
    policy->claims.limit = PEER_POLICY_MAX_BYTES;
    buf_put_prefixed(&policy->claims, slice_new(text, strlen(text) + 1));
    buf_put_prefixed(&policy->claims, value);
    return buf_finish(&policy->claims, "expected-oids", err);
}

result peer_policy_add_server(struct peer_policy *policy, struct slice url, struct err *err) {
    REQUIRE(++policy->server_count <= PEER_POLICY_SERVERS_MAX, err, ERR_LIMIT,
            "attestation-servers has more entries than the limit of %d", PEER_POLICY_SERVERS_MAX);
    TRY_CTX(url_parse(url, &(struct url){0}, err), err, "attestation-servers");
    policy->servers.limit = PEER_POLICY_MAX_BYTES;
    buf_put_prefixed(&policy->servers, url);
    return buf_finish(&policy->servers, "attestation-servers", err);
}

static bool applies(const struct peer_policy *policy, enum peer_pin pin) {
    return policy->pins[pin].len && pins[pin].tee == policy->tee;
}

static void hash_part(struct hasher *hasher, const struct buf *part) {
    hasher_put(hasher, SLICE_OF(part->len));
    hasher_put(hasher, buf_slice(part));
}

result peer_policy_finish(struct peer_policy *policy, struct err *err) {
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    hasher_put(&hasher, SLICE_OF(policy->tee));
    hasher_put(&hasher, SLICE_OF(policy->mode));
    bool has_pin = false;
    for (enum peer_pin pin = 0; pin < PIN_COUNT; pin++) {
        has_pin = has_pin || applies(policy, pin);
        hash_part(&hasher, &policy->pins[pin]);
    }
    REQUIRE(has_pin, err, ERR_MALFORMED, "it pins no measurement, so any enclave would meet it; give %s",
            policy->tee == TEE_SGX ? "mr-enclave or mr-signer" : "mr-td");
    hash_part(&hasher, &policy->claims);
    hash_part(&hasher, &policy->servers);
    policy->digest = hasher_end(&hasher);
    return task_step(crypto_cost_ns(policy->claims.len + policy->servers.len), err);
}

result peer_policy_check_leaf(const struct peer_policy *policy, const X509 *leaf, struct err *err) {
    const char *oid = NULL;
    for (struct slice rest = buf_slice(&policy->claims), expected; claims_take(&rest, &oid, &expected);) {
        struct slice value;
        REQUIRE(ratls_claim(leaf, oid, &value), err, ERR_DENIED, "its certificate lacks the extension %s", oid);
        REQUIRE(slice_equal(value, expected), err, ERR_DENIED, "its certificate has another value in %s", oid);
        TRY(task_step(CLAIM_COST_NS, err));
    }
    return OK;
}

result peer_policy_check_quote(const struct peer_policy *policy, const struct quote *quote, struct err *err) {
    REQUIRE(quote->tee == policy->tee, err, ERR_DENIED, "its quote is from %s, not %s", tee_name(quote->tee),
            tee_name(policy->tee));
    for (enum peer_pin pin = 0; pin < PIN_COUNT; pin++) {
        struct slice actual = pin == PIN_MRSIGNER ? quote->sgx.mrsigner : quote->measurement;
        REQUIRE(!applies(policy, pin) || slice_equal(actual, buf_slice(&policy->pins[pin])), err, ERR_DENIED,
                "its quote has another %s than the policy's", pins[pin].name);
    }
    return OK;
}
