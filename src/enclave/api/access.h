// Who may use a route, or a command of /data.
#pragma once

#include "enclave/api/request.h"

enum access {
    ACCESS_NOBODY,
    ACCESS_ANYONE,
    ACCESS_APP_RULE,       // the handler asks apps/permit.h
    ACCESS_TENANT,         // the handler runs on that tenant's time and memory
    ACCESS_CLOSED_TENANT,  // the same, even if its state is not open
    ACCESS_READER,         // as ACCESS_TENANT, or with a token of the collection that the route names
    ACCESS_WRITER,         // the same, if that token may write
    ACCESS_OPERATOR,
    ACCESS_MONITORING,  // the operator, or a token with the monitoring role
    ACCESS_OBSERVER,    // any tenant, or a token with the monitoring role
    ACCESS_METRICS,     // the same, or a tenant's metrics token
    // ACCESS_OPERATOR and ACCESS_MONITORING, with the refusals that Enclave OS's clients know.
    ACCESS_MINI_MANAGER,
    ACCESS_MINI_MONITORING,
    ACCESS_BY_COMMAND,  // the handler has a table of its own
};

// Sets request->tenant, unless the access needs no token or a monitoring token has met it. It may wait.
RESULT api_authorise(struct api_request *request, enum access access, struct err *err);

// Puts the task on the time and memory of request->tenant: DEFER(api_leave_tenant) struct api_stay stay = {0}.
struct api_stay {
    struct tenant *tenant;
    struct charge charge;
    struct task_scope outer;
};
RESULT api_enter_tenant(struct api_request *request, struct api_stay *stay, struct err *err);
void api_leave_tenant(struct api_stay *stay);

// Whether the handler runs as the tenant, and whether that tenant's state must be open.
bool access_is_for_tenants(enum access access);
bool access_needs_open_tenant(enum access access);
