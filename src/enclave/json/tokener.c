// When malloc fails, json-c 0.16's parser crashes, or carries on without a member or with part of a string. A rule that
// has lost a member may allow more than its owner wrote. So the linker sends every parse here (--wrap, in
// cmake/product.cmake), where it runs on an overdraft, and fails with json_tokener_error_size if it has drawn on that.
#include "base/slice.h"
#include "enclave/memory/overdraft.h"

#include <json-c/json.h>

// "{}," takes about 800 bytes, so a piece can overdraw little.
#define PIECE_MIN_BYTES 64

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
__typeof__(json_tokener_parse_ex) __real_json_tokener_parse_ex, __wrap_json_tokener_parse_ex;

// Between two of these bytes there is at most one value, and none of them is part of a number, a word or an escape.
static struct slice take_piece(struct slice *text) {
    size_t len = PIECE_MIN_BYTES;
    while (len < text->len && !slice_contains(SLICE(",:[{"), text->data[len - 1])) {
        len++;
    }
    return slice_take_up_to(text, len);
}

__attribute__((used)) struct json_object *__wrap_json_tokener_parse_ex(struct json_tokener *tokener, const char *text,
                                                                       int len) {
    ASSERT(len >= 0);
    struct slice rest = slice_new(text, (size_t)len);
    struct json_object *value = NULL;
    int parsed_len = 0;
    do {
        struct slice piece = take_piece(&rest);
        overdraft_open();
        value = __real_json_tokener_parse_ex(tokener, (const char *)piece.data, (int)piece.len);
        parsed_len += tokener->char_offset;
        if (!overdraft_close()) {
            json_object_put(TAKE(value));
            tokener->err = json_tokener_error_size;
        }
    } while (rest.len && tokener->err == json_tokener_continue);
    tokener->char_offset = parsed_len;
    return value;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
