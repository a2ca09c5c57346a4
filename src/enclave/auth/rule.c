#include "enclave/auth/rule.h"

#include "enclave/auth/words.h"
#include "enclave/store/record.h"
#include "enclave/task/task.h"

// A function's field is its key behind this.
#define FUNCTION_PREFIX "/"

struct function_name function_name_new(struct slice interface, struct slice name) {
    return (struct function_name){slice_take_field(&interface, '@'), name};
}

struct function_name function_name_parse(struct slice path) {
    struct slice interface;
    struct slice name;
    return slice_split_last(path, '/', &interface, &name) ? function_name_new(interface, name)
                                                          : (struct function_name){.name = path};
}

bool function_name_equal(struct function_name a, struct function_name b) {
    return slice_equal(a.name, b.name) && slice_equal(a.interface, b.interface);
}

bool function_name_covers(struct function_name key, struct function_name function) {
    return key.interface.len ? function_name_equal(key, function) : slice_equal(key.name, function.name);
}

void rule_free(struct rule *rule) {
    buf_free(&rule->fields);
}

result rule_load(struct rule *rule, struct slice fields, struct err *err) {
    rule_free(rule);
    rule->fields = buf_with_limit(RULE_MAX_BYTES);
    buf_put(&rule->fields, fields);
    return buf_finish(&rule->fields, "the rule on who may call", err);
}

struct slice rule_get(const struct rule *rule, const char *field) {
    struct slice value;
    record_find(buf_slice(&rule->fields), field, &value);
    return value;
}

static struct policy decode_policy(struct slice value) {
    uint8_t kind = POLICY_PUBLIC;
    bool is_stated = slice_take_u8(&value, &kind);
    return (struct policy){kind, value, is_stated};
}

struct policy rule_get_policy(const struct rule *rule, const char *field) {
    return decode_policy(rule_get(rule, field));
}

bool rule_take_function(struct slice *fields, struct slice *key, struct policy *policy) {
    for (struct slice value; record_take(fields, key, &value);) {
        if (slice_skip_prefix(key, FUNCTION_PREFIX)) {
            *policy = decode_policy(value);
            return true;
        }
    }
    return false;
}

static struct policy in_force(const struct rule *rule, struct policy policy) {
    bool is_raised = policy.kind == POLICY_PUBLIC && rule_has(rule, RULE_IS_PRIVATE);
    return is_raised ? (struct policy){POLICY_AUTHENTICATED, .is_stated = true} : policy;
}

struct policy rule_for_function(const struct rule *rule, struct function_name function) {
    task_spend(rule->fields.len);
    struct policy found = rule_get_policy(rule, RULE_DEFAULT);
    struct policy each;
    for (struct slice rest = buf_slice(&rule->fields), key; rule_take_function(&rest, &key, &each);) {
        struct function_name name = function_name_parse(key);
        if (function_name_equal(name, function)) {
            return in_force(rule, each);
        }
        found = function_name_covers(name, function) ? each : found;
    }
    return in_force(rule, found);
}

struct policy rule_for_others(const struct rule *rule) {
    return in_force(rule, rule_get_policy(rule, RULE_DEFAULT));
}

struct policy rule_for_schema(const struct rule *rule) {
    struct policy policy = in_force(rule, rule_get_policy(rule, RULE_SCHEMA));
    // Enclave OS reads it so, and its permissions must mean the same here.
    policy.kind = policy.kind == POLICY_OWNER ? POLICY_ROLE : policy.kind;
    return policy;
}

static bool is_same_field(struct slice a, struct slice b) {
    if (slice_skip_prefix(&a, FUNCTION_PREFIX)) {
        return slice_skip_prefix(&b, FUNCTION_PREFIX) &&
               function_name_equal(function_name_parse(a), function_name_parse(b));
    }
    return slice_equal(a, b);
}

static void put_field(struct buf *fields, struct slice name, struct slice value) {
    if (value.len) {
        buf_put_prefixed(fields, name);
        buf_put_prefixed(fields, value);
    }
}

static result set_field(struct rule *rule, struct slice name, struct slice value, bool *has_replaced, struct err *err) {
    DEFER(buf_free) struct buf fields = buf_with_limit(RULE_MAX_BYTES);
    *has_replaced = false;
    for (struct slice rest = buf_slice(&rule->fields), each, each_value; record_take(&rest, &each, &each_value);) {
        if (slice_compare(name, each) < 0) {
            put_field(&fields, name, slice_take_up_to(&value, SIZE_MAX));
        }
        if (is_same_field(name, each)) {
            *has_replaced = true;
        } else {
            put_field(&fields, each, each_value);
        }
    }
    put_field(&fields, name, value);
    TRY(buf_finish(&fields, "the rule on who may call", err));
    rule_free(rule);
    rule->fields = buf_move(&fields);
    return task_step(4 * rule->fields.len, err);
}

result rule_set(struct rule *rule, const char *field, struct slice value, struct err *err) {
    return set_field(rule, slice_from_text(field), value, &(bool){false}, err);
}

result rule_set_flag(struct rule *rule, const char *field, struct err *err) {
    return rule_set(rule, field, SLICE("1"), err);
}

static result set_policy(struct rule *rule, struct slice name, struct policy policy, bool *has_replaced,
                         struct err *err) {
    size_t count = 0;
    for (struct slice rest = policy.roles, role; slice_take_prefixed(&rest, &role); count++) {
        REQUIRE(role.len, err, ERR_MALFORMED, "a role has no name");
    }
    REQUIRE(count || policy.kind != POLICY_ROLE, err, ERR_MALFORMED, "the policy 'role' needs at least one role");
    REQUIRE(count <= POLICY_ROLES_MAX, err, ERR_LIMIT, "a policy has more roles than the limit of %d",
            POLICY_ROLES_MAX);
    DEFER(buf_free) struct buf value = buf_with_limit(RULE_MAX_BYTES);
    buf_put_u8(&value, (uint8_t)policy.kind);
    buf_put(&value, policy.roles);
    TRY(buf_finish(&value, "a policy", err));
    return set_field(rule, name, buf_slice(&value), has_replaced, err);
}

result rule_set_policy(struct rule *rule, const char *field, struct policy policy, struct err *err) {
    return set_policy(rule, slice_from_text(field), policy, &(bool){false}, err);
}

result rule_set_function(struct rule *rule, struct slice key, struct policy policy, bool *has_replaced,
                         struct err *err) {
    DEFER(buf_free) struct buf name = buf_with_limit(SLICE(FUNCTION_PREFIX).len + FUNCTION_PATH_MAX_BYTES);
    buf_put_text(&name, FUNCTION_PREFIX);
    buf_put(&name, key);
    TRY(buf_finish(&name, "a function's name", err));
    return set_policy(rule, buf_slice(&name), policy, has_replaced, err);
}

static const struct {
    enum policy_kind kind;
    const char *name;
} kinds[] = {
    {POLICY_PUBLIC, "public"},
    {POLICY_AUTHENTICATED, "authenticated"},
    {POLICY_ROLE, "role"},
    {POLICY_OWNER, "owner"},
};

const char *policy_name(enum policy_kind kind) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].kind == kind) {
            return kinds[i].name;
        }
    }
    return "unknown";
}

bool policy_parse_kind(struct slice name, enum policy_kind *out) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_is_nocase(name, kinds[i].name)) {
            *out = kinds[i].kind;
            return true;
        }
    }
    return false;
}

bool policy_is_within(struct policy inner, struct policy outer) {
    if (outer.kind == POLICY_PUBLIC || (outer.kind == POLICY_AUTHENTICATED && inner.kind != POLICY_PUBLIC)) {
        return true;
    }
    for (struct slice role; inner.kind == POLICY_ROLE && slice_take_prefixed(&inner.roles, &role);) {
        if (!words_contain(outer.roles, role)) {
            return false;
        }
    }
    return inner.kind == outer.kind;
}
