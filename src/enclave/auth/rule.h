// Who may call an app: a policy for each function and for the schema, and whose tokens count. docs/access.md describes
// it. A rule is kept in the form in which it is stored, as a record with its fields in order.
#pragma once

#include "base/buf.h"

#define RULE_MAX_BYTES (8 * KIB)
#define POLICY_ROLES_MAX 32
#define FUNCTION_PATH_MAX_BYTES 1023

// A rule's fields, besides one for each function that it names. These are stored.
#define RULE_IS_PRIVATE "private"           // no policy is weaker than `authenticated`
#define RULE_HAS_PERMISSIONS "permissions"  // from a file, or from annotations
#define RULE_DEFAULT "default"              // a policy
#define RULE_SCHEMA "schema"                // a policy
#define RULE_ISSUER "issuer"                // without one, callers prove themselves with call tokens
#define RULE_JWKS_URI "jwks_uri"
#define RULE_AUDIENCE "audience"
#define RULE_ROLES_CLAIM "roles_claim"
#define RULE_OWNERS "owners"    // subjects, as words
#define RULE_UNRULED "unruled"  // the name of a function that is public only because nothing says otherwise

// These letters are stored.
enum policy_kind {
    POLICY_PUBLIC = 'p',
    POLICY_AUTHENTICATED = 'a',
    POLICY_ROLE = 'r',
    POLICY_OWNER = 'o',
};

struct policy {
    enum policy_kind kind;
    struct slice roles;  // as words
    bool is_stated;      // false if it is public only because nothing says otherwise
};

// A function as rules know it. The interface's version is left out, so that neither a caller's spelling nor a new
// version of the interface can take a function away from its policy.
struct function_name {
    struct slice interface;
    struct slice name;
};

struct function_name function_name_new(struct slice interface, struct slice name);
// From "name" or "interface/name".
struct function_name function_name_parse(struct slice path);
bool function_name_equal(struct function_name a, struct function_name b);
// Whether a rule's entry for `key` is about the function. A bare name is, in every interface.
bool function_name_covers(struct function_name key, struct function_name function);

// Zeroed memory says nothing, which makes an app public by default.
struct rule {
    struct buf fields;
};

void rule_free(struct rule *rule);
// Replaces the rule with the `fields` of another.
RESULT rule_load(struct rule *rule, struct slice fields, struct err *err);

// Empty if it is not set. What these return is valid until the rule changes.
struct slice rule_get(const struct rule *rule, const char *field);
static inline bool rule_has(const struct rule *rule, const char *field) {
    return rule_get(rule, field).len;
}
// RULE_DEFAULT or RULE_SCHEMA, as it was stated.
struct policy rule_get_policy(const struct rule *rule, const char *field);
// Takes the next function's entry from a rule's fields, in the order of their keys.
MUST_USE bool rule_take_function(struct slice *fields, struct slice *key, struct policy *policy);

// These three give the policy in force.
struct policy rule_for_function(const struct rule *rule, struct function_name function);
struct policy rule_for_others(const struct rule *rule);
struct policy rule_for_schema(const struct rule *rule);

// These take a step. An empty value removes the field.
RESULT rule_set(struct rule *rule, const char *field, struct slice value, struct err *err);
RESULT rule_set_flag(struct rule *rule, const char *field, struct err *err);
RESULT rule_set_policy(struct rule *rule, const char *field, struct policy policy, struct err *err);
// Replaces any entry for the same function, and says whether there was one.
RESULT rule_set_function(struct rule *rule, struct slice key, struct policy policy, bool *has_replaced,
                         struct err *err);

const char *policy_name(enum policy_kind kind);
// In either case.
MUST_USE bool policy_parse_kind(struct slice name, enum policy_kind *out);
// Whether everyone whom `inner` admits is sure to be admitted by `outer`.
bool policy_is_within(struct policy inner, struct policy outer);
