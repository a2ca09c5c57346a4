#include "measurer.h"

#include <stdlib.h>

#define T(name) wasi_filesystem_types_##name

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static T(borrow_descriptor_t) open_large(uint64_t size) {
    wasi_filesystem_preopens_list_tuple2_own_descriptor_string_t folders;
    wasi_filesystem_preopens_get_directories(&folders);
    measurer_string_t name;
    measurer_string_set(&name, "large");
    T(own_descriptor_t) file = {0};
    measurer_error_code_t err = 0;
    require(T(method_descriptor_open_at)(
        T(borrow_descriptor)(folders.ptr[0].f0), 0, &name, WASI_FILESYSTEM_TYPES_OPEN_FLAGS_CREATE,
        WASI_FILESYSTEM_TYPES_DESCRIPTOR_FLAGS_READ | WASI_FILESYSTEM_TYPES_DESCRIPTOR_FLAGS_WRITE, &file, &err));
    require(T(method_descriptor_set_size)(T(borrow_descriptor)(file), size, &err));
    return T(borrow_descriptor)(file);
}

uint64_t exports_measurer_read_once(uint64_t length) {
    measurer_tuple2_list_u8_bool_t found;
    measurer_error_code_t err = 0;
    require(T(method_descriptor_read)(open_large(length), length, 0, &found, &err));
    return found.f0.len;
}

uint64_t exports_measurer_stream_once(uint64_t length) {
    T(own_input_stream_t) stream;
    measurer_error_code_t err = 0;
    require(T(method_descriptor_read_via_stream)(open_large(length), 0, &stream, &err));
    measurer_list_u8_t found;
    wasi_io_streams_stream_error_t failure;
    require(wasi_io_streams_method_input_stream_blocking_read(wasi_io_streams_borrow_input_stream(stream), length,
                                                              &found, &failure));
    return found.len;
}

bool exports_measurer_set_time(uint64_t seconds, measurer_error_code_t *err) {
    T(new_timestamp_t) time = {WASI_FILESYSTEM_TYPES_NEW_TIMESTAMP_TIMESTAMP, {{seconds, 0}}};
    return T(method_descriptor_set_times)(open_large(0), &time, &time, err);
}
