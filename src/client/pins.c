#include "client/pins.h"

#include "client/document.h"

#include <stdio.h>
#include <string.h>

#define HASH_BYTES (PINS_HEX_BYTES / 2)
#define SHORT_WIDTH 16

void pins_set_bytes(char pin[PINS_HEX_BYTES], struct slice bytes) {
    ASSERT(bytes.len == HASH_BYTES);
    for (size_t i = 0; i < HASH_BYTES; i++) {
        (void)snprintf(pin + 2 * i, sizeof "ff", "%02x", bytes.data[i]);
    }
}

bool pins_set_hex(char pin[PINS_HEX_BYTES], struct slice digits) {
    uint8_t bytes[HASH_BYTES];
    if (!slice_to_bytes_from_hex(digits, bytes, sizeof bytes)) {
        return false;
    }
    pins_set_bytes(pin, SLICE_OF(bytes));
    return true;
}

static void put_value(struct buf *out, const char *value, int width) {
    buf_printf(out, "%.*s%s", width, *value ? value : "(none)", strlen(value) > (size_t)width ? "..." : "");
}

static bool put_change(struct buf *out, const char *name, const char *required, const char *seen, int width) {
    if (strcmp(required, seen) == 0) {
        return false;
    }
    buf_printf(out, "  %s is ", PRINTABLE(slice_from_text(name)));
    put_value(out, PRINTABLE(slice_from_text(seen)), width);
    buf_put_text(out, ", not ");
    put_value(out, PRINTABLE(slice_from_text(required)), width);
    buf_put_u8(out, '\n');
    return true;
}

static void put_changed_settings(struct buf *out, const char *required, const char *seen, int width) {
    DEFER(json_object_putp) struct json_object *before = NULL;
    DEFER(json_object_putp) struct json_object *after = NULL;
    struct err unused;
    bool is_explained = false;
    if (!failed(document_parse(slice_from_text(required), &before, &unused)) &&
        !failed(document_parse(slice_from_text(seen), &after, &unused))) {
        struct json_object_iter each;
        json_object_object_foreachC(after, each) {
            is_explained |=
                put_change(out, each.key, document_text(before, each.key), document_text(after, each.key), width);
        }
        json_object_object_foreachC(before, each) {
            if (!document_member(after, each.key)) {
                is_explained |= put_change(out, each.key, document_text(before, each.key), "", width);
            }
        }
    }
    buf_put_text(out, is_explained ? "" : "  the security settings differ\n");
}

bool pins_put_differences(struct buf *out, const struct pins *required, const struct pins *seen, int width) {
    bool differs = *required->mrenclave && put_change(out, "MRENCLAVE", required->mrenclave, seen->mrenclave, width);
    // The very text decides, as it does for the key that seals tenants' state.
    if (*required->settings && strcmp(required->settings, seen->settings) != 0) {
        put_changed_settings(out, required->settings, seen->settings, width);
        differs = true;
    }
    differs |=
        *required->operator_id && put_change(out, "the operator", required->operator_id, seen->operator_id, width);
    differs |= *required->code_hash && put_change(out, "the app's code", required->code_hash, seen->code_hash, width);
    return differs;
}

result pins_check(const struct pins *required, const struct pins *seen, struct err *err) {
    DEFER(buf_free) struct buf lines = buf_with_limit(MIB);
    if (!pins_put_differences(&lines, required, seen, SHORT_WIDTH)) {
        return OK;
    }
    TRY(buf_finish(&lines, "the list of differences", err));
    // Whole lines, and few enough of them to leave room for the caller's advice.
    struct slice all = buf_slice(&lines);
    struct slice shown = slice_take_up_to(&all, ERR_MESSAGE_MAX / 2);
    struct slice cut;
    (void)!slice_split_last(shown, '\n', &shown, &cut);
    return FAIL(err, ERR_CONFLICT, "the server is not as pinned:\n%.*s%s", (int)shown.len, shown.data,
                all.len ? "\n  and more" : "");
}
