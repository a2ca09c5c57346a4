#include "enclave/memory/ledger.h"

static struct account system_account = {.name = "the runtime's memory", .limit = SIZE_MAX};
// The arena sets the limit.
static struct account tenants_account = {
    .name = "the memory that tenants share", .limit = SIZE_MAX, .is_rationed = true};

struct account *ledger_system(void) {
    return &system_account;
}

struct account *ledger_tenants(void) {
    return &tenants_account;
}

void account_init(struct account *account, struct account *parent, const char *name, size_t limit) {
    *account = (struct account){.parent = parent, .name = name, .limit = limit};
}

static size_t less(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

// What the parent is charged.
static size_t held(const struct account *account) {
    return max_u64(account->used, account->prepaid);
}

// The largest x with holding + x <= ratio * (room - x).
static size_t share_of(const struct account *parent, size_t room, size_t holding) {
    const size_t ratio = ACCOUNT_SHARE_RATIO;
    return parent->is_rationed ? less(room / (ratio + 1) * ratio, holding / (ratio + 1)) : room;
}

static size_t headroom(const struct account *account, const struct account **tightest) {
    size_t own = less(account->limit, account->used + account->shared);
    size_t inherited = SIZE_MAX;
    if (account->parent) {
        const struct account *parent = account->parent;
        size_t room = headroom(parent, tightest);
        size_t beside_others = max_u64(less(parent->fair_bytes, held(account)), less(room, parent->kept_bytes));
        size_t granted = min_u64(share_of(parent, room, held(account)), beside_others);
        size_t unused = held(account) - account->used;
        inherited = granted > SIZE_MAX - unused ? SIZE_MAX : granted + unused;
    }
    if (own <= inherited) {
        *tightest = account;
    }
    return min_u64(own, inherited);
}

size_t account_headroom(const struct account *account) {
    const struct account *tightest = account;
    return headroom(account, &tightest);
}

size_t account_ceiling(const struct account *account) {
    return account->parent ? min_u64(account->limit, share_of(account->parent, account_ceiling(account->parent), 0))
                           : account->limit;
}

result account_check(const struct account *account, size_t bytes, struct err *err) {
    const struct account *tightest = account;
    size_t room = headroom(account, &tightest);
    REQUIRE(bytes <= room, err, ERR_MEMORY, "%zu more bytes are needed, but %s (%zu bytes, %zu in use) leaves %zu",
            bytes, tightest->name, tightest->limit, tightest->used + tightest->shared, room);
    return OK;
}

// Changes an account, and passes the change in what it holds up the tree. Unsigned wrap-around carries the sign.
static void update(struct account *account, size_t used, size_t prepaid) {
    for (;;) {
        size_t before = held(account);
        account->used = used;
        account->prepaid = prepaid;
        account->peak = max_u64(account->peak, used);
        size_t change = held(account) - before;
        account = account->parent;
        if (!account || !change) {
            return;
        }
        used = account->used + change;
        prepaid = account->prepaid;
    }
}

void account_force(struct account *account, size_t bytes) {
    update(account, account->used + bytes, account->prepaid);
}

void account_refund(struct account *account, size_t bytes) {
    ASSERT(bytes <= account->used);
    update(account, account->used - bytes, account->prepaid);
}

result account_charge(struct account *account, size_t bytes, struct err *err) {
    TRY(account_check(account, bytes, err));
    account_force(account, bytes);
    return OK;
}

result account_prepay(struct account *account, size_t bytes, struct err *err) {
    if (bytes > held(account)) {
        TRY(account_check(account, bytes - account->used, err));
    }
    update(account, account->used, bytes);
    return OK;
}

void account_force_prepaid(struct account *account, size_t bytes) {
    update(account, account->used, bytes);
}

void account_release_prepaid(struct account *account) {
    update(account, account->used, 0);
}

bool account_share(struct account *account, size_t bytes, bool is_first) {
    if (bytes > (is_first ? account_headroom(account) : less(account->limit, account->used + account->shared))) {
        return false;
    }
    account->shared += bytes;
    account_force(account->parent, is_first ? bytes : 0);
    return true;
}

bool account_is_within_share(const struct account *account) {
    return !account->parent->is_rationed ||
           (held(account) + account->shared) / ACCOUNT_SHARE_RATIO <= account_headroom(account->parent);
}

void account_unshare(struct account *account, size_t bytes, bool is_last) {
    ASSERT(bytes <= account->shared);
    account->shared -= bytes;
    account_refund(account->parent, is_last ? bytes : 0);
}

result charge_begin(struct charge *charge, struct account *account, size_t bytes, struct err *err) {
    ASSERT(!charge->account);
    TRY(account_charge(account, bytes, err));
    *charge = (struct charge){account, bytes};
    return OK;
}

void charge_end(struct charge *charge) {
    if (charge->account) {
        account_refund(charge->account, charge->bytes);
    }
    *charge = (struct charge){0};
}
