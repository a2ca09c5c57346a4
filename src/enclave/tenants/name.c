#include "enclave/tenants/name.h"

static bool is_valid(struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];
        if (!(byte >= 'a' && byte <= 'z') && !(byte >= '0' && byte <= '9') && !(i && (byte == '-' || byte == '_'))) {
            return false;
        }
    }
    return text.len > 0;
}

result name_parse(struct slice text, const char *kind, struct name *out, struct err *err) {
    *out = (struct name){0};
    REQUIRE(slice_to_text(text, out->text, sizeof out->text) && is_valid(text), err, ERR_MALFORMED,
            "'%s' cannot be the name of %s: use 1 to %d lower-case letters, digits, '-' and '_', starting with a "
            "letter or digit",
            PRINTABLE(text), kind, NAME_MAX_BYTES);
    return OK;
}
