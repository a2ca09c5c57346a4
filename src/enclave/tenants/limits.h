// The numbers that bound a tenant and its apps. docs/limits.md lists them.
#pragma once

#include "base/buf.h"

enum limit {
    // Each app has these, and its tenant has a ceiling for each.
    LIMIT_FUEL,
    LIMIT_APP_MEMORY,
    LIMIT_TIMEOUT_MS,
    LIMIT_EGRESS_DEADLINE_MS,
    LIMIT_CALLS,
    LIMIT_CONNECTIONS,
    LIMIT_HANDLES,
    LIMIT_TABLE_ELEMENTS,
    // Only tenants have these.
    LIMIT_WEIGHT,
    LIMIT_TENANT_MEMORY,
    LIMIT_DISK,
    LIMIT_APPS,
    LIMIT_COUNT,
};

#define APP_LIMIT_COUNT LIMIT_WEIGHT

enum limit_holder {
    LIMITS_OF_APP,
    LIMITS_OF_TENANT,
};

// What was asked for. Zero stands for the default, which can depend on how the server was started.
struct limits {
    uint64_t values[LIMIT_COUNT];
};

void limits_init(size_t budget_bytes, uint64_t egress_deadline_ns);

// As in the HTTP API.
const char *limit_name(enum limit limit, enum limit_holder holder);
// ERR_MALFORMED for an unknown name, or for a value out of range.
RESULT limits_set(struct limits *limits, enum limit_holder holder, struct slice name, uint64_t value, struct err *err);

// As fields of a stored record.
void limits_put(const struct limits *limits, enum limit_holder holder, struct buf *record);
RESULT limits_take(struct slice record, enum limit_holder holder, struct limits *out, struct err *err);

uint64_t limit_of_tenant(const struct limits *tenant, enum limit limit);
// The app's value or its default, lowered to the tenant's ceiling.
uint64_t limit_of_app(const struct limits *app, const struct limits *tenant, enum limit limit);
// ERR_MALFORMED if the app asks for more than a ceiling.
RESULT limits_check_ceilings(const struct limits *app, const struct limits *tenant, struct err *err);
