#include "enclave/api/access.h"

#include "enclave/auth/staff.h"
#include "enclave/docs/tokens.h"
#include "enclave/monitor/tokens.h"
#include "enclave/tenants/crowd.h"

bool access_needs_open_tenant(enum access access) {
    return access == ACCESS_TENANT || access == ACCESS_READER || access == ACCESS_WRITER;
}

bool access_is_for_tenants(enum access access) {
    return access_needs_open_tenant(access) || access == ACCESS_CLOSED_TENANT || access == ACCESS_OBSERVER ||
           access == ACCESS_METRICS;
}

// A manager becomes the operator. A monitoring token is nobody's, and leaves `tenant` NULL.
static result authenticate(struct slice token, enum access access, struct tenant **tenant, struct err *err) {
    result found = tenant_authenticate(token, tenant, err);
    if (found.code != ERR_UNAUTHENTICATED || !staff_may_own(token)) {
        return found;
    }
    enum staff_role role = STAFF_NONE;
    TRY(staff_verify(token, &role, err));
    if (role == STAFF_MANAGER) {
        return tenant_find(SLICE(OPERATOR_NAME), tenant, err);
    }
    bool only_reads = access == ACCESS_MONITORING || access == ACCESS_OBSERVER || access == ACCESS_METRICS;
    REQUIRE(role == STAFF_MONITORING && only_reads, err, ERR_DENIED, "%s role required",
            only_reads ? "monitoring" : "manager");
    return OK;
}

static result authorise_by_collection(struct api_request *request, struct slice token, enum access access,
                                      struct err *err) {
    enum collection_access given = COLLECTION_READ;
    TRY(collection_token_verify(token, &request->collection, &given, err));
    const struct name *name = &request->collection->name;
    REQUIRE((access == ACCESS_READER || access == ACCESS_WRITER) && slice_equal(request->parts[0], name_slice(name)),
            err, ERR_DENIED, "this token reaches only the documents of the collection '%s'", name->text);
    REQUIRE(access == ACCESS_READER || given == COLLECTION_WRITE, err, ERR_DENIED, "this token may only read");
    request->has_lesser_token = true;
    request->tenant = tenant_hold(request->collection->tenant);
    return OK;
}

static result authorise_for_metrics(struct api_request *request, struct slice token, enum access access,
                                    struct err *err) {
    REQUIRE(access == ACCESS_METRICS, err, ERR_DENIED, "a metrics token reaches only /metrics and /v1/activity");
    request->has_lesser_token = true;
    return metrics_token_verify(token, &request->tenant, err);
}

static result authorise(struct api_request *request, enum access access, struct err *err) {
    if (access == ACCESS_ANYONE || access == ACCESS_APP_RULE || access == ACCESS_BY_COMMAND) {
        return OK;
    }
    struct slice token = api_bearer_token(request);
    struct tenant *tenant = NULL;
    REQUIRE(token.len, err, ERR_UNAUTHENTICATED, "this route needs a token, as 'Authorization: Bearer TOKEN'");
    if (collection_token_is_one(token)) {
        return authorise_by_collection(request, token, access, err);
    }
    if (metrics_token_is_one(token)) {
        return authorise_for_metrics(request, token, access, err);
    }
    TRY(authenticate(token, access, &tenant, err));
    if (!tenant) {
        return OK;
    }
    request->tenant = tenant_hold(tenant);
    bool is_for_operator = access == ACCESS_OPERATOR || access == ACCESS_MONITORING;
    REQUIRE(access_is_for_tenants(access) || (is_for_operator && tenant_is_operator(tenant)), err, ERR_DENIED,
            "only the operator may do this, with the token in admin.token");
    return OK;
}

// Enclave OS tells only a missing token for monitoring from every other refusal.
static result authorise_as_mini(struct api_request *request, bool needs_manager, struct err *err) {
    REQUIRE(needs_manager || api_bearer_token(request).len, err, ERR_UNAUTHENTICATED, "authorization required");
    result outcome = authorise(request, needs_manager ? ACCESS_OPERATOR : ACCESS_MONITORING, err);
    REQUIRE(outcome.code != ERR_UNAUTHENTICATED && outcome.code != ERR_DENIED, err, ERR_DENIED, "%s role required",
            needs_manager ? "manager" : "monitoring");
    return outcome;
}

result api_authorise(struct api_request *request, enum access access, struct err *err) {
    bool is_mini = access == ACCESS_MINI_MANAGER || access == ACCESS_MINI_MONITORING;
    return is_mini ? authorise_as_mini(request, access == ACCESS_MINI_MANAGER, err) : authorise(request, access, err);
}

result api_enter_tenant(struct api_request *request, struct api_stay *stay, struct err *err) {
    struct tenant *tenant = request->tenant;
    crowd_note(tenant);
    // One request always gets in, so that a tenant whose memory is all in use can still remove an app.
    TRY(charge_begin(&stay->charge, &tenant->account, tenant->running_requests ? request_cost_bytes() : 0, err));
    tenant->running_requests++;
    stay->tenant = tenant;
    stay->outer = task_scope_enter((struct task_scope){.share = &tenant->share, .account = &tenant->account});
    return OK;
}

void api_leave_tenant(struct api_stay *stay) {
    if (stay->tenant) {
        task_scope_leave(&stay->outer);
        stay->tenant->running_requests--;
        charge_end(&stay->charge);
    }
}
