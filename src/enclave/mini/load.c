// wasm_load: a deploy that refuses a name in use, with its settings and its component in one JSON object.

#include "enclave/apps/annotations.h"
#include "enclave/apps/deploy.h"
#include "enclave/apps/hostnames.h"
#include "enclave/auth/words.h"
#include "enclave/compile/annotations.h"
#include "enclave/mini/commands.h"
#include "enclave/mini/fields.h"
#include "enclave/task/wipe.h"
#include "wire/json_write.h"

#define KEY_BYTES 32
#define UUID_BYTES 16
#define UUID_TEXT_BYTES 36

struct upload {
    struct order *order;
    struct json_string rest;
    struct buf piece;
};

static void upload_end(struct upload *upload) {
    buf_free(&upload->piece);
}

static result read_upload(void *context, struct slice *piece, struct err *err) {
    struct upload *upload = context;
    buf_clear(&upload->piece);
    if (upload->rest.len) {
        TRY(field_take_base64(&upload->rest, "bytes", &upload->piece, err));
    } else {
        // Compiling takes long, and loading the code needs the room.
        buf_free(&upload->order->body);
        wipe_freed_memory();
    }
    *piece = buf_slice(&upload->piece);
    return OK;
}

static result read_key(struct lookup fields, struct extras *extras, struct err *err) {
    char text[4 * KEY_BYTES];
    uint8_t key[KEY_BYTES];
    TRY(field_text(fields, "encryption_key", text, sizeof text, err));
    if (!*text) {
        return extras_set(extras, EXTRA_KEY_SOURCE, SLICE(KEY_SOURCE_GENERATED), err);
    }
    REQUIRE(slice_to_bytes_from_hex(slice_from_text(text), key, sizeof key), err, ERR_MALFORMED,
            "encryption_key must be %d hex digits", 2 * KEY_BYTES);
    struct digest hash;
    TRY(crypto_hash(SLICE_OF(key), &hash, err));
    DEFER(buf_free) struct buf source = buf_with_limit(EXTRAS_MAX_BYTES);
    buf_put_text(&source, KEY_SOURCE_GIVEN);
    buf_put_hex(&source, SLICE_OF(hash));
    TRY(buf_finish(&source, "the key's hash", err));
    return extras_set(extras, EXTRA_KEY_SOURCE, buf_slice(&source), err);
}

// Enclave OS drops a malformed one, which can leave the configure function open to all.
static result read_app_id(struct lookup fields, struct extras *extras, struct err *err) {
    char text[2 * UUID_TEXT_BYTES];
    TRY(field_text(fields, "app_id", text, sizeof text, err));
    if (!*text) {
        return OK;
    }
    DEFER(buf_free) struct buf digits = buf_with_limit(sizeof text);
    for (struct slice rest = slice_from_text(text); rest.len;) {
        buf_put(&digits, slice_take_field(&rest, '-'));
    }
    uint8_t id[UUID_BYTES];
    REQUIRE(slice_to_bytes_from_hex(buf_slice(&digits), id, sizeof id), err, ERR_MALFORMED, "app_id must be a UUID");
    buf_clear(&digits);
    buf_put_hex(&digits, SLICE_OF(id));
    TRY(buf_finish(&digits, "app_id", err));
    return extras_set(extras, EXTRA_PLATFORM_ID, buf_slice(&digits), err);
}

static result read_access(struct lookup fields, struct release_settings *settings, struct err *err) {
    struct lookup value;
    struct slice text;
    TRY(lookup_optional(fields, "permissions", JSON_OBJECT, &value, err));
    if (value.kind == JSON_OBJECT) {
        TRY(lookup_text(value, &text, err));
        TRY(release_settings_set(settings, SLICE("permissions"), text, err));
    }
    DEFER(buf_free) struct buf owners = buf_with_limit(RULE_MAX_BYTES);
    TRY(words_read_member(fields, "owners", &owners, err));
    for (struct slice rest = buf_slice(&owners), owner; slice_take_prefixed(&rest, &owner);) {
        TRY(release_settings_set(settings, SLICE("owner"), owner, err));
    }
    char function[FUNCTION_PATH_MAX_BYTES + 1];
    TRY(lookup_optional(fields, "config_api", JSON_OBJECT, &value, err));
    TRY(field_text(value, "function", function, sizeof function, err));
    REQUIRE(*function || value.kind == JSON_NULL, err, ERR_MALFORMED, "config_api names no function");
    return extras_set(&settings->extras, EXTRA_CONFIGURE, slice_from_text(function), err);
}

static result read_settings(struct lookup fields, struct release_settings *settings, struct err *err) {
    struct lookup fuel;
    TRY(lookup_optional(fields, "max_fuel", JSON_NUMBER, &fuel, err));
    if (fuel.kind == JSON_NUMBER) {
        struct slice text;
        TRY(lookup_text(fuel, &text, err));
        TRY_CTX(release_settings_set(settings, slice_from_text(limit_name(LIMIT_FUEL, LIMITS_OF_APP)), text, err), err,
                "max_fuel");
    }
    bool has_tools = true;
    bool wants_vault = false;
    TRY(field_bool(fields, "mcp_enabled", &has_tools, err));
    TRY(field_bool(fields, "vault_backed", &wants_vault, err));
    REQUIRE(!wants_vault, err, ERR_UNSUPPORTED, "vault_backed must be false: this runtime has no vault");
    TRY(extras_set(&settings->extras, EXTRA_HIDES_TOOLS, has_tools ? SLICE("") : SLICE("1"), err));
    DEFER(buf_free) struct buf dependencies = {0};
    TRY(mini_read_dependencies(fields, &dependencies, err));
    TRY(extras_set(&settings->extras, EXTRA_DEPENDENCIES, buf_slice(&dependencies), err));
    TRY(read_key(fields, &settings->extras, err));
    TRY(read_app_id(fields, &settings->extras, err));
    return read_access(fields, settings, err);
}

// What is not part of a deploy. The app is there by now, so a failure must say so.
static result complete(struct app *app, struct slice hostname, struct slice annotations, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&app->tenant->changing, &turn, err));
    REQUIRE(app->release, err, ERR_NOT_FOUND, "the app '%s' has been removed", app->name.text);
    TRY_CTX(hostname.len ? hostnames_set(app, hostname, NULL, &(bool){false}, err) : OK, err,
            "the app is loaded, but without its host name");
    TRY_CTX(app_annotations_store(app, app->release, annotations, err), err,
            "the app is loaded, but without its descriptions");
    return OK;
}

result mini_load(struct order *order, struct err *err) {
    struct api_request *request = order->request;
    DEFER(upload_end) struct upload upload = {order, .piece = buf_with_limit(TASK_STEP_BYTES)};
    DEFER(release_settings_free) struct release_settings settings = {0};
    DEFER(buf_free) struct buf annotations = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    struct deploy deploy = {.tenant = request->tenant, .settings = &settings, .read = read_upload, .context = &upload};
    struct name name = {0};
    struct lookup value;
    TRY(field_name(order->fields, "name", &name, err));
    TRY(name_parse(name_slice(&name), "an app", &deploy.name, err));
    TRY(binding_check_app(&request->exchange->binding, name_slice(&name), err));
    char hostname[URL_HOST_MAX_BYTES + 1];
    TRY(field_text(order->fields, "hostname", hostname, sizeof hostname, err));
    TRY_CTX(*hostname ? hostnames_check(&name, slice_from_text(hostname), err) : OK, err, "hostname");
    TRY(read_settings(order->fields, &settings, err));
    TRY(lookup_optional(order->fields, "docs", JSON_OBJECT, &value, err));
    TRY_CTX(annotations_from_json(value, &annotations, err), err, "docs");
    TRY(field_required(order->fields, "bytes", JSON_STRING, &value, err));
    TRY(lookup_string(value, &upload.rest, err));

    deploy.must_be_new = true;
    deploy.annotations = buf_slice(&annotations);
    DEFER(app_dropp) struct app *app = NULL;
    TRY(deploy_run(&deploy, &app, &(bool){false}, err));
    TRY(complete(app, slice_from_text(hostname), deploy.annotations, err));
    buf_put_text(&request->reply, "{\"status\":\"loaded\",\"app\":");
    TRY(mini_write_info(app, &request->reply, err));
    json_close(&request->reply, '}');
    return OK;
}
