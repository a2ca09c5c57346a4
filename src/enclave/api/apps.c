// An owner's routes for its apps.

#include "enclave/api/handlers.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/config.h"
#include "enclave/apps/deploy.h"
#include "enclave/auth/words.h"
#include "enclave/compile/worker.h"
#include "enclave/json/writer.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#define PROGRESS_HEADER "Cloister-Progress"
#define APP_COST_NS (3 * NS_PER_US)
// An app's description, apart from its exports, its rule and its allow-list.
#define APP_JSON_BYTES KIB

struct upload {
    struct exchange *exchange;
    uint64_t received;
};

static result read_upload(void *context, struct slice *piece, struct err *err) {
    struct upload *upload = context;
    TRY(exchange_read(upload->exchange, piece, err));
    upload->received += piece->len;
    return exchange_check_body_size(upload->exchange, upload->received, COMPILE_INPUT_MAX_BYTES, err);
}

// As interim replies, which leave the final one as it is. A client that cannot take them fails at that one.
static void send_progress(void *exchange, struct progress progress) {
    DEFER(buf_free) struct buf fields = buf_with_limit(KIB);
    buf_printf(&fields, PROGRESS_HEADER ": %s", progress_stage_name(progress.stage));
    if (progress.count) {
        buf_printf(&fields, " %u/%u", progress.number, progress.count);
    }
    buf_put_text(&fields, "\r\n");
    exchange_inform(exchange, buf_slice(&fields));
}

static result parse_settings(struct slice query, struct release_settings *settings, struct err *err) {
    while (query.len) {
        struct query_item item;
        TRY(api_query_take(&query, &item, err));
        TRY(release_settings_set(settings, item.name, item.value, err));
    }
    return OK;
}

static result write_permissions(const struct rule *rule, struct buf *out, struct err *err) {
    if (!rule_has(rule, RULE_HAS_PERMISSIONS)) {
        return OK;
    }
    struct digest hash;
    TRY(permissions_hash(rule, &hash, err));
    json_key(out, "configuration_hash");
    json_hex(out, SLICE_OF(hash));
    json_key(out, "permissions");
    permissions_put_json(rule, out);
    json_key(out, "owners");
    words_put_json(rule_get(rule, RULE_OWNERS), out);
    return OK;
}

// Leaves the object open. The app may be gone when this returns.
static result write_app(const struct app *app, struct buf *out, struct err *err) {
    const struct json_writer writer = {out, "the reply"};
    struct name name = app->name;
    struct app_id id = app->data.id;
    DEFER(release_dropp) struct release *release = release_hold(app->release);
    const struct release_settings *settings = &release->settings;
    TRY(sliced_reserve(out,
                       APP_JSON_BYTES + 2 * (settings->allowed_hosts.patterns.len + settings->callers.entries.len) +
                           7 * (settings->rule.fields.len + settings->config.len),
                       writer.what, err));
    json_open(out, '{');
    json_member_text(out, "name", name.text);
    json_key(out, "id");
    json_hex(out, SLICE_OF(id));
    json_member_text(out, "tenant", release->tenant->name.text);
    json_key(out, "code_hash");
    json_hex(out, SLICE_OF(release->upload_hash));
    json_member_u64(out, "code_bytes", release->code.artifact.blob.size);
    json_member_bool(out, "loaded", code_is_loaded(&release->code));
    for (enum limit limit = 0; limit < APP_LIMIT_COUNT; limit++) {
        json_member_u64(out, limit_name(limit, LIMITS_OF_APP), release_limit(release, limit));
    }
    release_settings_put_json(settings, out);
    json_key(out, "config");
    config_put_json(buf_slice(&settings->config), out);
    TRY(write_permissions(&settings->rule, out, err));
    json_key(out, "exports");
    TRY(sliced_append(out, buf_slice(&release->exports), writer.what, err));
    return json_writer_step(&writer, APP_COST_NS, err);
}

result apps_put(struct api_request *request, struct err *err) {
    struct upload upload = {.exchange = request->exchange};
    struct deploy deploy = {.tenant = request->tenant, .read = read_upload, .context = &upload};
    DEFER(release_settings_free) struct release_settings settings = {0};
    TRY(name_parse(request->parts[0], "an app", &deploy.name, err));
    TRY(parse_settings(request->exchange->query, &settings, err));
    TRY(exchange_check_body_size(request->exchange, 0, COMPILE_INPUT_MAX_BYTES, err));
    DEFER(exchange_end_bulk) __attribute__((unused)) struct exchange *bulk = exchange_begin_bulk(request->exchange);
    DEFER(app_dropp) struct app *app = NULL;
    bool has_replaced = false;
    deploy.settings = &settings;
    struct progress_listener listener = {send_progress, request->exchange};
    deploy.progress =
        http_head_find(exchange_head(request->exchange), PROGRESS_HEADER, &(struct slice){0}) ? &listener : NULL;
    TRY(deploy_run(&deploy, &app, &has_replaced, err));
    TRY(write_app(app, &request->reply, err));
    json_member_bool(&request->reply, "replaced", has_replaced);
    json_close(&request->reply, '}');
    return OK;
}

result apps_list(struct api_request *request, struct err *err) {
    buf_put_text(&request->reply, "{\"apps\":[");
    struct name last = {0};
    for (const struct app *app; (app = app_after(request->tenant, name_slice(&last)));) {
        last = app->name;
        if (app->release) {
            TRY(write_app(app, &request->reply, err));
            json_close(&request->reply, '}');
            TRY(api_set_aside(request, err));
        }
    }
    buf_put_text(&request->reply, "]}");
    return OK;
}

result apps_delete(struct api_request *request, struct err *err) {
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(api_lock_own_app(request, &turn, &app, err));
    TRY(catalog_remove(app, err));
    json_open(&request->reply, '{');
    json_member_text(&request->reply, "removed", app->name.text);
    json_close(&request->reply, '}');
    return OK;
}
