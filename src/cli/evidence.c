#include "cli/evidence.h"

#include "attest/fields.h"
#include "attest/ratls.h"
#include "cli/describe.h"
#include "cli/kit/output.h"
#include "cli/kit/prompt.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <string.h>

static const struct claim {
    const char *oid;
    const char *key;
    const char *label;
    bool is_text;
} claims[] = {
    {OID_SETTINGS, "settings", "Settings:", true}, {OID_OPERATOR_ID, "operator_id", "Operator:"},
    {OID_APP_NAME, "app", "App:", true},           {OID_CODE_HASH, "code_hash", "Its code:"},
    {OID_APP_OWNER_ID, "owner_id", "Its owner:"},  {OID_APP_SETTINGS, "app_settings", "Its settings:", true},
};

static void describe_hardware(struct buf *out, const struct attestation *seen) {
    const struct verdict *verdict = &seen->verdict;
    describe_label(out, "Hardware:");
    if (verdict->is_simulated || seen->is_unchecked) {
        buf_put_text(out, verdict->is_simulated ? "none: the quote is simulated\n" : "not checked\n");
        return;
    }
    buf_printf(out, "Intel SGX, TCB status %s, by collateral that holds until %s\n",
               tcb_status_name(verdict->tcb_status), utc_format(verdict->expires_s).text);
    if (*verdict->advisories) {
        describe_label(out, "Advisories:");
        buf_printf(out, "%s\n", verdict->advisories);
    }
}

// A line for each member of a JSON object. False if the text is none.
static bool describe_members(struct buf *out, const char *label, struct slice text) {
    DEFER(json_object_putp) struct json_object *object = NULL;
    struct err unused;
    if (failed(document_parse(text, &object, &unused))) {
        return false;
    }
    struct json_object_iter member;
    json_object_object_foreachC(object, member) {
        describe_label(out, label);
        label = "";
        text_put_safe(out, slice_from_text(member.key));
        buf_put_text(out, ": ");
        text_put_safe(out, slice_from_text(member.val ? json_object_get_string(member.val) : "null"));
        buf_put_u8(out, '\n');
    }
    return true;
}

void evidence_describe(struct buf *out, const char *url, const struct attestation *seen) {
    buf_printf(out, "%s attests:\n", url);
    describe_hardware(out, seen);
    describe_label(out, "MRENCLAVE:");
    buf_printf(out, "%s\n", seen->pins.mrenclave);
    for (const struct claim *claim = claims; claim < claims + COUNT_OF(claims); claim++) {
        struct slice value;
        if (ratls_claim(seen->leaf, claim->oid, &value) &&
            !(claim->is_text && describe_members(out, claim->label, value))) {
            describe_label(out, claim->label);
            (claim->is_text ? text_put_safe : buf_put_hex)(out, value);
            buf_put_u8(out, '\n');
        }
    }
}

void evidence_put_members(struct buf *out, const struct attestation *seen) {
    json_member_bool(out, "simulated", seen->verdict.is_simulated);
    if (!seen->verdict.is_simulated && !seen->is_unchecked) {
        json_member_text(out, "tcb_status", tcb_status_name(seen->verdict.tcb_status));
        json_member_text(out, "advisories", seen->verdict.advisories);
    }
    json_member_text(out, "mrenclave", seen->pins.mrenclave);
    for (const struct claim *claim = claims; claim < claims + COUNT_OF(claims); claim++) {
        struct slice value;
        if (ratls_claim(seen->leaf, claim->oid, &value)) {
            json_key(out, claim->key);
            (claim->is_text ? json_string : json_hex)(out, value);
        }
    }
}

static void put_bytes(struct buf *out, struct slice bytes) {
    json_open(out, '[');
    for (uint8_t byte = 0; slice_take_u8(&bytes, &byte);) {
        json_u64(out, byte);
    }
    json_close(out, ']');
}

void evidence_put_policy(struct buf *out, const struct attestation *seen) {
    uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES];
    ASSERT(slice_to_bytes_from_hex(slice_from_text(seen->pins.mrenclave), mrenclave, sizeof mrenclave));
    json_open(out, '{');
    json_member_text(out, "tee", "sgx");
    json_key(out, "mr-enclave");
    put_bytes(out, SLICE_OF(mrenclave));
    // Its presence selects challenge mode. The caller's enclave makes a fresh challenge for each connection.
    json_key(out, "challenge-nonce");
    put_bytes(out, SLICE(""));
    json_key(out, "expected-oids");
    json_open(out, '[');
    for (const struct claim *claim = claims; claim < claims + COUNT_OF(claims); claim++) {
        struct slice value;
        if (ratls_claim(seen->leaf, claim->oid, &value)) {
            json_open(out, '{');
            json_member_text(out, "oid", claim->oid);
            json_key(out, "value");
            (claim->is_text ? json_string : put_bytes)(out, value);
            json_close(out, '}');
        }
    }
    json_close(out, ']');
    json_key(out, "attestation-servers");
    buf_put_text(out, "[]");
    json_close(out, '}');
}

result evidence_warn(const char *url, const struct pins *pinned, const struct attestation *seen, bool *differs,
                     struct err *err) {
    DEFER(buf_free) struct buf text = buf_with_limit(OUTPUT_MAX_BYTES);
    evidence_describe(&text, url, seen);
    buf_put_text(&text, "That is not as pinned:\n");
    *differs = pins_put_differences(&text, pinned, &seen->pins, INT_MAX);
    return *differs ? output_write(stderr, &text, err) : OK;
}

result evidence_review(const struct args *args, const struct destination *destination, const struct attestation *seen,
                       bool *has_changed, struct err *err) {
    struct pins pinned = destination->profile.trust.pins;
    bool is_named = args_text(args, "mrenclave");
    bool is_expected = !*pinned.mrenclave || strcmp(pinned.mrenclave, seen->pins.mrenclave) == 0;
    REQUIRE(is_expected || !is_named, err, ERR_TLS, "the server's MRENCLAVE is %s, not the one that --mrenclave names",
            seen->pins.mrenclave);
    memcpy(pinned.mrenclave, destination->saved_mrenclave, sizeof pinned.mrenclave);
    TRY(evidence_warn(destination->profile.url, &pinned, seen, has_changed, err));
    REQUIRE(is_expected || !args_text(args, "yes"), err, ERR_TLS,
            "the server runs other code now; with --yes, name the code that you expect with --mrenclave");
    return *has_changed ? prompt_confirm(args, "Trust it, as it is now, with your token and your data?", err) : OK;
}
