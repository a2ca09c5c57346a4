// The routes' handlers. Each writes JSON to request->reply, which the dispatcher sends unless the handler has replied.
#pragma once

#include "enclave/api/request.h"

RESULT health_get(struct api_request *request, struct err *err);
RESULT attest_post(struct api_request *request, struct err *err);
RESULT metrics_get(struct api_request *request, struct err *err);

RESULT rpc_call(struct api_request *request, struct err *err);
RESULT rpc_schema(struct api_request *request, struct err *err);

RESULT state_get(struct api_request *request, struct err *err);
RESULT state_post_recover(struct api_request *request, struct err *err);

RESULT apps_put(struct api_request *request, struct err *err);
RESULT apps_list(struct api_request *request, struct err *err);
RESULT apps_delete(struct api_request *request, struct err *err);

RESULT secrets_put(struct api_request *request, struct err *err);
RESULT secrets_list(struct api_request *request, struct err *err);
RESULT secrets_delete(struct api_request *request, struct err *err);

RESULT tokens_post(struct api_request *request, struct err *err);
RESULT tokens_list(struct api_request *request, struct err *err);
RESULT tokens_delete(struct api_request *request, struct err *err);

RESULT tenants_put(struct api_request *request, struct err *err);
RESULT tenants_list(struct api_request *request, struct err *err);
RESULT tenants_delete(struct api_request *request, struct err *err);
RESULT tenants_put_suspended(struct api_request *request, struct err *err);
RESULT tenants_put_limits(struct api_request *request, struct err *err);
