// ./build generates bindings/app.h from world.wit. Each call gets a new instance, so little needs freeing.
#include "app.h"

#include <stdlib.h>
#include <string.h>

// Answers at /rpc/APP/hello. WIT strings are a pointer and a length, with no NUL. The bindings free `ret`.
void exports_app_hello(app_string_t *name, app_string_t *ret) {
    static const char greeting[] = "Hello, ";
    const size_t greeting_len = sizeof greeting - 1;
    ret->len = greeting_len + name->len + 1;
    ret->ptr = malloc(ret->len);
    if (!ret->ptr) {
        abort();
    }
    memcpy(ret->ptr, greeting, greeting_len);
    memcpy(ret->ptr + greeting_len, name->ptr, name->len);
    ret->ptr[ret->len - 1] = '!';
}

// Answers at /apps/APP/.
void exports_wasi_http_incoming_handler_handle(exports_wasi_http_incoming_handler_own_incoming_request_t request,
                                               exports_wasi_http_incoming_handler_own_response_outparam_t out) {
    wasi_http_types_incoming_request_drop_own(request);
    wasi_http_types_own_outgoing_response_t response =
        wasi_http_types_constructor_outgoing_response(wasi_http_types_constructor_fields());
    wasi_http_types_own_outgoing_body_t body;
    wasi_http_types_own_output_stream_t stream;
    if (!wasi_http_types_method_outgoing_response_body(wasi_http_types_borrow_outgoing_response(response), &body) ||
        !wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body), &stream)) {
        abort();
    }
    wasi_http_types_static_response_outparam_set(
        out, &(wasi_http_types_result_own_outgoing_response_error_code_t){.val.ok = response});

    // One such write takes up to 4,096 bytes. Both steps fail only if the client has gone.
    static uint8_t text[] = "Hello, web!\n";
    if (wasi_io_streams_method_output_stream_blocking_write_and_flush(wasi_io_streams_borrow_output_stream(stream),
                                                                      &(app_list_u8_t){text, sizeof text - 1},
                                                                      &(wasi_io_streams_stream_error_t){0})) {
        wasi_io_streams_output_stream_drop_own(stream);
        wasi_http_types_static_outgoing_body_finish(body, NULL, &(wasi_http_types_error_code_t){0});
    }
}
