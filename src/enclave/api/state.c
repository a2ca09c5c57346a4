// A tenant's routes for its sealed state as a whole.

#include "enclave/apps/state.h"
#include "enclave/api/handlers.h"
#include "enclave/trust/posture.h"
#include "wire/json_write.h"

static void write_recovery(const struct recovery_offer *offer, struct buf *out) {
    if (offer->share.len) {
        json_key(out, "recovery_share");
        json_hex(out, offer->share);
    }
    if (offer->last_posture.len) {
        json_key(out, "previous_settings");
        buf_put(out, buf_slice(&offer->last_posture));
    }
}

result state_get(struct api_request *request, struct err *err) {
    const struct tenant *tenant = request->tenant;
    struct buf *out = &request->reply;
    DEFER(recovery_offer_free) struct recovery_offer offer = {0};
    if (tenant->closure) {
        ignore(state_offer_recovery(tenant, api_bearer_token(request), &offer, err));  // `reason` says what is wrong
    }
    bool is_open = tenant->store && !tenant->closure;
    json_open(out, '{');
    json_member_text(out, "tenant", tenant->name.text);
    json_member_text(out, "state", tenant_state_name(tenant));
    json_member_bool(out, "suspended", tenant->terms.is_suspended);
    json_member_u64(out, "version", is_open ? store_version(tenant->store) : 0);
    json_member_u64(out, "disk_used_bytes", is_open ? store_used_bytes(tenant->store) : 0);
    json_key(out, "settings");
    buf_put(out, posture_json());
    if (tenant->closure) {
        json_member_text(out, "reason", tenant->closure->message);
        write_recovery(&offer, out);
    }
    json_close(out, '}');
    return OK;
}

// The server may have been started again, with other settings, while the tenant was looking at the earlier ones.
static result require_settings(struct json_object *accepted, struct err *err) {
    DEFER(control_free) struct json_object *current = NULL;
    TRY(control_parse(posture_json(), &current, err));
    REQUIRE(!accepted || json_object_equal(accepted, current), err, ERR_CONFLICT,
            "the server's settings are not the ones that were accepted; look at them again");
    return OK;
}

result state_post_recover(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    DEFER(key_wipe) struct key shared = {0};
    struct slice hex;
    TRY(api_read_control(request, &body, err));
    REQUIRE(tenant_is_operator(request->tenant) || (control_text(json_object_object_get(body, "shared_secret"), &hex) &&
                                                    slice_to_bytes_from_hex(hex, shared.bytes, sizeof shared.bytes)),
            err, ERR_MALFORMED, "shared_secret must be 64 hex digits");
    TRY(require_settings(json_object_object_get(body, "settings"), err));
    TRY(state_recover(request->tenant, api_bearer_token(request), &shared, err));
    return state_get(request, err);
}
