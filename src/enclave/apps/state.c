#include "enclave/apps/state.h"

#include "enclave/apps/catalog.h"
#include "enclave/tenants/keyring.h"
#include "enclave/tenants/registry.h"

#include <stdlib.h>

struct owner {
    uint64_t space;
    struct digest id;
    struct name name;
};

static struct owner owner_of(const struct tenant *tenant) {
    return (struct owner){tenant->space, tenant->id, tenant->name};
}

static struct store_options options_for(struct tenant *tenant, const struct key *key) {
    return (struct store_options){tenant->space, key, &tenant->share, &tenant->account};
}

static result read_header(const struct tenant *tenant, struct buf *header, struct err *err) {
    *header = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    result read = store_read_header(tenant->space, header, err);
    REQUIRE(read.code != ERR_NOT_FOUND || !tenant->has_state, err, ERR_HOST, "%s", err->message);
    TRY(read);
    return keyring_check_format(buf_slice(header), err);
}

static void close_store(struct tenant *tenant) {
    catalog_unload(tenant);
    if (tenant->store) {
        store_stop(tenant->store);
        store_free(TAKE(tenant->store));
    }
}

// `header`, unless it is empty, replaces the stored one.
static result load(struct tenant *tenant, const struct key *key, struct slice header, struct err *err) {
    struct store_options options = options_for(tenant, key);
    TRY(store_open(&options, &tenant->store, err));
    tenant_apply_terms(tenant);
    TRY(catalog_load(tenant, err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_set_header(&batch, header);
    return header.len ? store_commit(tenant->store, &batch, err) : OK;
}

// While `closure` is set, no call gets to the apps, so a failure half way can take them back.
static result open_with(struct tenant *tenant, const struct key *key, struct slice header, struct err *err) {
    result loaded = load(tenant, key, header, err);
    if (failed(loaded)) {
        close_store(tenant);
    } else {
        free(TAKE(tenant->closure));
    }
    return loaded;
}

static result unseal(struct tenant *tenant, struct err *err) {
    DEFER(buf_free) struct buf header = {0};
    DEFER(key_wipe) struct key key = {0};
    struct owner owner = owner_of(tenant);
    TRY(read_header(tenant, &header, err));
    TRY(tenant_is_operator(tenant) ? registry_operator_key(&key, err)
                                   : keyring_unwrap(buf_slice(&header), SLICE_OF(owner), &key, err));
    return open_with(tenant, &key, SLICE(""), err);
}

static result open_or_close(struct tenant *tenant, struct err *err) {
    struct err cause;
    result opened = unseal(tenant, &cause);
    if (failed(opened) && opened.code != ERR_NOT_FOUND) {
        tenant->closure = malloc(sizeof cause);
        REQUIRE_MEMORY(tenant->closure, err);
        *tenant->closure = cause;
    }
    return OK;
}

result state_open_all(struct slice admin_token, struct err *err) {
    TRY_CTX(registry_open(admin_token, err), err, "cannot open the list of tenants in the data folder");
    for (struct tenant *tenant = tenant_after(SLICE("")); tenant; tenant = tenant_after(name_slice(&tenant->name))) {
        TRY(open_or_close(tenant, err));
    }
    return OK;
}

static result create(struct tenant *tenant, struct slice token, struct err *err) {
    DEFER(buf_free) struct buf header = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    DEFER(key_wipe) struct key key = {0};
    if (tenant_is_operator(tenant)) {
        TRY(registry_operator_key(&key, err));
        keyring_put_format(&header);
        TRY(buf_finish(&header, "the store's header", err));
    } else {
        struct owner owner = owner_of(tenant);
        crypto_random(&key, sizeof key);
        TRY(keyring_wrap(&key, SLICE_OF(owner), token, &header, err));
    }
    struct store_options options = options_for(tenant, &key);
    TRY(store_create(&options, buf_slice(&header), &tenant->store, err));
    tenant_apply_terms(tenant);
    return OK;
}

result state_require(struct tenant *tenant, struct slice token, struct err *err) {
    TRY(tenant_check_active(tenant, err));
    if (tenant->has_state) {
        return OK;
    }
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    TRY(tenant_check_active(tenant, err));
    TRY(tenant->store ? OK : create(tenant, token, err));
    TRY(tenant->has_state ? OK : registry_note_state(tenant, err));
    task_uncommit();
    return OK;
}

void recovery_offer_free(struct recovery_offer *offer) {
    buf_free(&offer->header);
    buf_free(&offer->last_posture);
}

result state_offer_recovery(const struct tenant *tenant, struct slice token, struct recovery_offer *out,
                            struct err *err) {
    struct owner owner = owner_of(tenant);
    TRY(read_header(tenant, &out->header, err));
    out->share = keyring_recovery_share(buf_slice(&out->header));
    out->last_posture = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    if (failed(keyring_last_posture(buf_slice(&out->header), SLICE_OF(owner), token, &out->last_posture, err))) {
        buf_clear(&out->last_posture);
    }
    return OK;
}

result state_recover(struct tenant *tenant, struct slice token, const struct key *shared, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    if (!tenant->closure || tenant->is_removed || tenant->terms.is_suspended) {
        return tenant_check_active(tenant, err);
    }
    if (tenant_is_operator(tenant)) {
        return unseal(tenant, err);
    }
    DEFER(buf_free) struct buf header = {0};
    DEFER(key_wipe) struct key key = {0};
    struct owner owner = owner_of(tenant);
    TRY(read_header(tenant, &header, err));
    TRY(keyring_recover(buf_slice(&header), SLICE_OF(owner), token, shared, &key, err));
    buf_clear(&header);
    TRY(keyring_wrap(&key, SLICE_OF(owner), token, &header, err));
    return open_with(tenant, &key, buf_slice(&header), err);
}

result state_remove(struct tenant *tenant, struct err *err) {
    REQUIRE(!tenant_is_operator(tenant), err, ERR_DENIED, "the operator's own tenant cannot be removed");
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->changing, &turn, err));
    if (tenant->store) {
        store_stop(tenant->store);
    }
    result removed = registry_remove(tenant, err);
    if (!failed(removed)) {
        catalog_unload(tenant);
    }
    if (tenant->store && !tenant->is_removed) {
        store_resume(tenant->store);
    } else if (tenant->store) {
        store_empty_cache(tenant->store);
    }
    return removed;
}
