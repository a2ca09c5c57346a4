// The operator's routes for tenants.

#include "enclave/api/handlers.h"
#include "enclave/apps/gate.h"
#include "enclave/apps/state.h"
#include "enclave/json/writer.h"
#include "enclave/tenants/registry.h"
#include "wire/json_write.h"

#define TENANT_COST_NS (3 * NS_PER_US)

static void write_tenant(const struct tenant *tenant, struct buf *out) {
    json_open(out, '{');
    json_member_text(out, "name", tenant->name.text);
    json_key(out, "id");
    json_hex(out, SLICE_OF(tenant->id));
    json_member_text(out, "state", tenant_state_name(tenant));
    json_member_bool(out, "suspended", tenant->terms.is_suspended);
    json_member_u64(out, "disk_used_bytes", tenant->store ? store_used_bytes(tenant->store) : 0);
    json_member_u64(out, "apps", tenant->apps.count);
    json_member_u64(out, "memory_used_bytes", tenant->account.used + tenant->account.shared);
    json_key(out, "limits");
    json_open(out, '{');
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        json_member_u64(out, limit_name(limit, LIMITS_OF_TENANT), limit_of_tenant(&tenant->terms.limits, limit));
    }
    json_key(out, "private_hosts");
    host_list_put_json(&tenant->terms.private_hosts, out);
    buf_put_text(out, "}}");
}

result tenants_put(struct api_request *request, struct err *err) {
    struct name name;
    TRY(name_parse(request->parts[0], "a tenant", &name, err));
    DEFER(control_free) struct json_object *body = NULL;
    TRY(api_read_control(request, &body, err));
    struct slice hex;
    struct digest id;
    REQUIRE(control_text(json_object_object_get(body, "id"), &hex) &&
                slice_to_bytes_from_hex(hex, id.bytes, sizeof id.bytes),
            err, ERR_MALFORMED, "the id must be the 64 hex digits that `cloister tenant new` printed");
    struct tenant *tenant = NULL;
    TRY(registry_add(&name, &id, &tenant, err));
    write_tenant(tenant, &request->reply);
    return OK;
}

result tenants_list(struct api_request *request, struct err *err) {
    const struct json_writer writer = {&request->reply, "the reply"};
    buf_put_text(writer.out, "{\"tenants\":[");
    struct name last = {0};
    for (const struct tenant *tenant; (tenant = tenant_after(name_slice(&last)));) {
        last = tenant->name;
        write_tenant(tenant, writer.out);
        TRY(json_writer_step(&writer, TENANT_COST_NS, err));
    }
    buf_put_text(writer.out, "]}");
    return OK;
}

static result parse_private_hosts(struct json_object *array, struct host_list *out, struct err *err) {
    REQUIRE(json_object_is_type(array, json_type_array), err, ERR_MALFORMED, "expected an array of HOST:PORT");
    for (size_t i = 0; i < json_object_array_length(array); i++) {
        struct slice destination;
        REQUIRE(control_text(json_object_array_get_idx(array, i), &destination), err, ERR_MALFORMED,
                "expected an array of HOST:PORT");
        TRY(host_list_add_exact(out, destination, err));
    }
    return OK;
}

static result change_limits(void *context, struct tenant_terms *terms, struct err *err) {
    CONTROL_EACH(member, context) {
        struct slice name = slice_from_text(member.key);
        uint64_t value = 0;
        if (slice_is(name, "private_hosts")) {
            host_list_free(&terms->private_hosts);
            TRY_CTX(parse_private_hosts(member.val, &terms->private_hosts, err), err, "private_hosts");
        } else {
            TRY(limits_set(&terms->limits, LIMITS_OF_TENANT, name, control_u64(member.val, &value) ? value : 0, err));
        }
    }
    return OK;
}

static result change_suspension(void *context, struct tenant_terms *terms, struct err *err) {
    struct json_object *value = json_object_object_get(context, "suspended");
    REQUIRE(json_object_is_type(value, json_type_boolean), err, ERR_MALFORMED, "suspended must be true or false");
    terms->is_suspended = json_object_get_boolean(value);
    return OK;
}

static result hold_named(const struct api_request *request, struct tenant **out, struct err *err) {
    TRY(tenant_find(request->parts[0], out, err));
    tenant_hold(*out);
    return OK;
}

static result change_terms(struct api_request *request, result (*change)(void *, struct tenant_terms *, struct err *),
                           struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    DEFER(tenant_dropp) struct tenant *tenant = NULL;
    TRY(api_read_control(request, &body, err));
    TRY(hold_named(request, &tenant, err));
    TRY(registry_change(tenant, change, body, err));
    gates_retry();
    write_tenant(tenant, &request->reply);
    return OK;
}

result tenants_put_limits(struct api_request *request, struct err *err) {
    return change_terms(request, change_limits, err);
}

result tenants_put_suspended(struct api_request *request, struct err *err) {
    return change_terms(request, change_suspension, err);
}

result tenants_delete(struct api_request *request, struct err *err) {
    DEFER(tenant_dropp) struct tenant *tenant = NULL;
    TRY(hold_named(request, &tenant, err));
    TRY(state_remove(tenant, err));
    json_open(&request->reply, '{');
    json_member_text(&request->reply, "removed", tenant->name.text);
    json_close(&request->reply, '}');
    return OK;
}
