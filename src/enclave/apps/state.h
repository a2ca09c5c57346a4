// A tenant's sealed state as a whole: making it, opening it with all its apps, and removing it. These wait.
#pragma once

#include "enclave/tenants/tenant.h"

// At start. A tenant whose state does not open is left locked or damaged, and the others run.
RESULT state_open_all(struct slice admin_token, struct err *err);

// Before a tenant's request: makes its state if it has none, and fails as tenant_check_active does.
RESULT state_require(struct tenant *tenant, struct slice token, struct err *err);

// What a tenant needs in order to decide on recovering, and to do it. Free it with recovery_offer_free.
struct recovery_offer {
    struct buf header;
    struct slice share;
    struct buf last_posture;  // empty if it cannot be read
};
void recovery_offer_free(struct recovery_offer *offer);
RESULT state_offer_recovery(const struct tenant *tenant, struct slice token, struct recovery_offer *out,
                            struct err *err);
// Opens the state, and seals its key to what runs now. `shared` is from the offer's share and the recovery key.
RESULT state_recover(struct tenant *tenant, struct slice token, const struct key *shared, struct err *err);

// Destroys the tenant's key and data. Calls in flight run on, but can write no more. The caller holds the tenant.
RESULT state_remove(struct tenant *tenant, struct err *err);
