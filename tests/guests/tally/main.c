#include "tally.h"

#include <stdio.h>
#include <stdlib.h>

void exports_wasi_http_incoming_handler_handle(
    exports_wasi_http_incoming_handler_own_incoming_request_t request,
    exports_wasi_http_incoming_handler_own_response_outparam_t response_out) {
    (void)request;
    FILE *file = fopen("tally", "a");
    if (!file || fputc('.', file) == EOF || fclose(file) != 0) {
        abort();
    }
    wasi_http_types_result_own_outgoing_response_error_code_t answer = {
        .val.ok = wasi_http_types_constructor_outgoing_response(wasi_http_types_constructor_fields())};
    wasi_http_types_static_response_outparam_set(response_out, &answer);
}
