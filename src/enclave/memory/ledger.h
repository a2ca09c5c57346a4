// The ledger: who holds how much of the budget. Accounts form a tree (budget, tenants, tenant, app, call), and a charge
// to one is a charge to all above it. Nothing here allocates or waits.
#pragma once

#include "base/err.h"

struct account {
    struct account *parent;
    const char *name;  // for errors, such as "the app's memory limit"
    size_t limit;
    size_t used;
    size_t peak;
    // The parent is charged at least this much, so that use up to it cannot be refused. See account_prepay.
    size_t prepaid;
    // Nobody takes the last of a shared account: a child may grow only while it leaves free an eighth of what it holds.
    bool is_shared;
};

void account_init(struct account *account, struct account *parent, const char *name, size_t limit);

// All or nothing. ERR_MEMORY names the account that refused, with the numbers.
RESULT account_charge(struct account *account, size_t bytes, struct err *err);
// For memory that cannot be refused. It may take accounts past their limits.
void account_force(struct account *account, size_t bytes);
void account_refund(struct account *account, size_t bytes);
// Sets `prepaid`, charging or refunding the parent. Lowering it cannot fail; set it to 0 before dropping the account.
RESULT account_prepay(struct account *account, size_t bytes, struct err *err);
void account_release_prepaid(struct account *account);

// The whole arena, and its two parts: the runtime's own memory, and the pool that tenants share.
struct account *ledger_budget(void);
struct account *ledger_system(void);
struct account *ledger_tenants(void);
