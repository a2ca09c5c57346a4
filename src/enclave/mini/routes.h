// The routes that clients of Enclave OS (Mini) use, as api/handlers.h has ours. docs/enclave-os-clients.md lists them.
#pragma once

#include "enclave/api/request.h"

// ERR_DENIED if a gateway says that it has ended the client's TLS, unless the route carries nothing of a tenant's.
RESULT mini_check_transport(const struct api_request *request, struct err *err);

RESULT mini_data_post(struct api_request *request, struct err *err);

RESULT mini_tools_get(struct api_request *request, struct err *err);
RESULT mini_tools_post(struct api_request *request, struct err *err);

RESULT mini_ready_get(struct api_request *request, struct err *err);
RESULT mini_status_get(struct api_request *request, struct err *err);
RESULT mini_metrics_get(struct api_request *request, struct err *err);
RESULT mini_attestation_servers_put(struct api_request *request, struct err *err);
RESULT mini_shutdown_post(struct api_request *request, struct err *err);
