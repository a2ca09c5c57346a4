// The stored list of tenants, and of which names their apps have taken. It is the operator's, who can read it and could
// forge it: nothing in it opens a tenant's state. All of these wait for the disk.
#pragma once

#include "enclave/tenants/tenant.h"

// Lists every stored tenant, with its state not yet opened. On a new data folder it makes the list.
RESULT registry_open(struct slice admin_token, struct err *err);
// The key of the operator's own state.
RESULT registry_operator_key(struct key *out, struct err *err);

// Adding the same tenant again changes nothing. ERR_CONFLICT if the name or the id belongs to another.
RESULT registry_add(const struct name *name, const struct digest *id, struct tenant **out, struct err *err);
// Has `change` edit a copy of the tenant's terms, stores that, and then applies it.
RESULT registry_change(struct tenant *tenant, result (*change)(void *, struct tenant_terms *, struct err *),
                       void *context, struct err *err);
// From then on, a tenant whose state is missing is damaged, and not new.
RESULT registry_note_state(struct tenant *tenant, struct err *err);
// Erases the tenant's record, its store and with that its key. The caller holds the tenant and its lock.
RESULT registry_remove(struct tenant *tenant, struct err *err);

// While a tenant is locked its apps are unknown, so the hashes of their names are kept here.
RESULT registry_claim_name(const struct name *name, const struct tenant *tenant, struct err *err);
RESULT registry_release_name(const struct name *name, const struct tenant *tenant, struct err *err);
// Claims or releases a host name. It has a dot, so it is no app's name.
RESULT registry_claim_host(struct slice host, const struct tenant *tenant, bool is_claimed, struct err *err);
// The tenant that has claimed this name, if its state is not open, and otherwise NULL.
RESULT registry_find_closed_owner(struct slice name, struct tenant **out, struct err *err);
