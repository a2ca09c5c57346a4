#include "enclave/tenants/crowd.h"

#include "enclave/task/task.h"
#include "enclave/tenants/tenant.h"

#define PERIOD_NS (5 * NS_PER_S)
#define KEPT_FOR_EACH_BYTES (3 * MIB)
#define KEPT_MAX_BYTES (12 * MIB)
#define KEPT_MAX_FRACTION 3

// How many tenants have asked in this period, and in the one before.
static uint64_t period;
static size_t count_now;
static size_t count_before;

void crowd_note(struct tenant *tenant) {
    uint64_t now = task_now_ns() / PERIOD_NS + 1;
    if (tenant->busy_in_period == now) {
        return;
    }
    tenant->busy_in_period = now;
    if (period != now) {
        count_before = period + 1 == now ? count_now : 0;
        count_now = 0;
        period = now;
    }
    size_t count = max_u64(++count_now, count_before);
    struct account *pool = ledger_tenants();
    pool->fair_bytes = pool->limit / count;
    pool->kept_bytes =
        min_u64((count - 1) * KEPT_FOR_EACH_BYTES, min_u64(KEPT_MAX_BYTES, pool->limit / KEPT_MAX_FRACTION));
}
