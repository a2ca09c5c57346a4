// A rule as JSON: Enclave OS's `permissions` object, which docs/access.md describes.
#pragma once

#include "enclave/auth/rule.h"
#include "enclave/trust/crypto.h"

#define PERMISSIONS_MAX_BYTES (8 * KIB)
// What permissions_put_json can write: each byte of a rule may need an escape.
#define PERMISSIONS_JSON_MAX_BYTES (7 * RULE_MAX_BYTES)

// Adds them to the rule. Whatever could be a slip, such as an unknown or repeated key, is ERR_MALFORMED.
RESULT permissions_parse(struct slice text, struct rule *rule, struct err *err);
// In the one form that the configuration hash is taken of, with every default filled in.
void permissions_put_json(const struct rule *rule, struct buf *out);
RESULT permissions_hash(const struct rule *rule, struct digest *out, struct err *err);
