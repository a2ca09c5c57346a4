#include "enclave/apps/config.h"

#include "base/utf8.h"
#include "enclave/store/record.h"
#include "wire/json_write.h"

#define FIELD_FRAME_BYTES (2 * sizeof(uint32_t))

static bool is_valid_name(struct slice name) {
    for (size_t i = 0; i < name.len; i++) {
        uint8_t byte = name.data[i];
        bool may_start = (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') || byte == '_';
        if (!may_start && !(i && ((byte >= '0' && byte <= '9') || byte == '-' || byte == '.'))) {
            return false;
        }
    }
    return name.len && name.len <= CONFIG_NAME_MAX_BYTES;
}

static result add(struct buf *config, struct slice name, struct slice value, struct err *err) {
    REQUIRE(is_valid_name(name), err, ERR_MALFORMED,
            "'%s' cannot be a setting's name: use 1 to %d letters, digits, '_', '-' and '.', starting with a letter "
            "or '_'",
            PRINTABLE(name), CONFIG_NAME_MAX_BYTES);
    REQUIRE(utf8_is_valid(value) && !slice_contains(value, 0), err, ERR_MALFORMED,
            "the value of the setting '%s' must be UTF-8 without NUL", PRINTABLE(name));
    size_t count = 0;
    size_t text_bytes = name.len + value.len;
    for (struct slice rest = buf_slice(config), other, its_value; record_take(&rest, &other, &its_value); count++) {
        REQUIRE(!slice_equal(other, name), err, ERR_MALFORMED, "the setting '%s' is given twice", PRINTABLE(name));
        text_bytes += other.len + its_value.len;
    }
    REQUIRE(count < CONFIG_ENTRIES_MAX, err, ERR_LIMIT, "there are more settings than the limit of %d",
            CONFIG_ENTRIES_MAX);
    REQUIRE(text_bytes <= CONFIG_TEXT_MAX_BYTES, err, ERR_LIMIT,
            "the settings' names and values are longer than the limit of %zu bytes; a secret can be larger",
            CONFIG_TEXT_MAX_BYTES);
    config->limit = CONFIG_TEXT_MAX_BYTES + CONFIG_ENTRIES_MAX * FIELD_FRAME_BYTES;
    buf_put_prefixed(config, name);
    buf_put_prefixed(config, value);
    return buf_finish(config, "the settings", err);
}

result config_add(struct buf *config, struct slice assignment, struct err *err) {
    struct slice name;
    struct slice value;
    REQUIRE(slice_split(assignment, '=', &name, &value), err, ERR_MALFORMED, "--set takes KEY=VALUE, not '%s'",
            PRINTABLE(assignment));
    return add(config, name, value, err);
}

result config_add_all(struct buf *config, struct slice fields, struct err *err) {
    for (struct slice name, value; record_take(&fields, &name, &value);) {
        TRY(add(config, name, value, err));
    }
    return OK;
}

void config_put_json(struct slice config, struct buf *out) {
    json_open(out, '{');
    for (struct slice name, value; record_take(&config, &name, &value);) {
        json_string(out, name);
        buf_put_u8(out, ':');
        json_string(out, value);
    }
    json_close(out, '}');
}
