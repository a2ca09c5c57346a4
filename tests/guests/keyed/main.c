#include "keyed.h"

#include <stdlib.h>

typedef wasi_filesystem_types_borrow_descriptor_t file_t;

static bool open_key(keyed_string_t *key, uint8_t flags, file_t *out, keyed_error_code_t *err) {
    wasi_filesystem_preopens_list_tuple2_own_descriptor_string_t folders;
    wasi_filesystem_preopens_get_directories(&folders);
    wasi_filesystem_types_own_descriptor_t file = {0};
    bool is_open = wasi_filesystem_types_method_descriptor_open_at(
        wasi_filesystem_types_borrow_descriptor(folders.ptr[0].f0), 0, key, flags, 0, &file, err);
    *out = wasi_filesystem_types_borrow_descriptor(file);
    return is_open;
}

// The file is neither synced nor closed.
bool exports_keyed_set(keyed_string_t *key, keyed_string_t *value, keyed_error_code_t *err) {
    file_t file;
    uint64_t written = 0;
    return open_key(key, WASI_FILESYSTEM_TYPES_OPEN_FLAGS_TRUNCATE, &file, err) &&
           wasi_filesystem_types_method_descriptor_write(file, &(keyed_list_u8_t){value->ptr, value->len}, 0, &written,
                                                         err);
}

bool exports_keyed_get(keyed_string_t *key, keyed_string_t *ret, keyed_error_code_t *err) {
    file_t file;
    keyed_tuple2_list_u8_bool_t found;
    if (!open_key(key, 0, &file, err) ||
        !wasi_filesystem_types_method_descriptor_read(file, UINT64_MAX, 0, &found, err)) {
        return false;
    }
    if (!found.f1) {
        abort();
    }
    *ret = (keyed_string_t){found.f0.ptr, found.f0.len};
    return true;
}

bool exports_keyed_are_same(keyed_string_t *key, keyed_string_t *other) {
    file_t files[2];
    keyed_error_code_t err;
    if (!open_key(key, 0, &files[0], &err) || !open_key(other, 0, &files[1], &err)) {
        abort();
    }
    return wasi_filesystem_types_method_descriptor_is_same_object(files[0], files[1]);
}
