#include "enclave/guest/caller.h"

#include "base/utf8.h"
#include "enclave/attest/caller.h"
#include "enclave/guest/call.h"
#include "enclave/task/task.h"

#define BYTES "list<u8>"
#define OID_MAX_BYTES 127
#define CLAIM_COST_NS (20 * NS_PER_US)

enum {
    FIELD_MRENCLAVE,
    FIELD_IS_SIMULATED,
    FIELD_APP,
    FIELD_CODE_HASH,
    FIELD_OWNER
};

static const struct attested_caller *proved_caller(const struct host_call *call) {
    const struct attested_caller *caller = ((const struct guest_call *)call->context)->attested_caller;
    return caller && caller->leaf ? caller : NULL;
}

static struct slice claim_of(const struct attested_caller *caller, const char *oid) {
    struct slice value;
    ratls_claim(caller->leaf, oid, &value);
    task_spend(CLAIM_COST_NS);
    return value;
}

static result get(const struct host_call *call, struct err *err) {
    const struct attested_caller *caller = proved_caller(call);
    struct place place = place_case(call->result, caller != NULL);
    if (!caller) {
        return OK;
    }
    struct slice app = claim_of(caller, OID_APP_NAME);
    place_bool(place_field(place, FIELD_IS_SIMULATED), caller->is_simulated);
    TRY(place_bytes(place_field(place, FIELD_MRENCLAVE), SLICE_OF(caller->mrenclave), err));
    TRY(place_string(place_field(place, FIELD_APP), utf8_is_valid(app) ? app : (struct slice){0}, err));
    TRY(place_bytes(place_field(place, FIELD_CODE_HASH), claim_of(caller, OID_CODE_HASH), err));
    return place_bytes(place_field(place, FIELD_OWNER), claim_of(caller, OID_APP_OWNER_ID), err);
}

static result claim(const struct host_call *call, struct err *err) {
    const struct attested_caller *caller = proved_caller(call);
    DEFER(buf_free) struct buf spare = buf_with_limit(KIB);
    struct slice oid;
    TRY(value_string(host_argument(call, 0), &spare, &oid, err));
    char text[OID_MAX_BYTES + 1];
    struct slice value = {0};
    bool is_found = caller && slice_to_text(oid, text, sizeof text) && ratls_claim(caller->leaf, text, &value);
    TRY(task_step(CLAIM_COST_NS, err));
    struct place place = place_case(call->result, is_found);
    return is_found ? place_bytes(place, value, err) : OK;
}

static const struct host_function functions[] = {
    {"get",
     "() -> option<record{mr-enclave: " BYTES ", is-simulated: bool, app: string, code-hash: " BYTES ", owner: " BYTES
     "}>",
     get, .may_wait = true},
    {"claim", "(string) -> option<" BYTES ">", claim, .may_wait = true},
};

const struct host_interface cloister_attestation_caller = {
    .name = "cloister:attestation/caller@0.1.0",
    .functions = functions,
    .function_count = COUNT_OF(functions),
};
