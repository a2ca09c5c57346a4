// The ledger: who holds how much of the budget. Accounts form a tree (the tenants' pool, a tenant, an app, a call), and
// a charge to one is a charge to all above it. Nothing here allocates or waits.
//
// The arena charges every page to an account. Small heap blocks share pages that the runtime pays for, so whoever makes
// many of them for a tenant (a TLS connection, a Wasmtime store) charges the tenant a fixed estimate with
// account_charge.
#pragma once

#include "base/err.h"

#define ACCOUNT_SHARE_RATIO 8

struct account {
    struct account *parent;
    const char *name;  // for errors, such as "the app's memory limit"
    size_t limit;
    size_t used;
    size_t peak;
    // The parent is charged at least this much, so that use up to it cannot be refused. See account_prepay.
    size_t prepaid;
    // What it may use together with its siblings. See account_share.
    size_t shared;
    // If set, a child may hold at most ACCOUNT_SHARE_RATIO times what it leaves free. So nobody takes the last of
    // it, however many children there are, and those who hold least can always get most.
    bool is_rationed;
    // A child may go beyond `fair_bytes` only while `kept_bytes` stay free for the others.
    size_t fair_bytes;
    size_t kept_bytes;
};

void account_init(struct account *account, struct account *parent, const char *name, size_t limit);

// How much more could be charged now, and how much if nobody else held anything.
size_t account_headroom(const struct account *account);
size_t account_ceiling(const struct account *account);

// Whether a charge would succeed. ERR_MEMORY names the account that refuses, with the numbers.
RESULT account_check(const struct account *account, size_t bytes, struct err *err);
// All or nothing.
RESULT account_charge(struct account *account, size_t bytes, struct err *err);
// For memory that cannot be refused. It may take accounts past their limits.
void account_force(struct account *account, size_t bytes);
void account_refund(struct account *account, size_t bytes);
// Sets `prepaid`, charging or refunding the parent. Lowering it cannot fail; release it before dropping the account.
RESULT account_prepay(struct account *account, size_t bytes, struct err *err);
// The same whatever the limits, for a reservation that another account has just given up.
void account_force_prepaid(struct account *account, size_t bytes);
void account_release_prepaid(struct account *account);

// For memory that siblings use together. It counts in full against the limit of each, and the parent is
// charged once, from the first of them until the last. False, with nothing changed, if there is no room.
MUST_USE bool account_share(struct account *account, size_t bytes, bool is_first);
// Whether the account keeps to its parent's rationing with that memory counted. Ask before starting something new.
// Charges leave it out, so that what has started has room to finish.
bool account_is_within_share(const struct account *account);
void account_unshare(struct account *account, size_t bytes, bool is_last);

// A charge that ends with its scope: DEFER(charge_end) struct charge charge = {0}.
struct charge {
    struct account *account;
    size_t bytes;
};
// `charge` must be empty.
RESULT charge_begin(struct charge *charge, struct account *account, size_t bytes, struct err *err);
void charge_end(struct charge *charge);

// The two roots: the runtime's own memory and caches, and the pool that tenants share. The pool is smaller than the
// arena, so that tenants cannot leave the runtime without memory.
struct account *ledger_system(void);
struct account *ledger_tenants(void);
