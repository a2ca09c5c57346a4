#include "enclave/apps/attested.h"

#include "enclave/apps/config.h"
#include "enclave/apps/dependencies.h"
#include "enclave/apps/extensions.h"
#include "enclave/apps/hostnames.h"
#include "enclave/attest/names.h"
#include "enclave/attest/servers.h"
#include "enclave/auth/permissions.h"
#include "enclave/auth/words.h"
#include "enclave/clock/clock.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <stdio.h>

// An app's data is under its tenant's key, which the enclave made.
#define KEY_SOURCE "generated"
#define APP_COST_NS 500

static struct {
    struct claims claims;
    uint64_t version;  // as of when the claims were made
    struct lock describing;
} platform;

// The claims that an app's configuration root covers, in the order that RA-TLS gives them.
static const char *const root_items[] = {OID_CODE_HASH, OID_KEY_SOURCE, OID_CONFIGURATION_HASH, OID_APP_ID,
                                         OID_DEPENDENCIES};

static void add_extensions(struct claims *claims, struct slice extensions) {
    uint32_t suffix = 0;
    for (struct slice value; extensions_take(&extensions, &suffix, &value);) {
        char oid[sizeof OID_GUEST_ARC ".4294967295"];
        snprintf(oid, sizeof oid, OID_GUEST_ARC ".%" PRIu32, suffix);
        claims_add(claims, oid, value);
    }
}

static result add_root(struct claims *claims, struct slice extensions, struct err *err) {
    struct digest hashes[COUNT_OF(root_items) + EXTENSIONS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(root_items); i++) {
        struct slice item = claims_find(claims, root_items[i]);
        TRY(item.len ? crypto_hash(item, &hashes[count++], err) : OK);
    }
    uint32_t suffix = 0;
    for (struct slice value; extensions_take(&extensions, &suffix, &value);) {
        TRY(crypto_hash(value, &hashes[count++], err));
    }
    struct digest root;
    TRY(crypto_hash(slice_new(hashes, count * sizeof *hashes), &root, err));
    claims_add(claims, OID_APP_ROOT, SLICE_OF(root));
    return OK;
}

static result put_hash(const char *key, const struct buf *text, struct buf *json, struct err *err) {
    struct digest hash;
    TRY(buf_finish(text, "the app's settings", err));
    TRY(crypto_hash(buf_slice(text), &hash, err));
    json_key(json, key);
    json_hex(json, SLICE_OF(hash));
    return OK;
}

// Anyone can read a leaf, and these are people's names at their identity provider.
static result put_owners_hash(struct slice owners, struct buf *json, struct err *err) {
    DEFER(buf_free) struct buf list = buf_with_limit(PERMISSIONS_JSON_MAX_BYTES);
    words_put_json(owners, &list);
    return put_hash("owners_hash", &list, json, err);
}

// They steer the code, so a client that knows what they should be can check them.
static result put_config_hash(struct slice config, struct buf *json, struct err *err) {
    DEFER(buf_free) struct buf object = buf_with_limit(8 * CONFIG_TEXT_MAX_BYTES);
    config_put_json(config, &object);
    return put_hash("config_hash", &object, json, err);
}

static result add_settings(struct claims *claims, const struct release_settings *settings, struct err *err) {
    DEFER(buf_free) struct buf json = buf_with_limit(CLAIMS_MAX_BYTES);
    json_open(&json, '{');
    release_settings_put_json(settings, &json);
    struct slice owners = rule_get(&settings->rule, RULE_OWNERS);
    TRY(owners.len ? put_owners_hash(owners, &json, err) : OK);
    TRY(settings->config.len ? put_config_hash(buf_slice(&settings->config), &json, err) : OK);
    json_key(&json, "limits");
    json_open(&json, '{');
    for (enum limit limit = 0; limit < APP_LIMIT_COUNT; limit++) {
        if (settings->limits.values[limit]) {
            json_member_u64(&json, limit_name(limit, LIMITS_OF_APP), settings->limits.values[limit]);
        }
    }
    json_close(&json, '}');
    json_close(&json, '}');
    claims_add(claims, OID_APP_SETTINGS, buf_slice(&json));
    return buf_finish(&json, "the app's settings", err);
}

static result describe(const struct release *release, const struct name *name, const struct app_id *id,
                       struct slice extensions, struct slice dependencies, struct claims *claims, struct err *err) {
    claims_add(claims, OID_APP_ID, SLICE_OF(*id));
    claims_add(claims, OID_CODE_HASH, SLICE_OF(release->upload_hash));
    claims_add(claims, OID_KEY_SOURCE, SLICE(KEY_SOURCE));
    if (rule_has(&release->settings.rule, RULE_HAS_PERMISSIONS)) {
        struct digest hash;
        TRY(permissions_hash(&release->settings.rule, &hash, err));
        claims_add(claims, OID_CONFIGURATION_HASH, SLICE_OF(hash));
    }
    if (dependencies.len) {
        claims_add(claims, OID_DEPENDENCIES, dependencies);
    }
    TRY(add_root(claims, extensions, err));
    claims_add(claims, OID_APP_NAME, name_slice(name));
    claims_add(claims, OID_APP_OWNER_ID, SLICE_OF(release->tenant->id));
    TRY(add_settings(claims, &release->settings, err));
    add_extensions(claims, extensions);
    task_spend(2 * crypto_cost_ns(claims->extensions.len));
    return claims_finish(claims, err);
}

result attested_describe(struct release *release, const struct name *name, const struct app_id *id, struct err *err) {
    DEFER(buf_free) struct buf extensions = {0};
    DEFER(buf_free) struct buf dependencies = {0};
    const struct app_data data = {release->tenant->store, *id};
    TRY(extensions_read(&data, &release->upload_hash, &extensions, err));
    TRY(app_dependencies_read(&data, &release->settings.extras, &dependencies, err));
    return describe(release, name, id, buf_slice(&extensions), buf_slice(&dependencies), &release->claims, err);
}

// The client that asked for the change keeps its connection, as Enclave OS's clients expect. Without memory for that,
// it connects again like the others.
static void renew_cohort(struct app *app, struct binding *binding) {
    struct cohort *earlier = TAKE(app->cohort);
    struct err unused;
    if (binding && binding->cohort == earlier && !failed(cohort_new(&app->release->claims, &app->cohort, &unused))) {
        binding_leave(binding);
        binding_join(binding, app->cohort);
    }
    cohort_end(earlier);
}

// Commits the batch that stores them.
static result show(struct app *app, struct binding *binding, struct slice extensions, struct slice dependencies,
                   struct store_batch *batch, struct err *err) {
    DEFER(claims_free) struct claims claims = {0};
    TRY(describe(app->release, &app->name, &app->data.id, extensions, dependencies, &claims, err));
    TRY(app_data_commit(&app->data, batch, err));
    release_swap_claims(app->release, &claims);
    if (app->cohort) {
        renew_cohort(app, binding);
    }
    return OK;
}

static result show_extensions(struct app *app, struct binding *binding, struct slice extensions, struct err *err) {
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(extensions_put(&app->data, &app->release->upload_hash, extensions, &batch, err));
    return show(app, binding, extensions, claims_find(&app->release->claims, OID_DEPENDENCIES), &batch, err);
}

result attested_set_dependencies(struct app *app, struct binding *binding, struct slice set, struct err *err) {
    DEFER(buf_free) struct buf extensions = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(extensions_read(&app->data, &app->release->upload_hash, &extensions, err));
    app_dependencies_put(&app->data, set, &batch);
    return show(app, binding, buf_slice(&extensions), set, &batch, err);
}

// The lock keeps the app's release the same throughout.
result attested_set_extension(const struct app *app, const struct release *setter, struct binding *binding,
                              uint32_t suffix, struct slice value, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&app->tenant->changing, &turn, err));
    REQUIRE(app->release && digest_equal(&app->release->upload_hash, &setter->upload_hash), err, ERR_CONFLICT,
            "the app has been replaced or removed since this call began");
    DEFER(buf_free) struct buf before = {0};
    DEFER(buf_free) struct buf after = {0};
    TRY(extensions_read(&app->data, &setter->upload_hash, &before, err));
    TRY(extensions_with(buf_slice(&before), suffix, value, &after, err));
    TRY(task_step(crypto_cost_ns(after.len), err));
    bool is_same = slice_equal(buf_slice(&before), buf_slice(&after));
    return is_same ? OK : show_extensions(app_with_name(name_slice(&app->name)), binding, buf_slice(&after), err);
}

static result add_apps_hash(struct claims *claims, struct err *err) {
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    bool has_any = false;
    struct name last = {0};
    for (const struct app *app; (app = app_after(NULL, name_slice(&last)));) {
        last = app->name;
        if (app->release) {
            has_any = true;
            hasher_put(&hasher, name_slice(&app->name));
            hasher_put(&hasher, SLICE_OF(app->release->upload_hash));
        }
        TRY(task_step(APP_COST_NS, err));
    }
    struct digest digest = hasher_end(&hasher);
    if (has_any) {
        claims_add(claims, OID_APPS_HASH, SLICE_OF(digest));
    }
    return OK;
}

// Both only grow.
static uint64_t platform_version(void) {
    return apps_version() + attestation_servers_version();
}

static bool is_platform_described(void) {
    return platform.claims.extensions.len && platform.version == platform_version();
}

static result describe_platform(struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&platform.describing, &turn, err));
    if (is_platform_described()) {
        return OK;
    }
    uint64_t version = platform_version();
    DEFER(claims_free) struct claims claims = {0};
    identity_describe_platform(&claims);
    TRY(add_apps_hash(&claims, err));
    TRY(claims_finish(&claims, err));
    claims_free(&platform.claims);
    platform.claims = (struct claims){buf_move(&claims.extensions), claims.digest};
    platform.version = version;
    return OK;
}

static result choose_own_certificate(struct hostname *hostname, struct binding *binding, struct welcome *out,
                                     struct err *err) {
    TRY(hostname->cohort ? OK : cohort_new(&hostname->app->release->claims, &hostname->cohort, err));
    binding_join(binding, hostname->cohort);
    binding->is_unattested = true;
    out->credential = credential_hold(hostname->credential);
    return OK;
}

result attested_choose(struct slice server_name, struct binding *binding, struct welcome *out, struct err *err) {
    struct hostname *added = hostname_find(server_name);
    if (added && added->credential) {
        return choose_own_certificate(added, binding, out, err);
    }
    struct app *app = added ? added->app : app_with_name(names_app_of(server_name));
    if (!app || !app->release) {
        TRY(is_platform_described() ? OK : describe_platform(err));
        return identity_leaf(&platform.claims, clock_peek_ns() / NS_PER_S, &out->leaf, err);
    }
    const struct release *release = app->release;
    TRY(app->cohort ? OK : cohort_new(&release->claims, &app->cohort, err));
    binding_join(binding, app->cohort);
    out->asks_for_certificate = release->settings.callers.count;
    return identity_leaf_at(&release->claims, added ? server_name : SLICE(""), clock_peek_ns() / NS_PER_S, &out->leaf,
                            err);
}

result attested_check_call(const struct release *release, const struct binding *binding, struct err *err) {
    TRY(binding ? binding_check_claims(binding, &release->claims, err) : OK);
    // A caller is proved only against the list in the claims that its connection was shown.
    REQUIRE(!release->settings.callers.count || (binding && binding->caller.leaf), err, ERR_DENIED,
            "the app takes calls only from attested enclaves (--require-caller), which must connect to its own name "
            "and present a quote");
    return OK;
}
