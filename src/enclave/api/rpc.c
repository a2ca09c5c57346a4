// Calls by path, and the schema that describes them.

#include "enclave/api/handlers.h"
#include "enclave/api/invocation.h"
#include "enclave/json/lift.h"
#include "enclave/json/lower.h"
#include "enclave/json/schema.h"

static const struct dialect dialect = {
    .lower = json_lower_arguments, .lift = json_lift_reply, .describe = json_schema_reply};

result rpc_call(struct api_request *request, struct err *err) {
    request->is_call = true;
    struct invocation invocation = {request, &dialect, request->parts[0], api_app_token(request)};
    TRY(invocation_decode_function(&invocation, request->parts[1], err));
    return invocation_call(&invocation, err);
}

result rpc_schema(struct api_request *request, struct err *err) {
    return invocation_describe(&(struct invocation){request, &dialect, request->parts[0], api_app_token(request)}, err);
}
