// What an owner sets when it deploys an app.
#pragma once

#include "enclave/apps/extras.h"
#include "enclave/attest/caller.h"
#include "enclave/auth/rule.h"
#include "enclave/egress/host_list.h"
#include "enclave/tenants/limits.h"

// Zeroed memory has every default.
struct release_settings {
    struct limits limits;
    bool has_allow_list;
    struct host_list allowed_hosts;
    struct rule rule;
    struct extras extras;
    struct caller_list callers;  // the attested enclaves that alone may call, unless it is empty
    bool names_callers;          // the deploy does, if only as `none`; otherwise the earlier ones stay
    struct buf config;           // as config.h has it
};

void release_settings_free(struct release_settings *settings);
// One `name=value` of a deploy, as in docs/http-api.md.
RESULT release_settings_set(struct release_settings *settings, struct slice name, struct slice value, struct err *err);
// Whether they go together, once all have been set.
RESULT release_settings_check(const struct release_settings *settings, struct err *err);

// Writes members that say where the app may connect and who may call it. Their size is bounded by the two lists.
void release_settings_put_json(const struct release_settings *settings, struct buf *out);

// As fields of a stored record.
void release_settings_put(const struct release_settings *settings, struct buf *record);
RESULT release_settings_take(struct slice record, struct release_settings *out, struct err *err);
RESULT release_settings_copy(const struct release_settings *settings, struct release_settings *out, struct err *err);
