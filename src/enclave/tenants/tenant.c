#include "enclave/tenants/tenant.h"

#include "enclave/memory/arena.h"

#include <stdlib.h>

// An app may hold at most this many times what it leaves to its tenant's other apps.

static struct tree tenants_by_name;
static struct tree tenants_by_id;

void tenant_terms_free(struct tenant_terms *terms) {
    host_list_free(&terms->private_hosts);
}

result tenant_terms_copy(const struct tenant_terms *terms, struct tenant_terms *out, struct err *err) {
    *out = (struct tenant_terms){.limits = terms->limits, .is_suspended = terms->is_suspended};
    return host_list_add_all(&out->private_hosts, buf_slice(&terms->private_hosts.patterns), err);
}

void tenant_apply_terms(struct tenant *tenant) {
    const struct limits *limits = &tenant->terms.limits;
    tenant->share.weight = (unsigned)limit_of_tenant(limits, LIMIT_WEIGHT);
    tenant->account.limit = limit_of_tenant(limits, LIMIT_TENANT_MEMORY);
    // Otherwise waiting requests could leave no room to run any of them.
    tenant->inbox.limit = account_ceiling(&tenant->account) / 2;
    if (tenant->store) {
        store_set_limit(tenant->store, limit_of_tenant(limits, LIMIT_DISK));
    }
}

void tenant_swap_terms(struct tenant *tenant, struct tenant_terms *terms) {
    struct tenant_terms old = tenant->terms;
    tenant->terms = *terms;
    *terms = old;
    tenant_apply_terms(tenant);
}

result tenant_new(const struct name *name, const struct digest *id, uint64_t space, struct tenant **out,
                  struct err *err) {
    struct tenant *tenant = *out = malloc(sizeof *tenant);
    REQUIRE_MEMORY(tenant, err);
    *tenant = (struct tenant){.name = *name, .id = *id, .space = space, .references = 1};
    share_init(&tenant->share, share_root());
    account_init(&tenant->account, ledger_tenants(), "the tenant's memory limit", 0);
    account_init(&tenant->inbox, &tenant->account, "the tenant's memory for waiting requests", 0);
    tenant->account.is_rationed = tenant->inbox.is_rationed = true;
    tenant_apply_terms(tenant);
    tenant->by_name.name = name_slice(&tenant->name);
    tenant->by_id.name = SLICE_OF(tenant->id);
    return OK;
}

void tenant_list(struct tenant *tenant) {
    tree_insert(&tenants_by_name, &tenant->by_name);
    tree_insert(&tenants_by_id, &tenant_hold(tenant)->by_id);
}

void tenant_unlist(struct tenant *tenant) {
    tenant->is_removed = true;
    tree_remove(&tenants_by_name, &tenant->by_name);
    tree_remove(&tenants_by_id, &tenant->by_id);
    tenant_drop(tenant);
}

size_t tenant_count(void) {
    return tenants_by_name.count;
}

struct tenant *tenant_hold(struct tenant *tenant) {
    tenant->references++;
    return tenant;
}

void tenant_drop(struct tenant *tenant) {
    if (--tenant->references) {
        return;
    }
    if (tenant->store) {
        store_free(tenant->store);
    }
    arena_disown(&tenant->account);
    share_end(&tenant->share);
    tenant_terms_free(&tenant->terms);
    free(tenant->closure);
    free(tenant);
}

struct tenant *tenant_with_name(struct slice name) {
    return TREE_ENTRY_OF(tree_find_name(&tenants_by_name, name), struct tenant, by_name);
}

struct tenant *tenant_with_id(const struct digest *id) {
    return TREE_ENTRY_OF(tree_find_name(&tenants_by_id, SLICE_OF(*id)), struct tenant, by_id);
}

struct tenant *tenant_after(struct slice name) {
    return TREE_ENTRY_OF(tree_after_name(&tenants_by_name, name), struct tenant, by_name);
}

result tenant_find(struct slice name, struct tenant **out, struct err *err) {
    *out = tenant_with_name(name);
    REQUIRE(*out, err, ERR_NOT_FOUND, "there is no tenant '%s'", PRINTABLE(name));
    return OK;
}

// Ids are public, so the time that the search takes gives nothing away.
result tenant_authenticate(struct slice token, struct tenant **out, struct err *err) {
    struct digest id;
    TRY(crypto_hash(token, &id, err));
    *out = tenant_with_id(&id);
    REQUIRE(*out, err, ERR_UNAUTHENTICATED, "the token belongs to no tenant of this server");
    return OK;
}

bool tenant_is_operator(const struct tenant *tenant) {
    return slice_is(name_slice(&tenant->name), OPERATOR_NAME);
}

result tenant_check_active(const struct tenant *tenant, struct err *err) {
    const char *name = tenant->name.text;
    const struct err *closure = tenant->closure;
    REQUIRE(!tenant->is_removed, err, ERR_NOT_FOUND, "the tenant '%s' has been removed", name);
    REQUIRE(!tenant->terms.is_suspended, err, ERR_DENIED, "the operator has suspended the tenant '%s'", name);
    REQUIRE(!closure || closure->code != ERR_LOCKED, err, ERR_LOCKED,
            "the tenant '%s' is locked: %s. It opens when its owner has checked them and run `cloister recover`", name,
            closure->message);
    REQUIRE(!closure, err, ERR_HOST, "the state of the tenant '%s' cannot be opened: %s", name, closure->message);
    return OK;
}

const char *tenant_state_name(const struct tenant *tenant) {
    if (tenant->closure) {
        return tenant->closure->code == ERR_LOCKED ? "locked" : "damaged";
    }
    return tenant->store ? "open" : "new";
}
