// An app's role table, as Enclave OS has it: users in the order of their first entry, each with roles, and a list of
// default roles. The app keeps it for its own use, and no access rule reads it. Lists of roles are as in auth/words.h.
// All of these may wait, and none checks who asks.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/auth/caller.h"

#define ROLES_USERS_MAX 4096
#define ROLES_USER_MAX_BYTES 256
// One list: its roles, and 4 bytes for each.
#define ROLES_LIST_MAX_BYTES KIB

// Whether the caller has the role `admin`, or is the app's tenant.
bool roles_may_change(const struct caller *caller);
// The same, or it has the role `user-management`.
bool roles_may_read(const struct caller *caller);
// The roles that the caller's token gives, sorted and without repeats. Each `out` here starts zeroed, and the caller
// frees it.
RESULT roles_of_caller(const struct caller *caller, struct buf *out, struct err *err);

// Empty for an unknown user.
RESULT roles_get(const struct app *app, struct slice user, struct buf *out, struct err *err);
RESULT roles_get_default(const struct app *app, struct buf *out, struct err *err);
// `out` gets each user and its roles, for record_take.
RESULT roles_list(const struct app *app, struct buf *out, size_t *count, struct err *err);

// Replaces the roles. A user with none stays listed. It takes the tenant's lock.
RESULT roles_set(const struct app *app, struct slice user, struct slice roles, struct err *err);
RESULT roles_set_default(const struct app *app, struct slice roles, struct err *err);
