#include "enclave/auth/permissions.h"

#include "enclave/auth/words.h"
#include "enclave/task/task.h"
#include "wire/json_write.h"

// A misspelt key would otherwise leave a function public.
static result require_keys(struct lookup object, const char *const *known, struct err *err) {
    REQUIRE(object.kind == JSON_OBJECT, err, ERR_MALFORMED, "expected an object, found %s",
            json_kind_name(object.kind));
    struct lookup_walk walk;
    TRY(lookup_first(object, &walk, err));
    while (walk.has_item) {
        const char *const *key = known;
        while (*key && !json_string_equals(walk.key, slice_from_text(*key))) {
            key++;
        }
        REQUIRE(*key, err, ERR_MALFORMED, "unknown key '%s'", PRINTABLE(walk.key.raw));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static result read_text(struct lookup object, const char *key, struct buf *out, struct err *err) {
    struct lookup value;
    struct json_string string;
    TRY(lookup_optional(object, key, JSON_STRING, &value, err));
    TRY(lookup_string(value, &string, err));
    *out = buf_with_limit(PERMISSIONS_MAX_BYTES);
    lookup_put_string(out, string);
    return buf_finish(out, key, err);
}

// `out` borrows from `roles`.
static result read_policy(struct lookup object, const char *key, const char *roles_key, struct buf *roles,
                          struct policy *out, struct err *err) {
    DEFER(buf_free) struct buf name = {0};
    TRY(read_text(object, key, &name, err));
    *roles = buf_with_limit(RULE_MAX_BYTES);
    TRY(words_read_member(object, roles_key, roles, err));
    *out = (struct policy){POLICY_PUBLIC, buf_slice(roles), name.len};
    REQUIRE(!name.len || policy_parse_kind(buf_slice(&name), &out->kind), err, ERR_MALFORMED,
            "%s must be public, authenticated, role or owner, not '%s'", key, PRINTABLE(buf_slice(&name)));
    REQUIRE(name.len || !roles->len, err, ERR_MALFORMED, "%s means nothing without %s", roles_key, key);
    return OK;
}

static result add_policy(struct lookup root, const char *key, const char *roles_key, const char *field,
                         struct rule *rule, struct err *err) {
    DEFER(buf_free) struct buf roles = {0};
    struct policy policy;
    TRY(read_policy(root, key, roles_key, &roles, &policy, err));
    TRY_CTX(policy.is_stated ? rule_set_policy(rule, field, policy, err) : OK, err, "%s", key);
    return OK;
}

static result add_function(struct json_string key, struct lookup entry, struct rule *rule, struct err *err) {
    DEFER(buf_free) struct buf name = buf_with_limit(FUNCTION_PATH_MAX_BYTES);
    DEFER(buf_free) struct buf roles = {0};
    struct policy policy;
    bool has_replaced = false;
    lookup_put_string(&name, key);
    TRY(buf_finish(&name, "its name", err));
    TRY(require_keys(entry, (const char *const[]){"policy", "roles", NULL}, err));
    TRY(read_policy(entry, "policy", "roles", &roles, &policy, err));
    REQUIRE(policy.is_stated, err, ERR_MALFORMED, "policy is missing");
    TRY(rule_set_function(rule, buf_slice(&name), policy, &has_replaced, err));
    REQUIRE(!has_replaced, err, ERR_MALFORMED, "it appears twice");
    return OK;
}

static result add_functions(struct lookup root, struct rule *rule, struct err *err) {
    struct lookup functions;
    struct lookup_walk walk;
    TRY(lookup_optional(root, "functions", JSON_OBJECT, &functions, err));
    TRY(lookup_first(functions, &walk, err));
    while (walk.has_item) {
        TRY_CTX(add_function(walk.key, walk.item, rule, err), err, "function '%s'", PRINTABLE(walk.key.raw));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

// These keys are also the names of their fields in a rule.
static const char *const oidc_keys[] = {RULE_ISSUER, RULE_JWKS_URI, RULE_AUDIENCE, RULE_ROLES_CLAIM, NULL};

static result add_oidc(struct lookup oidc, struct rule *rule, struct err *err) {
    TRY(require_keys(oidc, oidc_keys, err));
    for (const char *const *key = oidc_keys; *key; key++) {
        DEFER(buf_free) struct buf text = {0};
        TRY(read_text(oidc, *key, &text, err));
        TRY(rule_set(rule, *key, buf_slice(&text), err));
    }
    REQUIRE(rule_has(rule, RULE_ISSUER) && rule_has(rule, RULE_AUDIENCE), err, ERR_MALFORMED,
            "it needs an issuer and an audience");
    return rule_has(rule, RULE_ROLES_CLAIM) ? OK : rule_set(rule, RULE_ROLES_CLAIM, SLICE("roles"), err);
}

static result check_features(struct lookup root, struct err *err) {
    struct lookup value;
    struct slice version = {0};
    TRY(lookup_optional(root, "version", JSON_NUMBER, &value, err));
    TRY(value.kind == JSON_NUMBER ? json_take_number(&value.at, &version, err) : OK);
    REQUIRE(slice_is(version, "1"), err, ERR_MALFORMED, "version must be 1");
    bool wants_fido2 = false;
    TRY(lookup_optional(root, "fido2", JSON_BOOL, &value, err));
    TRY(value.kind == JSON_BOOL ? json_take_literal(&value.at, &wants_fido2, err) : OK);
    REQUIRE(!wants_fido2, err, ERR_UNSUPPORTED, "fido2 must be false: this runtime has no FIDO2 sign-in");
    return OK;
}

result permissions_parse(struct slice text, struct rule *rule, struct err *err) {
    static const char *const keys[] = {"version",        "oidc",          "fido2",
                                       "default_policy", "default_roles", "functions",
                                       "schema_policy",  "schema_roles",  NULL};
    struct lookup root;
    struct lookup oidc;
    REQUIRE(text.len <= PERMISSIONS_MAX_BYTES, err, ERR_LIMIT, "the text is longer than the limit of %zu bytes",
            PERMISSIONS_MAX_BYTES);
    TRY(lookup_checked_object(text, "the text", &root, err));
    TRY(require_keys(root, keys, err));
    TRY(check_features(root, err));
    TRY(lookup_optional(root, "oidc", JSON_OBJECT, &oidc, err));
    TRY_CTX(oidc.kind == JSON_OBJECT ? add_oidc(oidc, rule, err) : OK, err, "oidc");
    TRY(add_policy(root, "default_policy", "default_roles", RULE_DEFAULT, rule, err));
    TRY(add_policy(root, "schema_policy", "schema_roles", RULE_SCHEMA, rule, err));
    TRY(add_functions(root, rule, err));
    return rule_set_flag(rule, RULE_HAS_PERMISSIONS, err);
}

static void put_policy(const char *key, const char *roles_key, struct policy policy, struct buf *out) {
    json_member_text(out, key, policy_name(policy.kind));
    json_key(out, roles_key);
    words_put_json(policy.roles, out);
}

static void put_functions(const struct rule *rule, struct buf *out) {
    json_key(out, "functions");
    json_open(out, '{');
    struct policy policy;
    for (struct slice rest = buf_slice(&rule->fields), key; rule_take_function(&rest, &key, &policy);) {
        json_string(out, key);
        buf_put_text(out, ":{");
        put_policy("policy", "roles", policy, out);
        json_close(out, '}');
    }
    json_close(out, '}');
}

void permissions_put_json(const struct rule *rule, struct buf *out) {
    json_open(out, '{');
    json_member_u64(out, "version", 1);
    if (rule_has(rule, RULE_ISSUER)) {
        json_key(out, "oidc");
        json_open(out, '{');
        for (const char *const *key = oidc_keys; *key; key++) {
            json_key(out, *key);
            json_string(out, rule_get(rule, *key));
        }
        json_close(out, '}');
    }
    json_member_bool(out, "fido2", false);
    put_policy("default_policy", "default_roles", rule_get_policy(rule, RULE_DEFAULT), out);
    put_functions(rule, out);
    put_policy("schema_policy", "schema_roles", rule_get_policy(rule, RULE_SCHEMA), out);
    json_close(out, '}');
    task_spend(10 * rule->fields.len);
}

result permissions_hash(const struct rule *rule, struct digest *out, struct err *err) {
    DEFER(buf_free) struct buf json = buf_with_limit(PERMISSIONS_JSON_MAX_BYTES);
    buf_put_text(&json, "{\"permissions\":");
    permissions_put_json(rule, &json);
    json_close(&json, '}');
    TRY(buf_finish(&json, "the permissions", err));
    return crypto_hash(buf_slice(&json), out, err);
}
