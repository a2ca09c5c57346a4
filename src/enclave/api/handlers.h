// The routes' handlers. Each writes JSON to request->reply, which the dispatcher sends unless the handler has replied.
#pragma once

#include "enclave/api/request.h"

RESULT health_get(struct api_request *request, struct err *err);
RESULT attest_post(struct api_request *request, struct err *err);
RESULT metrics_get(struct api_request *request, struct err *err);

bool prometheus_is_wanted(const struct api_request *request);
RESULT prometheus_get(struct api_request *request, struct err *err);
RESULT activity_get(struct api_request *request, struct err *err);
RESULT metrics_tokens_post(struct api_request *request, struct err *err);
RESULT metrics_tokens_get(struct api_request *request, struct err *err);
RESULT metrics_tokens_delete(struct api_request *request, struct err *err);

RESULT rpc_call(struct api_request *request, struct err *err);
RESULT rpc_schema(struct api_request *request, struct err *err);

RESULT state_get(struct api_request *request, struct err *err);
RESULT state_post_recover(struct api_request *request, struct err *err);

RESULT apps_put(struct api_request *request, struct err *err);
RESULT apps_list(struct api_request *request, struct err *err);
RESULT apps_delete(struct api_request *request, struct err *err);
RESULT logs_get(struct api_request *request, struct err *err);

RESULT secrets_put(struct api_request *request, struct err *err);
RESULT secrets_list(struct api_request *request, struct err *err);
RESULT secrets_delete(struct api_request *request, struct err *err);

RESULT tokens_post(struct api_request *request, struct err *err);
RESULT tokens_list(struct api_request *request, struct err *err);
RESULT tokens_delete(struct api_request *request, struct err *err);

RESULT hosts_put(struct api_request *request, struct err *err);
RESULT hosts_list(struct api_request *request, struct err *err);
RESULT hosts_delete(struct api_request *request, struct err *err);
RESULT client_certs_put(struct api_request *request, struct err *err);
RESULT client_certs_list(struct api_request *request, struct err *err);
RESULT client_certs_delete(struct api_request *request, struct err *err);

RESULT collections_get(struct api_request *request, struct err *err);
RESULT collections_put(struct api_request *request, struct err *err);
RESULT collections_delete(struct api_request *request, struct err *err);
RESULT collection_tokens_post(struct api_request *request, struct err *err);
RESULT collection_tokens_get(struct api_request *request, struct err *err);
RESULT collection_tokens_delete(struct api_request *request, struct err *err);
RESULT grants_put(struct api_request *request, struct err *err);
RESULT grants_get(struct api_request *request, struct err *err);
RESULT grants_delete(struct api_request *request, struct err *err);

RESULT documents_list(struct api_request *request, struct err *err);
RESULT documents_get(struct api_request *request, struct err *err);
RESULT documents_delete(struct api_request *request, struct err *err);
RESULT documents_delete_prefix(struct api_request *request, struct err *err);
RESULT uploads_put(struct api_request *request, struct err *err);
RESULT uploads_post(struct api_request *request, struct err *err);
RESULT searches_post(struct api_request *request, struct err *err);

RESULT tenants_put(struct api_request *request, struct err *err);
RESULT tenants_list(struct api_request *request, struct err *err);
RESULT tenants_delete(struct api_request *request, struct err *err);
RESULT tenants_put_suspended(struct api_request *request, struct err *err);
RESULT tenants_put_limits(struct api_request *request, struct err *err);
