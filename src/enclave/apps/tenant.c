#include "enclave/apps/tenant.h"

#include <stdlib.h>

// An app may hold at most this many times what it leaves to its tenant's other apps.
#define APP_SHARE_RATIO 8

static struct tree tenants_by_name;
static struct tree tenants_by_id;
static struct tenant *operator_tenant;

static struct tenant *with_name(struct slice name) {
    return TREE_ENTRY_OF(tree_find_name(&tenants_by_name, name), struct tenant, by_name);
}

static struct tenant *with_id(const struct digest *id) {
    return TREE_ENTRY_OF(tree_find_name(&tenants_by_id, SLICE_OF(*id)), struct tenant, by_id);
}

result tenants_init(struct slice admin_token, struct err *err) {
    REQUIRE(admin_token.len, err, ERR_MALFORMED, "the admin token is empty");
    struct digest id;
    TRY(crypto_hash(admin_token, &id, err));
    return tenant_add(&(struct name){"operator"}, &id, &operator_tenant, err);
}

void tenant_apply_limits(struct tenant *tenant) {
    tenant->share.weight = (unsigned)limit_of_tenant(&tenant->limits, LIMIT_WEIGHT);
    tenant->account.limit = limit_of_tenant(&tenant->limits, LIMIT_TENANT_MEMORY);
    // Otherwise waiting requests could leave no room to run any of them.
    tenant->inbox.limit = account_ceiling(&tenant->account) / 2;
}

result tenant_add(const struct name *name, const struct digest *id, struct tenant **out, struct err *err) {
    *out = with_name(name_slice(name));
    REQUIRE(!*out || *out == with_id(id), err, ERR_CONFLICT, "the name '%s' belongs to a tenant with another id",
            name->text);
    if (*out) {
        return OK;
    }
    REQUIRE(!with_id(id), err, ERR_CONFLICT, "this id already belongs to the tenant '%s'", with_id(id)->name.text);
    REQUIRE(tenants_by_name.count < TENANTS_MAX, err, ERR_LIMIT, "there are %d tenants, which is the limit",
            TENANTS_MAX);
    struct tenant *tenant = malloc(sizeof *tenant);
    REQUIRE_MEMORY(tenant, err);
    *tenant = (struct tenant){.name = *name, .id = *id};
    share_init(&tenant->share, share_root());
    account_init(&tenant->account, ledger_tenants(), "the tenant's memory limit", 0);
    account_init(&tenant->inbox, &tenant->account, "the tenant's memory for waiting requests", 0);
    tenant->account.share_ratio = tenant->inbox.share_ratio = APP_SHARE_RATIO;
    tenant_apply_limits(tenant);
    tenant->by_name.name = name_slice(&tenant->name);
    tenant->by_id.name = SLICE_OF(tenant->id);
    tree_insert(&tenants_by_name, &tenant->by_name);
    tree_insert(&tenants_by_id, &tenant->by_id);
    *out = tenant;
    return OK;
}

result tenant_find(struct slice name, struct tenant **out, struct err *err) {
    *out = with_name(name);
    REQUIRE(*out, err, ERR_NOT_FOUND, "there is no tenant '%s'", PRINTABLE(name));
    return OK;
}

// Ids are public, so the time that the search takes gives nothing away.
result tenant_authenticate(struct slice token, struct tenant **out, struct err *err) {
    struct digest id;
    TRY(crypto_hash(token, &id, err));
    *out = with_id(&id);
    REQUIRE(*out, err, ERR_UNAUTHENTICATED, "the token belongs to no tenant of this server");
    return OK;
}

bool tenant_is_operator(const struct tenant *tenant) {
    return tenant == operator_tenant;
}

struct tenant *tenant_after(struct slice name) {
    return TREE_ENTRY_OF(tree_after_name(&tenants_by_name, name), struct tenant, by_name);
}
