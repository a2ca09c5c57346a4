// An owner's routes for an app's secrets and call tokens.

#include "enclave/api/handlers.h"
#include "enclave/apps/secrets.h"
#include "enclave/auth/call_tokens.h"
#include "enclave/store/record.h"
#include "wire/json_write.h"

result secrets_put(struct api_request *request, struct err *err) {
    DEFER(buf_free) struct buf value = buf_with_limit(SECRET_VALUE_MAX_BYTES);
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY_CTX(exchange_read_all(request->exchange, &value, err), err, "the secret's value");
    TRY(api_lock_own_app(request, &turn, &app, err));
    TRY(api_require_ruled(app, "secret", err));
    bool has_replaced = false;
    TRY(secrets_set(&app->data, request->parts[1], buf_slice(&value), &has_replaced, err));
    buf_put_text(&request->reply, "{\"name\":");
    json_string(&request->reply, request->parts[1]);
    json_member_bool(&request->reply, "replaced", has_replaced);
    json_close(&request->reply, '}');
    return OK;
}

result secrets_list(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(secrets_free) struct secrets secrets = {0};
    TRY(api_hold_own_app(request, &app, err));
    TRY(secrets_read_names(&app->data, &secrets, err));
    buf_put_text(&request->reply, "{\"secrets\":[");
    for (struct slice rest = buf_slice(&secrets.fields), name, value; record_take(&rest, &name, &value);) {
        json_string(&request->reply, name);
    }
    buf_put_text(&request->reply, "]}");
    return OK;
}

static result delete_with(struct api_request *request,
                          result (*erase)(const struct app_data *, struct slice, struct err *), struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(api_lock_own_app(request, &turn, &app, err));
    TRY(erase(&app->data, request->parts[1], err));
    api_write_removed(request, request->parts[1]);
    return OK;
}

result secrets_delete(struct api_request *request, struct err *err) {
    return delete_with(request, secrets_remove, err);
}

result tokens_post(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    struct slice label = {0};
    TRY(api_read_label(request, &body, &label, err));
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(api_lock_own_app(request, &turn, &app, err));
    const struct rule *rule = &app->release->settings.rule;
    bool is_in_use =
        rule_has(rule, RULE_IS_PRIVATE) || (rule_has(rule, RULE_HAS_PERMISSIONS) && !rule_has(rule, RULE_ISSUER));
    TRY(call_tokens_issue(&app->data, label, &request->reply, err));
    json_member_bool(&request->reply, "in_use", is_in_use);
    json_close(&request->reply, '}');
    return OK;
}

result tokens_list(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    TRY(api_hold_own_app(request, &app, err));
    buf_put_text(&request->reply, "{\"tokens\":");
    TRY(call_tokens_list(&app->data, &request->reply, err));
    json_close(&request->reply, '}');
    return OK;
}

result tokens_delete(struct api_request *request, struct err *err) {
    return delete_with(request, call_tokens_revoke, err);
}
