// app_roles: an app's role table, for callers with a token of the app.

#include "enclave/apps/roles.h"
#include "enclave/apps/attested.h"
#include "enclave/auth/words.h"
#include "enclave/mini/commands.h"
#include "enclave/mini/fields.h"
#include "enclave/store/record.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

// What escapes can make of a byte.
#define JSON_GROWTH 6

struct action {
    const struct app *app;
    const struct caller *caller;
    struct slice user;
    struct buf roles;
    struct buf *out;
};

static void action_end(struct action *action) {
    buf_free(&action->roles);
}

static void put_user(struct slice user, struct slice roles, struct buf *out) {
    json_key(out, "user_handle");
    json_string(out, user);
    json_key(out, "roles");
    words_put_json(roles, out);
}

static result my_roles(struct action *action, struct err *err) {
    TRY(roles_of_caller(action->caller, &action->roles, err));
    put_user(buf_slice(&action->caller->subject), buf_slice(&action->roles), action->out);
    return OK;
}

static result get_roles(struct action *action, struct err *err) {
    TRY(roles_get(action->app, action->user, &action->roles, err));
    put_user(action->user, buf_slice(&action->roles), action->out);
    return OK;
}

static result list_users(struct action *action, struct err *err) {
    TRY(roles_list(action->app, &action->roles, &(size_t){0}, err));
    buf_put_text(action->out, ",\"users\":[");
    for (struct slice rest = buf_slice(&action->roles), user, roles; record_take(&rest, &user, &roles);) {
        TRY(sliced_reserve(action->out, KIB + JSON_GROWTH * (user.len + roles.len), "the reply", err));
        json_open(action->out, '{');
        put_user(user, roles, action->out);
        json_close(action->out, '}');
        TRY(task_step(100 + JSON_GROWTH * (user.len + roles.len), err));
    }
    json_close(action->out, ']');
    return OK;
}

static result get_default_roles(struct action *action, struct err *err) {
    TRY(roles_get_default(action->app, &action->roles, err));
    json_key(action->out, "roles");
    words_put_json(buf_slice(&action->roles), action->out);
    return OK;
}

static result set_roles(struct action *action, struct err *err) {
    json_member_text(action->out, "message", action->roles.len ? "roles updated" : "roles removed");
    return roles_set(action->app, action->user, buf_slice(&action->roles), err);
}

static result set_default_roles(struct action *action, struct err *err) {
    json_member_text(action->out, "message", "default roles updated");
    return roles_set_default(action->app, buf_slice(&action->roles), err);
}

static const struct kind {
    const char *name;
    const char *reply_type;
    result (*run)(struct action *action, struct err *err);
    bool takes_user;
    bool takes_roles;
    bool is_for_everyone;  // who has a valid token
} kinds[] = {
    {"my_roles", "roles", my_roles, .is_for_everyone = true},
    {"get_roles", "roles", get_roles, .takes_user = true},
    {"list_users", "users", list_users},
    {"get_default_roles", "default_roles", get_default_roles},
    {"set_roles", "ok", set_roles, .takes_user = true, .takes_roles = true},
    {"remove_roles", "ok", set_roles, .takes_user = true},
    {"set_default_roles", "ok", set_default_roles, .takes_roles = true},
};

static result find_kind(struct lookup fields, const struct kind **out, struct err *err) {
    struct json_string name;
    TRY(lookup_member_string(fields, "action", &name, err));
    for (*out = kinds; *out < kinds + COUNT_OF(kinds); ++*out) {
        if (json_string_equals(name, slice_from_text((*out)->name))) {
            return OK;
        }
    }
    return FAIL(err, ERR_MALFORMED, "there is no action '%s'", PRINTABLE(name.raw));
}

static result identify(struct invocation *invocation, struct err *err) {
    struct call *call = &invocation->call;
    struct release *release = NULL;
    TRY(invocation_release(invocation, &release, err));
    TRY(attested_check_call(release, call->binding, err));
    bool has_permissions = rule_has(&release->settings.rule, RULE_HAS_PERMISSIONS);
    permit_offer(&call->permit, invocation->token);
    // First, since an app's rule is no stranger's business.
    TRY(permit_identify(&call->permit, call->app, release, err));
    REQUIRE(has_permissions, err, ERR_UNSUPPORTED, "the app '%s' has no permissions, and so no roles",
            call->app->name.text);
    return OK;
}

static result act(struct invocation *invocation, struct err *err) {
    struct call *call = &invocation->call;
    const struct kind *kind = NULL;
    TRY(find_kind(invocation->arguments, &kind, err));
    TRY(charge_begin(&call->request, &call->app->inbox, request_cost_bytes(), err));
    TRY(identify(invocation, err));
    REQUIRE(kind->is_for_everyone || roles_may_change(&call->permit.caller), err, ERR_DENIED,
            "access denied: requires 'admin' role");

    DEFER(action_end) struct action action = {call->app, &call->permit.caller, .out = &invocation->request->reply};
    char user[ROLES_USER_MAX_BYTES + 1];
    struct lookup data;
    TRY(lookup_optional(invocation->arguments, "data", JSON_OBJECT, &data, err));
    TRY(field_text(data, "user_handle", user, sizeof user, err));
    REQUIRE(*user || !kind->takes_user, err, ERR_MALFORMED, "data.user_handle is missing");
    action.user = slice_from_text(user);
    if (kind->takes_roles) {
        action.roles = buf_with_limit(ROLES_LIST_MAX_BYTES);
        TRY(field_required(data, "roles", JSON_ARRAY, &(struct lookup){0}, err));
        TRY(words_read_member(data, "roles", &action.roles, err));
    }
    buf_put_text(action.out, "{\"status\":\"roles\",\"result\":{");
    json_member_text(action.out, "type", kind->reply_type);
    TRY(kind->run(&action, err));
    buf_put_text(action.out, "}}");
    return OK;
}

result mini_roles(struct invocation *invocation, struct err *err) {
    return invocation_in_app(invocation, act, err);
}
