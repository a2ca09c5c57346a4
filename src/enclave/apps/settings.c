#include "enclave/apps/settings.h"

#include "enclave/apps/config.h"
#include "enclave/auth/permissions.h"
#include "enclave/store/record.h"
#include "enclave/store/store.h"
#include "wire/json_write.h"

void release_settings_free(struct release_settings *settings) {
    host_list_free(&settings->allowed_hosts);
    rule_free(&settings->rule);
    buf_free(&settings->extras.fields);
    caller_list_free(&settings->callers);
    buf_free(&settings->config);
}

static result set_access(struct rule *rule, struct slice name, struct slice value, struct err *err) {
    REQUIRE(!rule_has(rule, RULE_IS_PRIVATE) && !rule_has(rule, RULE_DEFAULT) && !rule_has(rule, RULE_HAS_PERMISSIONS),
            err, ERR_MALFORMED, "give only one of --public, --private and --permissions");
    if (slice_is(name, "permissions")) {
        TRY_CTX(permissions_parse(value, rule, err), err, "permissions");
        return OK;
    }
    if (slice_is(value, "private")) {
        return rule_set_flag(rule, RULE_IS_PRIVATE, err);
    }
    REQUIRE(slice_is(value, "public"), err, ERR_MALFORMED, "access must be public or private");
    return rule_set_policy(rule, RULE_DEFAULT, (struct policy){POLICY_PUBLIC}, err);
}

static result add_owner(struct rule *rule, struct slice subject, struct err *err) {
    REQUIRE(subject.len, err, ERR_MALFORMED, "owner is empty");
    DEFER(buf_free) struct buf owners = buf_with_limit(RULE_MAX_BYTES);
    buf_put(&owners, rule_get(rule, RULE_OWNERS));
    buf_put_prefixed(&owners, subject);
    TRY(buf_finish(&owners, "the list of owners", err));
    return rule_set(rule, RULE_OWNERS, buf_slice(&owners), err);
}

result release_settings_check(const struct release_settings *settings, struct err *err) {
    // In a wasm_load, they may be subjects of the platform's provider.
    REQUIRE(!rule_has(&settings->rule, RULE_OWNERS) || rule_has(&settings->rule, RULE_ISSUER) ||
                extras_get(&settings->extras, EXTRA_KEY_SOURCE).len,
            err, ERR_MALFORMED, "--owner names a subject of an identity provider, so it needs --permissions with oidc");
    return OK;
}

result release_settings_set(struct release_settings *settings, struct slice name, struct slice value, struct err *err) {
    if (slice_is(name, "access") || slice_is(name, "permissions")) {
        return set_access(&settings->rule, name, value, err);
    }
    if (slice_is(name, "set")) {
        return config_add(&settings->config, value, err);
    }
    if (slice_is(name, "owner")) {
        return add_owner(&settings->rule, value, err);
    }
    if (slice_is(name, "allow_host")) {
        settings->has_allow_list = true;
        if (!slice_is(value, "none")) {
            TRY_CTX(host_list_add_pattern(&settings->allowed_hosts, value, err), err, "allow_host");
        }
        return OK;
    }
    if (slice_is(name, "require_caller")) {
        settings->names_callers = true;
        if (!slice_is(value, "none")) {
            TRY_CTX(caller_list_add(&settings->callers, value, err), err, "require_caller");
        }
        return OK;
    }
    uint64_t number = 0;
    return limits_set(&settings->limits, LIMITS_OF_APP, name, slice_to_u64(value, &number) ? number : 0, err);
}

static const char *access_name(const struct rule *rule) {
    if (rule_has(rule, RULE_IS_PRIVATE)) {
        return "private";
    }
    return rule_has(rule, RULE_HAS_PERMISSIONS) ? "permissions" : "public";
}

static void put_extra(const struct extras *extras, const char *name, const char *key, struct buf *out) {
    if (extras_get(extras, name).len) {
        json_key(out, key);
        json_string(out, extras_get(extras, name));
    }
}

void release_settings_put_json(const struct release_settings *settings, struct buf *out) {
    json_key(out, "allow_hosts");
    if (settings->has_allow_list) {
        host_list_put_json(&settings->allowed_hosts, out);
    } else {
        json_null(out);
    }
    json_member_text(out, "access", access_name(&settings->rule));
    json_member_bool(out, "public_by_default", rule_has(&settings->rule, RULE_UNRULED));
    json_key(out, "require_caller");
    caller_list_put_json(&settings->callers, out);
    put_extra(&settings->extras, EXTRA_CONFIGURE, "configure_function", out);
    put_extra(&settings->extras, EXTRA_PLATFORM_ID, "platform_id", out);
}

void release_settings_put(const struct release_settings *settings, struct buf *record) {
    limits_put(&settings->limits, LIMITS_OF_APP, record);
    record_put(record, "rule", buf_slice(&settings->rule.fields));
    record_put(record, "extras", buf_slice(&settings->extras.fields));
    record_put(record, "callers", buf_slice(&settings->callers.entries));
    if (settings->config.len) {
        record_put(record, "config", buf_slice(&settings->config));
    }
    if (settings->has_allow_list) {
        record_put(record, "allow_hosts", buf_slice(&settings->allowed_hosts.patterns));
    }
}

result release_settings_take(struct slice record, struct release_settings *out, struct err *err) {
    struct slice hosts;
    out->has_allow_list = record_find(record, "allow_hosts", &hosts);
    TRY(host_list_add_all(&out->allowed_hosts, hosts, err));
    struct slice rule;
    record_find(record, "rule", &rule);
    TRY(rule_load(&out->rule, rule, err));
    struct slice extras;
    record_find(record, "extras", &extras);
    TRY(extras_load(&out->extras, extras, err));
    struct slice callers;
    record_find(record, "callers", &callers);
    TRY(caller_list_add_all(&out->callers, callers, err));
    struct slice config;
    record_find(record, "config", &config);
    TRY(config_add_all(&out->config, config, err));
    return limits_take(record, LIMITS_OF_APP, &out->limits, err);
}

result release_settings_copy(const struct release_settings *settings, struct release_settings *out, struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    release_settings_put(settings, &record);
    TRY(buf_finish(&record, "the app's settings", err));
    return release_settings_take(buf_slice(&record), out, err);
}
