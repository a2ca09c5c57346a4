#include "witness.h"

bool exports_witness_caller(witness_identity_t *ret) {
    return cloister_attestation_caller_get(ret);
}

bool exports_witness_claim(witness_string_t *oid, witness_list_u8_t *ret) {
    return cloister_attestation_caller_claim(oid, ret);
}
