#include "enclave/apps/hostnames.h"

#include "enclave/apps/stored.h"
#include "enclave/attest/binding.h"
#include "enclave/attest/names.h"
#include "enclave/tenants/registry.h"

#include <stdlib.h>
#include <string.h>

static struct tree hostnames;

struct spelling {
    uint8_t bytes[URL_HOST_MAX_BYTES];
};

// Lower case, with no port and no final dot. Empty if it is too long.
static struct slice spell(struct slice host, struct spelling *room) {
    host = slice_take_field(&host, ':');
    slice_skip_suffix(&host, ".");
    size_t len = host.len <= sizeof room->bytes ? host.len : 0;
    for (size_t i = 0; i < len; i++) {
        room->bytes[i] = host.data[i] >= 'A' && host.data[i] <= 'Z' ? host.data[i] - 'A' + 'a' : host.data[i];
    }
    return slice_new(room->bytes, len);
}

static struct hostname *listed(struct slice name) {
    return TREE_ENTRY_OF(tree_find_name(&hostnames, name), struct hostname, by_name);
}

// Attesting clients connect to the server's names and to an app's bare name, so no owner decides what those show.
static result check_unreserved(struct slice app, struct slice name, struct err *err) {
    struct slice implied = names_app_of(name);
    REQUIRE(!names_is_own(name), err, ERR_CONFLICT, "'%s' is one of the server's own names", PRINTABLE(name));
    REQUIRE(!implied.len || slice_equal(implied, app), err, ERR_CONFLICT, "'%s' is kept for the app named '%s'",
            PRINTABLE(name), PRINTABLE(implied));
    return OK;
}

struct hostname *hostname_find(struct slice name) {
    struct hostname *hostname = listed(name);
    struct err reserved;
    // The server may have been given more names since this one was stored.
    bool is_served = hostname && hostname->is_stored && !slice_equal(name, name_slice(&hostname->app->name)) &&
                     !failed(check_unreserved(name_slice(&hostname->app->name), name, &reserved));
    return is_served ? hostname : NULL;
}

struct app *app_at_host(struct slice host) {
    struct spelling room;
    struct slice name = spell(host, &room);
    const struct hostname *added = hostname_find(name);
    struct app *app = added ? added->app : app_with_name(names_app_of(name));
    return app && app->release ? app : NULL;
}

struct slice hostnames_first(const struct app *app) {
    const struct hostname *first = LIST_HEAD_OF(&app->hostnames, struct hostname, in_app);
    return first && first->is_stored ? slice_from_text(first->text) : name_slice(&app->name);
}

static result parse(struct slice host, struct authority *out, struct err *err) {
    REQUIRE(!slice_contains(host, '*'), err, ERR_MALFORMED,
            "a host name cannot be a wildcard; add each name, with the same certificate if that covers them");
    TRY(authority_parse(host, out, err));
    REQUIRE(!out->is_address && !out->port, err, ERR_MALFORMED, "give a DNS name, with no port: '%s' is not one",
            PRINTABLE(host));
    return OK;
}

static result check_free(const struct name *app, struct slice name, struct err *err) {
    struct tenant *closed_owner = NULL;
    TRY(check_unreserved(name_slice(app), name, err));
    TRY(registry_find_closed_owner(name, &closed_owner, err));
    const struct hostname *holder = listed(name);
    REQUIRE(holder ? slice_equal(name_slice(&holder->app->name), name_slice(app)) : !closed_owner, err, ERR_CONFLICT,
            "the host name '%s' belongs to another app", PRINTABLE(name));
    return OK;
}

result hostnames_check(const struct name *app, struct slice host, struct err *err) {
    struct authority parsed;
    TRY(parse(host, &parsed, err));
    return check_free(app, slice_from_text(parsed.host), err);
}

static struct hostname *find_in(const struct app *app, const char *name) {
    LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
        if (strcmp(hostname->text, name) == 0) {
            return hostname;
        }
    }
    return NULL;
}

static result add(struct app *app, const struct authority *name, struct hostname **out, struct err *err) {
    REQUIRE(app->hostnames.count < HOSTNAMES_MAX, err, ERR_LIMIT, "the app has %d host names, which is the limit",
            HOSTNAMES_MAX);
    struct hostname *hostname = *out = malloc(sizeof *hostname);
    REQUIRE_MEMORY(hostname, err);
    *hostname = (struct hostname){.app = app, .record = {&app->tenant->account, sizeof *hostname}};
    account_force(hostname->record.account, hostname->record.bytes);
    memcpy(hostname->text, name->host, sizeof hostname->text);
    hostname->by_name.name = slice_from_text(hostname->text);
    list_push(&app->hostnames, &hostname->in_app);
    return OK;
}

static void end_connections(struct hostname *hostname) {
    if (hostname->cohort) {
        cohort_end(TAKE(hostname->cohort));
    }
}

static void hostname_free(struct hostname *hostname) {
    end_connections(hostname);
    tree_remove(&hostnames, &hostname->by_name);
    list_remove(&hostname->in_app);
    credential_dropp(&hostname->credential);
    charge_end(&hostname->record);
    free(hostname);
}

static struct slice stored_key(const struct hostname *hostname, struct store_key *room) {
    return app_data_key(&hostname->app->data, APP_DATA_HOSTNAME, slice_from_text(hostname->text), room);
}

static result store(const struct hostname *hostname, const struct credential *credential, struct err *err) {
    DEFER(buf_free) struct buf bundle = buf_with_limit(STORE_VALUE_MAX_BYTES);
    if (credential) {
        credential_put(credential, &bundle);
    }
    TRY(buf_finish(&bundle, "the chain with its key", err));
    TRY(registry_claim_host(slice_from_text(hostname->text), hostname->app->tenant, true, err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, stored_key(hostname, &(struct store_key){0}), buf_slice(&bundle));
    return app_data_commit(&hostname->app->data, &batch, err);
}

static void release_claim(const struct hostname *hostname) {
    struct err later;
    // A claim counts only while its tenant is locked.
    ignore(registry_claim_host(slice_from_text(hostname->text), hostname->app->tenant, false, &later));
}

result hostnames_set(struct app *app, struct slice host, struct credential *credential, bool *has_replaced,
                     struct err *err) {
    struct authority name;
    TRY(parse(host, &name, err));
    if (strcmp(name.host, app->name.text) == 0) {
        REQUIRE(!credential, err, ERR_CONFLICT, "an app's bare name always has its attested certificate");
        *has_replaced = true;
        return OK;
    }
    TRY(check_free(&app->name, slice_from_text(name.host), err));
    TRY(credential ? credential_check_new(credential, name.host, err) : OK);
    struct hostname *hostname = find_in(app, name.host);
    *has_replaced = hostname;
    TRY(hostname ? OK : add(app, &name, &hostname, err));
    // Before the wait for the disk, during which another tenant could ask for it.
    if (!tree_holds(&hostname->by_name)) {
        tree_insert(&hostnames, &hostname->by_name);
    }
    result stored = store(hostname, credential, err);
    if (failed(stored) && !*has_replaced) {
        release_claim(hostname);
        hostname_free(hostname);
    }
    TRY(stored);
    // Renewing a certificate drops no request: those who were shown the old one stay.
    if (!credential) {
        end_connections(hostname);
    }
    credential_dropp(&hostname->credential);
    hostname->credential = credential ? credential_hold(credential) : NULL;
    hostname->is_stored = true;
    return OK;
}

result hostnames_remove(struct app *app, struct slice host, struct err *err) {
    struct authority name;
    TRY(parse(host, &name, err));
    struct hostname *hostname = find_in(app, name.host);
    REQUIRE(hostname, err, ERR_NOT_FOUND, "the app has not been given the host name '%s'", name.host);
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_delete(&batch, stored_key(hostname, &(struct store_key){0}));
    TRY(app_data_commit(&app->data, &batch, err));
    release_claim(hostname);
    hostname_free(hostname);
    return OK;
}

void hostnames_release(const struct app *app) {
    LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
        release_claim(hostname);
    }
}

static result load(struct app *app, const struct store_entry *entry, struct err *err) {
    struct authority name;
    struct hostname *hostname = NULL;
    TRY(parse(app_data_name(entry->key), &name, err));
    TRY(add(app, &name, &hostname, err));
    TRY(entry->value.len ? credential_parse(entry->value, &app->tenant->account, &hostname->credential, err) : OK);
    hostname->is_stored = true;
    // Two apps have one name only if the host has rolled something back. The first keeps it.
    if (!listed(hostname->by_name.name)) {
        tree_insert(&hostnames, &hostname->by_name);
    }
    return OK;
}

result hostnames_load(struct app *app, struct err *err) {
    return stored_load_each(app, APP_DATA_HOSTNAME, load, "a host name", err);
}

void hostnames_unlist(struct app *app) {
    LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
        end_connections(hostname);
        tree_remove(&hostnames, &hostname->by_name);
    }
}

void hostnames_free(struct app *app) {
    LIST_EACH (hostname, &app->hostnames, struct hostname, in_app) {
        hostname_free(hostname);
    }
}
