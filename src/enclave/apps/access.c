#include "enclave/apps/access.h"

#include "enclave/json/lookup.h"
#include "enclave/store/record.h"
#include "enclave/task/task.h"
#include "enclave/tenants/name.h"

#define AUTH_PREFIX "auth:"
#define DEFAULT_FUNCTION "__default__"
#define ANNOTATION_COST_NS 50
#define EXPORT_COST_NS 50
#define WAYS_TO_SAY "deploy with --private, --public or --permissions to say who may call it"

static struct function_name export_name(const struct component *component, size_t index) {
    const struct component_export *function = component_export_at(component, index);
    return function_name_new(function->interface, function->name);
}

// A policy under a misspelt name would leave the function that was meant without one.
static result require_export(const struct component *component, struct slice key, struct err *err) {
    struct function_name wanted = function_name_parse(key);
    for (size_t i = 0; i < component_export_count(component); i++) {
        if (function_name_covers(wanted, export_name(component, i))) {
            return OK;
        }
        TRY(task_step(EXPORT_COST_NS, err));
    }
    return FAIL(err, ERR_MALFORMED, "the component exports no function '%s'", PRINTABLE(key));
}

static result require_exports(const struct rule *rule, const struct component *component, struct err *err) {
    struct policy policy;
    for (struct slice rest = buf_slice(&rule->fields), key; rule_take_function(&rest, &key, &policy);) {
        TRY_CTX(require_export(component, key, err), err, "permissions");
    }
    return OK;
}

// `out` borrows from `roles`.
static result parse_policy(struct slice text, struct buf *roles, struct policy *out, struct err *err) {
    REQUIRE(text.len <= RULE_MAX_BYTES, err, ERR_MALFORMED, "it is longer than the limit of %zu bytes", RULE_MAX_BYTES);
    struct slice list = slice_trim(text);
    bool has_list = slice_contains(list, '(');
    struct slice name = slice_trim(slice_take_field(&list, '('));
    REQUIRE(policy_parse_kind(name, &out->kind) && has_list == (out->kind == POLICY_ROLE) &&
                (!has_list || slice_skip_suffix(&list, ")")),
            err, ERR_MALFORMED, "'%s' is not public, authenticated, owner or role(a, b)", PRINTABLE(text));
    while (list.len) {
        buf_put_prefixed(roles, slice_trim(slice_take_field(&list, ',')));
    }
    out->roles = buf_slice(roles);
    return buf_finish(roles, "the list of roles", err);
}

static result apply_auth(struct rule *rule, const struct component *component, struct slice function, struct slice text,
                         struct err *err) {
    DEFER(buf_free) struct buf roles = buf_with_limit(RULE_MAX_BYTES);
    struct policy policy = {0};
    TRY(parse_policy(text, &roles, &policy, err));
    TRY(rule_set_flag(rule, RULE_HAS_PERMISSIONS, err));
    if (slice_is(function, DEFAULT_FUNCTION)) {
        return rule_set_policy(rule, RULE_DEFAULT, policy, err);
    }
    TRY(require_export(component, function, err));
    return rule_set_function(rule, function, policy, &(bool){false}, err);
}

static result apply_egress(struct release_settings *settings, struct slice text, struct err *err) {
    struct lookup hosts;
    struct lookup_walk walk;
    REQUIRE(!failed(json_check(text, err)) && !failed(lookup_root(text, &hosts, err)) && hosts.kind == JSON_ARRAY, err,
            ERR_MALFORMED, "it must be the JSON text of an array of hosts");
    host_list_free(&settings->allowed_hosts);
    settings->allowed_hosts = (struct host_list){0};
    settings->has_allow_list = true;
    TRY(lookup_first(hosts, &walk, err));
    while (walk.has_item) {
        struct json_string host;
        TRY(lookup_string(walk.item, &host, err));
        TRY(host_list_add_pattern(&settings->allowed_hosts, host.raw, err));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static result apply_annotations(struct release_settings *settings, const struct component *component,
                                struct slice annotations, struct err *err) {
    bool has_own_hosts = settings->has_allow_list;
    for (struct slice key, text; record_take(&annotations, &key, &text);) {
        struct slice function = key;
        if (slice_skip_prefix(&function, AUTH_PREFIX)) {
            TRY_CTX(apply_auth(&settings->rule, component, function, text, err), err, "the annotation '%s'",
                    PRINTABLE(key));
        } else if (slice_is(key, "egress") && !has_own_hosts) {
            TRY_CTX(apply_egress(settings, text, err), err, "the annotation 'egress'");
        } else if (slice_is(key, "config-api")) {
            TRY_CTX(extras_set(&settings->extras, EXTRA_CONFIGURE, text, err), err, "the annotation 'config-api'");
        }
        TRY(task_step(ANNOTATION_COST_NS, err));
    }
    return OK;
}

static result require_no_looser(const struct rule *rule, const struct rule *earlier, const struct component *component,
                                struct err *err) {
    for (size_t i = 0; i < component_export_count(component); i++) {
        struct function_name function = export_name(component, i);
        REQUIRE(policy_is_within(rule_for_function(rule, function), rule_for_function(earlier, function)), err,
                ERR_CONFLICT,
                "the component's annotations would open '%s' to callers who are refused now; " WAYS_TO_SAY,
                PRINTABLE(function.name));
        TRY(task_step(EXPORT_COST_NS, err));
    }
    REQUIRE(policy_is_within(rule_for_others(rule), rule_for_others(earlier)), err, ERR_CONFLICT,
            "the component's annotations would loosen the app's default policy; " WAYS_TO_SAY);
    return OK;
}

static result note_unruled(struct rule *rule, const struct component *component, struct err *err) {
    struct slice unruled = {0};
    for (size_t i = 0; i < component_export_count(component) && !unruled.len; i++) {
        struct function_name function = export_name(component, i);
        unruled = rule_for_function(rule, function).is_stated ? unruled : function.name;
        TRY(task_step(EXPORT_COST_NS, err));
    }
    return rule_set(rule, RULE_UNRULED, slice_take_up_to(&unruled, NAME_MAX_BYTES), err);
}

// A deploy cannot give these, so they stay. The configure function goes with the rule, or with its export.
static result keep_extras(struct extras *extras, const struct extras *earlier, bool keeps_rule,
                          const struct component *component, struct err *err) {
    TRY(extras_load(extras, buf_slice(&earlier->fields), err));
    struct slice configure = extras_get(earlier, EXTRA_CONFIGURE);
    result found = configure.len ? require_export(component, configure, err) : OK;
    TRY(found.code == ERR_MALFORMED ? OK : found);
    return keeps_rule && !failed(found) ? OK : extras_set(extras, EXTRA_CONFIGURE, SLICE(""), err);
}

result access_settle(struct release_settings *settings, const struct component *component, struct slice annotations,
                     const struct release_settings *earlier, struct err *err) {
    struct rule *rule = &settings->rule;
    bool keeps_earlier = earlier && !rule->fields.len;
    TRY(keeps_earlier ? rule_load(rule, buf_slice(&earlier->rule.fields), err) : require_exports(rule, component, err));
    TRY(earlier ? keep_extras(&settings->extras, &earlier->extras, keeps_earlier, component, err) : OK);
    TRY(apply_annotations(settings, component, annotations, err));
    struct slice configure = extras_get(&settings->extras, EXTRA_CONFIGURE);
    TRY_CTX(configure.len ? require_export(component, configure, err) : OK, err, "config-api");
    TRY(keeps_earlier ? require_no_looser(rule, &earlier->rule, component, err) : OK);
    return note_unruled(rule, component, err);
}
