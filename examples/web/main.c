// The smallest web app: it answers every request with a greeting.
#include "web.h"

#include <string.h>

void exports_wasi_http_incoming_handler_handle(wasi_http_types_own_incoming_request_t request,
                                               wasi_http_types_own_response_outparam_t response_out) {
    static const char greeting[] = "Hello from the enclave!\n";
    wasi_http_types_incoming_request_drop_own(request);

    wasi_http_types_own_fields_t headers = wasi_http_types_constructor_fields();
    web_string_t name;
    web_string_set(&name, "content-type");
    wasi_http_types_field_value_t value = {(uint8_t *)"text/plain", strlen("text/plain")};
    wasi_http_types_header_error_t refusal = {0};
    wasi_http_types_method_fields_append(wasi_http_types_borrow_fields(headers), &name, &value, &refusal);

    // The response is set before its body is written, so that a long body can flow while it is made.
    wasi_http_types_own_outgoing_response_t response = wasi_http_types_constructor_outgoing_response(headers);
    wasi_http_types_own_outgoing_body_t body;
    wasi_http_types_method_outgoing_response_body(wasi_http_types_borrow_outgoing_response(response), &body);
    wasi_http_types_static_response_outparam_set(
        response_out, &(wasi_http_types_result_own_outgoing_response_error_code_t){.val.ok = response});

    wasi_io_streams_own_output_stream_t stream;
    wasi_io_streams_stream_error_t closed;
    wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body), &stream);
    wasi_io_streams_method_output_stream_blocking_write_and_flush(
        wasi_io_streams_borrow_output_stream(stream), &(web_list_u8_t){(uint8_t *)greeting, strlen(greeting)}, &closed);
    wasi_io_streams_output_stream_drop_own(stream);
    wasi_http_types_error_code_t failure;
    wasi_http_types_static_outgoing_body_finish(body, NULL, &failure);
}
