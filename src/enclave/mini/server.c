// The routes about the server as a whole.

#include "enclave/attest/servers.h"
#include "enclave/clock/clock.h"
#include "enclave/edge/edge.h"
#include "enclave/mini/routes.h"
#include "wire/json_write.h"

result mini_check_transport(const struct api_request *request, struct err *err) {
    static const char *const harmless[] = {"/healthz", "/readyz", "/status", "/metrics", "/attestation-servers"};
    struct slice edge;
    bool may_pass = !http_head_find(exchange_head(request->exchange), "x-privasys-edge", &edge) ||
                    !slice_is_nocase(edge, "terminate");
    for (size_t i = 0; !may_pass && i < COUNT_OF(harmless); i++) {
        may_pass = slice_is(request->exchange->path, harmless[i]);
    }
    REQUIRE(may_pass, err, ERR_DENIED, "sealed-transport-required");
    return OK;
}

// Certificates cannot be checked without the time.
static const char *egress_status(void) {
    struct err cause;
    return failed(clock_check(&cause)) ? "no_clock" : "ok";
}

static const char *store_status(void) {
    const struct tenant *tenant = tenant_with_name(SLICE(OPERATOR_NAME));
    return tenant && tenant->closure ? tenant_state_name(tenant) : "ok";
}

// The enclave does not start without its engine.
static const char *engine_status(void) {
    return "ok";
}

static const struct {
    const char *name;
    const char *(*status)(void);
} modules[] = {{"egress", egress_status}, {"kvstore", store_status}, {"wasm", engine_status}};

result mini_ready_get(struct api_request *request, struct err *err) {
    bool is_ready = true;
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        is_ready = is_ready && slice_is(slice_from_text(modules[i].status()), "ok");
    }
    json_open(&request->reply, '{');
    json_member_text(&request->reply, "status", is_ready ? "ready" : "not_ready");
    json_member_u64(&request->reply, "modules", COUNT_OF(modules));
    json_close(&request->reply, '}');
    return buf_finish(&request->reply, "the reply", err);
}

result mini_status_get(struct api_request *request, struct err *err) {
    json_open(&request->reply, '[');
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        json_separate(&request->reply);
        buf_printf(&request->reply, "{\"name\":\"%s\",\"details\":{\"status\":\"%s\"}}", modules[i].name,
                   modules[i].status());
    }
    json_close(&request->reply, ']');
    return buf_finish(&request->reply, "the reply", err);
}

// Some clients send bare URLs.
static result add_server(struct attestation_servers *list, struct json_object *entry, struct err *err) {
    struct slice url = {0};
    struct slice token = {0};
    struct json_object *given = json_object_object_get(entry, "token");
    REQUIRE(control_text(entry, &url) || control_text(json_object_object_get(entry, "url"), &url), err, ERR_MALFORMED,
            "each of servers must be a URL, or an object with one as url");
    REQUIRE(!given || control_text(given, &token), err, ERR_MALFORMED, "token must be a string");
    return attestation_servers_add(list, url, token, err);
}

result mini_attestation_servers_put(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    DEFER(attestation_servers_free) struct attestation_servers list = {0};
    TRY(api_read_control(request, &body, err));
    struct json_object *servers = json_object_object_get(body, "servers");
    REQUIRE(json_object_is_type(servers, json_type_array), err, ERR_MALFORMED, "servers must be an array");
    for (size_t i = 0; i < json_object_array_length(servers); i++) {
        TRY(add_server(&list, json_object_array_get_idx(servers, i), err));
    }
    json_open(&request->reply, '{');
    json_member_u64(&request->reply, "server_count", list.count);
    TRY(attestation_servers_adopt(&list, err));
    json_key(&request->reply, "hash");
    json_hex(&request->reply, attestation_servers_hash());
    json_close(&request->reply, '}');
    return OK;
}

result mini_shutdown_post(struct api_request *request, struct err *err) {
    buf_put_text(&request->reply, "{}");
    api_add_field(request, "Connection: close");
    api_reply(request, OK, err);
    edge_send((struct abi_message){.kind = ABI_STOP}, (struct slice){0});
    return OK;
}
