#include "enclave/tenants/registry.h"

#include "enclave/store/record.h"
#include "enclave/tenants/keyring.h"

#include <string.h>

#define REGISTRY_SPACE 1
#define OPERATOR_SPACE 2
#define FIRST_TENANT_SPACE 16
#define TENANT_PREFIX "t"
#define CLAIM_PREFIX "n"

static struct {
    struct store *store;
    struct key key;
    struct share share;
    struct lock changing;
} registry;

// A kind and a name, or a kind and the hash of a name.
struct entry_key {
    uint8_t bytes[1 + NAME_MAX_BYTES];
};

static struct slice make_key(struct entry_key *key, const char *prefix, struct slice name) {
    key->bytes[0] = (uint8_t)prefix[0];
    memcpy(key->bytes + 1, name.data, name.len);
    return slice_new(key->bytes, 1 + name.len);
}

static result save(const struct tenant *tenant, const struct tenant_terms *terms, struct err *err) {
    DEFER(buf_free) struct buf record = buf_with_limit(STORE_VALUE_MAX_BYTES);
    record_put(&record, "id", SLICE_OF(tenant->id));
    record_put_u64(&record, "space", tenant->space);
    record_put_u64(&record, "has_state", tenant->has_state);
    record_put_u64(&record, "is_suspended", terms->is_suspended);
    record_put(&record, "private_hosts", buf_slice(&terms->private_hosts.patterns));
    limits_put(&terms->limits, LIMITS_OF_TENANT, &record);
    TRY(buf_finish(&record, "the tenant's record", err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_put(&batch, make_key(&(struct entry_key){0}, TENANT_PREFIX, name_slice(&tenant->name)),
                    buf_slice(&record));
    return store_commit(registry.store, &batch, err);
}

static result load(struct slice name_text, struct slice record, const struct digest *admin_id, struct err *err) {
    struct name name;
    struct digest id;
    TRY(name_parse(name_text, "a tenant", &name, err));
    REQUIRE(record_copy(record, "id", &id, sizeof id), err, ERR_HOST, "the tenant '%s' has no id", name.text);
    DEFER(tenant_dropp) struct tenant *tenant = NULL;
    TRY(tenant_new(&name, slice_is(name_text, OPERATOR_NAME) ? admin_id : &id, record_u64(record, "space"), &tenant,
                   err));
    REQUIRE(!tenant_with_id(&tenant->id), err, ERR_CONFLICT, "the tenant '%s' has the id of another", name.text);
    // Two stores in one space would overwrite each other.
    bool has_own_space =
        tenant_is_operator(tenant) ? tenant->space == OPERATOR_SPACE : tenant->space >= FIRST_TENANT_SPACE;
    REQUIRE(has_own_space && tenant_count() < TENANTS_MAX, err, ERR_HOST, "the tenant '%s' has a forged record",
            name.text);
    tenant->has_state = record_u64(record, "has_state");
    tenant->terms.is_suspended = record_u64(record, "is_suspended");
    struct slice hosts;
    record_find(record, "private_hosts", &hosts);
    TRY(host_list_add_all(&tenant->terms.private_hosts, hosts, err));
    TRY(limits_take(record, LIMITS_OF_TENANT, &tenant->terms.limits, err));
    tenant_apply_terms(tenant);
    tenant_list(tenant);
    return OK;
}

static result open_store(struct err *err) {
    struct store_options options = {REGISTRY_SPACE, &registry.key, &registry.share, ledger_system()};
    DEFER(buf_free) struct buf header = buf_with_limit(KEYRING_HEADER_MAX_BYTES);
    result read = store_read_header(REGISTRY_SPACE, &header, err);
    if (read.code == ERR_NOT_FOUND) {
        REQUIRE(store_read_header(OPERATOR_SPACE, &header, err).code == ERR_NOT_FOUND, err, ERR_HOST,
                "it is missing, though other state is there");
        crypto_random(&registry.key, sizeof registry.key);
        TRY(keyring_wrap_for_operator(&registry.key, &header, err));
        return store_create(&options, buf_slice(&header), &registry.store, err);
    }
    TRY(read);
    bool is_current = false;
    TRY(keyring_check_format(buf_slice(&header), err));
    TRY(keyring_unwrap_for_operator(buf_slice(&header), &registry.key, &is_current, err));
    TRY(store_open(&options, &registry.store, err));
    if (is_current) {
        return OK;
    }
    buf_clear(&header);
    TRY(keyring_wrap_for_operator(&registry.key, &header, err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    store_batch_set_header(&batch, buf_slice(&header));
    return store_commit(registry.store, &batch, err);
}

static result add(const struct name *name, const struct digest *id, uint64_t space, struct err *err) {
    DEFER(tenant_dropp) struct tenant *tenant = NULL;
    TRY(tenant_new(name, id, space, &tenant, err));
    TRY(save(tenant, &tenant->terms, err));
    tenant_list(tenant);
    return OK;
}

result registry_open(struct slice admin_token, struct err *err) {
    struct digest admin_id;
    TRY(crypto_hash(admin_token, &admin_id, err));
    share_init(&registry.share, share_root());
    TRY(open_store(err));
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = registry.store};
    TRY(store_seek(&cursor, SLICE(TENANT_PREFIX), SLICE(""), err));
    while (cursor.has_entry) {
        struct slice name = cursor.entry.key;
        slice_skip_prefix(&name, TENANT_PREFIX);
        TRY(load(name, cursor.entry.value, &admin_id, err));
        TRY(store_next(&cursor, SLICE(TENANT_PREFIX), err));
    }
    return tenant_with_name(SLICE(OPERATOR_NAME)) ? OK
                                                  : add(&(struct name){OPERATOR_NAME}, &admin_id, OPERATOR_SPACE, err);
}

result registry_operator_key(struct key *out, struct err *err) {
    return key_derive(&registry.key, "the operator's state", SLICE(""), out, err);
}

result registry_add(const struct name *name, const struct digest *id, struct tenant **out, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&registry.changing, &turn, err));
    *out = tenant_with_name(name_slice(name));
    const struct tenant *with_id = tenant_with_id(id);
    REQUIRE(!*out || *out == with_id, err, ERR_CONFLICT, "the name '%s' belongs to a tenant with another id",
            name->text);
    if (*out) {
        return OK;
    }
    REQUIRE(!with_id, err, ERR_CONFLICT, "this id already belongs to the tenant '%s'", with_id->name.text);
    REQUIRE(tenant_count() < TENANTS_MAX, err, ERR_LIMIT, "there are %d tenants, which is the limit", TENANTS_MAX);
    uint64_t space = 0;
    crypto_random(&space, sizeof space);
    TRY(add(name, id, max_u64(space >> 1, FIRST_TENANT_SPACE), err));
    return tenant_find(name_slice(name), out, err);
}

static result lock_record(const struct tenant *tenant, struct lock_turn *turn, struct err *err) {
    TRY(lock_acquire(&registry.changing, turn, err));
    REQUIRE(!tenant->is_removed, err, ERR_NOT_FOUND, "the tenant '%s' has been removed", tenant->name.text);
    return OK;
}

result registry_change(struct tenant *tenant, result (*change)(void *, struct tenant_terms *, struct err *),
                       void *context, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(tenant_terms_free) struct tenant_terms terms = {0};
    TRY(lock_record(tenant, &turn, err));
    TRY(tenant_terms_copy(&tenant->terms, &terms, err));
    TRY(change(context, &terms, err));
    TRY(save(tenant, &terms, err));
    tenant_swap_terms(tenant, &terms);
    return OK;
}

result registry_note_state(struct tenant *tenant, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_record(tenant, &turn, err));
    tenant->has_state = true;
    result saved = save(tenant, &tenant->terms, err);
    tenant->has_state = !failed(saved);
    return saved;
}

static bool is_claimed_by(const struct store_cursor *cursor, const struct tenant *tenant) {
    return cursor->has_entry && slice_equal(cursor->entry.value, SLICE_OF(tenant->space));
}

static result release_all_names(const struct tenant *tenant, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = registry.store};
    TRY(store_seek(&cursor, SLICE(CLAIM_PREFIX), SLICE(""), err));
    while (cursor.has_entry) {
        DEFER(store_batch_free) struct store_batch batch = {0};
        while (cursor.has_entry && batch.count < STORE_BATCH_CHANGES_MAX) {
            if (is_claimed_by(&cursor, tenant)) {
                store_batch_delete(&batch, cursor.entry.key);
            }
            TRY(store_next(&cursor, SLICE(CLAIM_PREFIX), err));
        }
        TRY(batch.count ? store_commit(registry.store, &batch, err) : OK);
    }
    return OK;
}

result registry_remove(struct tenant *tenant, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(lock_record(tenant, &turn, err));
    store_batch_delete(&batch, make_key(&(struct entry_key){0}, TENANT_PREFIX, name_slice(&tenant->name)));
    store_batch_drop_space(&batch, tenant->space);
    TRY(store_commit(registry.store, &batch, err));
    tenant_unlist(tenant);
    ignore(release_all_names(tenant, err));  // a claim of no tenant counts for nothing
    return OK;
}

static result claim_key(struct slice name, struct entry_key *room, struct slice *key, struct err *err) {
    struct digest hash;
    TRY(crypto_hash(name, &hash, err));
    *key = make_key(room, CLAIM_PREFIX, SLICE_OF(hash));
    return OK;
}

static result set_claim(struct slice name, const struct tenant *tenant, bool is_claimed, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = registry.store};
    DEFER(store_batch_free) struct store_batch batch = {0};
    struct entry_key room;
    struct slice key;
    TRY(lock_record(tenant, &turn, err));
    TRY(claim_key(name, &room, &key, err));
    TRY(store_find(&cursor, key, err));
    if (is_claimed == is_claimed_by(&cursor, tenant)) {
        return OK;
    }
    if (is_claimed) {
        store_batch_put(&batch, key, SLICE_OF(tenant->space));
    } else {
        store_batch_delete(&batch, key);
    }
    return store_commit(registry.store, &batch, err);
}

result registry_claim_name(const struct name *name, const struct tenant *tenant, struct err *err) {
    return set_claim(name_slice(name), tenant, true, err);
}

result registry_release_name(const struct name *name, const struct tenant *tenant, struct err *err) {
    return set_claim(name_slice(name), tenant, false, err);
}

result registry_claim_host(struct slice host, const struct tenant *tenant, bool is_claimed, struct err *err) {
    return set_claim(host, tenant, is_claimed, err);
}

result registry_find_closed_owner(struct slice name, struct tenant **out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = registry.store};
    struct entry_key room;
    struct slice key;
    TRY(claim_key(name, &room, &key, err));
    TRY(store_find(&cursor, key, err));
    *out = cursor.has_entry ? tenant_after(SLICE("")) : NULL;
    while (*out && !((*out)->closure && is_claimed_by(&cursor, *out))) {
        *out = tenant_after(name_slice(&(*out)->name));
        task_spend(100);
    }
    return OK;
}
