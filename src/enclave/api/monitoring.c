// The readings for Prometheus and for `cloister top`, and the tokens that reach only those.

#include "enclave/api/handlers.h"
#include "enclave/api/outflow.h"
#include "enclave/monitor/formats.h"
#include "enclave/monitor/tokens.h"
#include "wire/http_accept.h"

bool prometheus_is_wanted(const struct api_request *request) {
    struct slice headers = exchange_head(request->exchange)->headers;
    // A scraper that asks only for OpenMetrics reads the older text too. A tie keeps the JSON of Enclave OS.
    uint64_t for_text =
        max_u64(http_accept_weight(headers, "text/plain"), http_accept_weight(headers, "application/openmetrics-text"));
    return for_text > http_accept_weight(headers, "application/json") ||
           metrics_token_is_one(api_bearer_token(request));
}

static result step(void *outflow, uint64_t cost_ns, struct err *err) {
    return outflow_step(outflow, cost_ns, err);
}

static result stream(struct api_request *request, enum outflow_form form,
                     result (*write)(const struct tenant *, const struct monitor_output *, struct err *),
                     struct err *err) {
    // Staff with the monitoring role are no tenant, and see what the operator does.
    struct tenant *found = request->tenant;
    TRY(found ? OK : tenant_find(SLICE(OPERATOR_NAME), &found, err));
    DEFER(tenant_dropp) struct tenant *viewer = tenant_hold(found);
    struct outflow outflow = outflow_new(request, form);
    result written = write(viewer, &(struct monitor_output){&outflow.pending, step, &outflow}, err);
    return outflow_finish(&outflow, written, SLICE(""), err);
}

result prometheus_get(struct api_request *request, struct err *err) {
    api_add_field(request, "Vary: Accept");
    return stream(request, OUTFLOW_PROMETHEUS, monitor_write_prometheus, err);
}

result activity_get(struct api_request *request, struct err *err) {
    return stream(request, OUTFLOW_JSON, monitor_write_json, err);
}

result metrics_tokens_post(struct api_request *request, struct err *err) {
    DEFER(control_free) struct json_object *body = NULL;
    struct slice label = {0};
    TRY(api_read_label(request, &body, &label, err));
    return metrics_token_issue(request->tenant, label, &request->reply, err);
}

result metrics_tokens_get(struct api_request *request, struct err *err) {
    buf_put_text(&request->reply, "{\"tokens\":[");
    TRY(metrics_tokens_list(request->tenant, &request->reply, err));
    buf_put_text(&request->reply, "]}");
    return OK;
}

result metrics_tokens_delete(struct api_request *request, struct err *err) {
    TRY(metrics_token_revoke(request->tenant, request->parts[0], err));
    api_write_removed(request, request->parts[0]);
    return OK;
}
