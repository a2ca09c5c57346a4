// The commands that list, change and unload a tenant's apps.

#include "attest/ratls.h"
#include "enclave/apps/attested.h"
#include "enclave/apps/catalog.h"
#include "enclave/apps/hostnames.h"
#include "enclave/attest/dependencies.h"
#include "enclave/mini/commands.h"
#include "enclave/mini/fields.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#include <stdlib.h>

// As many as fit in a release's list.
#define EXPORTS_MAX 256
#define INFO_BYTES (2 * KIB)
#define INFO_COST_NS (3 * NS_PER_US)
#define DEFAULT_REASON "credits_exhausted"

// Each entry starts with its name, and the quote after that sorts before all that a name may hold.
static int compare_entries(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static result write_exports(struct slice exports, struct buf *out, struct err *err) {
    struct slice entries[EXPORTS_MAX];
    size_t count = 0;
    struct lookup list;
    struct lookup_walk walk;
    TRY(lookup_root(exports, &list, err));
    TRY(lookup_first(list, &walk, err));
    while (walk.has_item && count < EXPORTS_MAX) {
        TRY(lookup_text(walk.item, &entries[count++], err));
        TRY(lookup_next(&walk, err));
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    json_open(out, '[');
    for (size_t i = 0; i < count; i++) {
        json_separate(out);
        buf_put(out, entries[i]);
    }
    json_close(out, ']');
    return task_step(INFO_COST_NS + 10 * exports.len, err);
}

result mini_write_info(const struct app *app, struct buf *out, struct err *err) {
    struct name name = app->name;
    char hostname[URL_HOST_MAX_BYTES + 1];
    ASSERT(slice_to_text(hostnames_first(app), hostname, sizeof hostname));
    REQUIRE(app->release, err, ERR_NOT_FOUND, "the app '%s' has been removed", name.text);
    DEFER(release_dropp) struct release *release = release_hold(app->release);
    struct slice key_source = extras_get(&release->settings.extras, EXTRA_KEY_SOURCE);
    struct slice configuration = claims_find(&release->claims, OID_CONFIGURATION_HASH);
    TRY(sliced_reserve(out, INFO_BYTES + release->exports.len, "the reply", err));
    json_open(out, '{');
    json_member_text(out, "name", name.text);
    json_member_text(out, "hostname", hostname);
    json_key(out, "code_hash");
    json_hex(out, SLICE_OF(release->upload_hash));
    json_key(out, "key_source");
    json_string(out, key_source.len ? key_source : SLICE(KEY_SOURCE_GENERATED));
    if (configuration.len) {
        json_key(out, "configuration_hash");
        json_hex(out, configuration);
    }
    json_member_u64(out, "max_fuel", release_limit(release, LIMIT_FUEL));
    json_member_bool(out, "loaded", code_is_loaded(&release->code));
    json_key(out, "exports");
    TRY(write_exports(buf_slice(&release->exports), out, err));
    json_close(out, '}');
    return OK;
}

result mini_list(struct order *order, struct err *err) {
    struct api_request *request = order->request;
    struct tenant *tenant = request->tenant;
    TRY(tenant ? OK : tenant_find(SLICE(OPERATOR_NAME), &tenant, err));
    DEFER(tenant_dropp) struct tenant *held = tenant_hold(tenant);
    buf_put_text(&request->reply, "{\"status\":\"apps\",\"apps\":[");
    struct name last = {0};
    for (const struct app *app; (app = app_after(held, name_slice(&last)));) {
        last = app->name;
        TRY(app->release ? mini_write_info(app, &request->reply, err) : OK);
        TRY(api_set_aside(request, err));
    }
    buf_put_text(&request->reply, "]}");
    return OK;
}

// Runs `change` on the tenant's own app, under the tenant's lock.
static result change_app(struct order *order, result (*change)(struct order *, struct app *, struct err *),
                         struct err *err) {
    struct api_request *request = order->request;
    struct name name = {0};
    TRY(field_name(order->fields, "name", &name, err));
    TRY(binding_check_app(&request->exchange->binding, name_slice(&name), err));
    DEFER(app_dropp) struct app *app = NULL;
    DEFER(lock_release) struct lock_turn turn = {0};
    request->parts[0] = name_slice(&name);
    result found = api_lock_own_app(request, &turn, &app, err);
    request->parts[0] = SLICE("");
    if (found.code == ERR_NOT_FOUND) {
        mini_open_reply(&request->reply, "not_found", name_slice(&name));
    } else {
        TRY(found);
        TRY(change(order, app, err));
    }
    json_close(&request->reply, '}');
    return OK;
}

static result unload(struct order *order, struct app *app, struct err *err) {
    TRY(catalog_set_aside(app, err));
    mini_open_reply(&order->request->reply, "unloaded", name_slice(&app->name));
    return OK;
}

result mini_unload(struct order *order, struct err *err) {
    return change_app(order, unload, err);
}

static result freeze(struct order *order, struct app *app, struct err *err) {
    struct buf *out = &order->request->reply;
    struct lookup given;
    bool is_frozen = false;
    char reason[sizeof app->frozen_because];
    TRY(field_required(order->fields, "frozen", JSON_BOOL, &given, err));
    TRY(json_take_literal(&given.at, &is_frozen, err));
    TRY(field_text(order->fields, "reason", reason, sizeof reason, err));
    struct slice because = *reason ? slice_from_text(reason) : SLICE(DEFAULT_REASON);
    ASSERT(slice_to_text(is_frozen ? because : SLICE(""), app->frozen_because, sizeof app->frozen_because));
    mini_open_reply(out, "frozen", name_slice(&app->name));
    json_member_bool(out, "frozen", is_frozen);
    if (is_frozen) {
        json_member_text(out, "reason", app->frozen_because);
    }
    return OK;
}

result mini_freeze(struct order *order, struct err *err) {
    return change_app(order, freeze, err);
}

result mini_read_dependencies(struct lookup fields, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf given = buf_with_limit(DEPENDENCIES_MAX_BYTES);
    struct lookup value;
    struct json_string rest;
    TRY(lookup_optional(fields, "dependencies", JSON_STRING, &value, err));
    TRY(lookup_string(value, &rest, err));
    while (rest.len) {
        TRY(field_take_base64(&rest, "dependencies", &given, err));
    }
    *out = buf_with_limit(DEPENDENCIES_MAX_BYTES);
    return dependencies_sort(buf_slice(&given), out, err);
}

static result set_dependencies(struct order *order, struct app *app, struct err *err) {
    DEFER(buf_free) struct buf set = {0};
    TRY(mini_read_dependencies(order->fields, &set, err));
    TRY(attested_set_dependencies(app, &order->request->exchange->binding, buf_slice(&set), err));
    mini_open_reply(&order->request->reply, "dependencies_set", name_slice(&app->name));
    json_member_bool(&order->request->reply, "present", set.len);
    return OK;
}

result mini_set_dependencies(struct order *order, struct err *err) {
    return change_app(order, set_dependencies, err);
}
