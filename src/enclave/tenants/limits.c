#include "enclave/tenants/limits.h"

#include "abi/region.h"
#include "enclave/store/record.h"

#include <inttypes.h>

#define DAY_MS ((uint64_t)24 * 3600 * 1000)
// A call outlasts a fetch that meets the egress deadline by this much, so that the guest can handle the error.
#define TIMEOUT_MARGIN_MS 30000

static struct {
    const char *names[2];
    uint64_t defaults[2];
    uint64_t max;
} table[LIMIT_COUNT] = {
    [LIMIT_FUEL] = {{"fuel", "fuel"}, {100000000000, 10000000000000}, INT64_MAX},
    [LIMIT_APP_MEMORY] = {{"memory_bytes", "app_memory_bytes"}, {0}, ABI_MEMORY_MAX_BYTES},
    [LIMIT_TIMEOUT_MS] = {{"timeout_ms", "timeout_ms"}, {0, 600000}, 7 * DAY_MS},
    [LIMIT_EGRESS_DEADLINE_MS] = {{"egress_deadline_ms", "egress_deadline_ms"}, {0, 600000}, 7 * DAY_MS},
    [LIMIT_CALLS] = {{"max_calls", "max_calls"}, {1024, 4096}, 1000000},
    [LIMIT_CONNECTIONS] = {{"max_connections", "max_connections"}, {1024, 4096}, 1000000},
    [LIMIT_HANDLES] = {{"max_handles", "max_handles"}, {16384, 65536}, 1000000},
    [LIMIT_TABLE_ELEMENTS] = {{"max_table_elements", "max_table_elements"}, {100000, 200000}, 10000000},
    [LIMIT_WEIGHT] = {{NULL, "weight"}, {0, 1}, 100},
    [LIMIT_TENANT_MEMORY] = {{NULL, "memory_bytes"}, {0}, ABI_MEMORY_MAX_BYTES},
    [LIMIT_DISK] = {{NULL, "disk_bytes"}, {0, 16 * GIB}, INT64_MAX},
    [LIMIT_APPS] = {{NULL, "max_apps"}, {0, 1024}, 1000000},
};

void limits_init(size_t budget_bytes, uint64_t egress_deadline_ns) {
    table[LIMIT_APP_MEMORY].defaults[LIMITS_OF_APP] = budget_bytes / 4;
    table[LIMIT_APP_MEMORY].defaults[LIMITS_OF_TENANT] = budget_bytes / 4 * 3;
    table[LIMIT_TENANT_MEMORY].defaults[LIMITS_OF_TENANT] = budget_bytes / 4 * 3;
    uint64_t *deadlines = table[LIMIT_EGRESS_DEADLINE_MS].defaults;
    deadlines[LIMITS_OF_APP] = egress_deadline_ns / NS_PER_MS;
    deadlines[LIMITS_OF_TENANT] = max_u64(deadlines[LIMITS_OF_TENANT], deadlines[LIMITS_OF_APP]);
    uint64_t *timeouts = table[LIMIT_TIMEOUT_MS].defaults;
    timeouts[LIMITS_OF_APP] = egress_deadline_ns / NS_PER_MS + TIMEOUT_MARGIN_MS;
    timeouts[LIMITS_OF_TENANT] = max_u64(timeouts[LIMITS_OF_TENANT], timeouts[LIMITS_OF_APP]);
}

const char *limit_name(enum limit limit, enum limit_holder holder) {
    return table[limit].names[holder];
}

result limits_set(struct limits *limits, enum limit_holder holder, struct slice name, uint64_t value, struct err *err) {
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const char *known = limit_name(limit, holder);
        if (known && slice_is(name, known)) {
            REQUIRE(value >= 1 && value <= table[limit].max, err, ERR_MALFORMED,
                    "%s must be a whole number from 1 to %" PRIu64, known, table[limit].max);
            limits->values[limit] = value;
            return OK;
        }
    }
    return FAIL(err, ERR_MALFORMED, "%s has no setting '%s'", holder == LIMITS_OF_APP ? "an app" : "a tenant",
                PRINTABLE(name));
}

void limits_put(const struct limits *limits, enum limit_holder holder, struct buf *record) {
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->values[limit]) {
            record_put_u64(record, limit_name(limit, holder), limits->values[limit]);
        }
    }
}

result limits_take(struct slice record, enum limit_holder holder, struct limits *out, struct err *err) {
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const char *name = limit_name(limit, holder);
        uint64_t value = name ? record_u64(record, name) : 0;
        TRY(value ? limits_set(out, holder, slice_from_text(name), value, err) : OK);
    }
    return OK;
}

static uint64_t value_of(const struct limits *limits, enum limit_holder holder, enum limit limit) {
    return limits->values[limit] ? limits->values[limit] : table[limit].defaults[holder];
}

uint64_t limit_of_tenant(const struct limits *tenant, enum limit limit) {
    return value_of(tenant, LIMITS_OF_TENANT, limit);
}

uint64_t limit_of_app(const struct limits *app, const struct limits *tenant, enum limit limit) {
    uint64_t value = value_of(app, LIMITS_OF_APP, limit);
    if (limit == LIMIT_TIMEOUT_MS && !app->values[limit] && app->values[LIMIT_EGRESS_DEADLINE_MS]) {
        value = max_u64(value, app->values[LIMIT_EGRESS_DEADLINE_MS] + TIMEOUT_MARGIN_MS);
    }
    return min_u64(value, limit_of_tenant(tenant, limit));
}

result limits_check_ceilings(const struct limits *app, const struct limits *tenant, struct err *err) {
    for (enum limit limit = 0; limit < APP_LIMIT_COUNT; limit++) {
        REQUIRE(app->values[limit] <= limit_of_tenant(tenant, limit), err, ERR_MALFORMED,
                "%s is %" PRIu64 ", above this tenant's ceiling of %" PRIu64 ", which the operator sets",
                limit_name(limit, LIMITS_OF_APP), app->values[limit], limit_of_tenant(tenant, limit));
    }
    return OK;
}
