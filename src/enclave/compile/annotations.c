#include "enclave/compile/annotations.h"

#include "enclave/component/binary.h"
#include "enclave/json/lookup.h"

#include <string.h>

#define CUSTOM_SECTION 0
#define SECTION_NAME "package-docs"

static void put_string(struct buf *out, struct json_string string) {
    buf_put_u32(out, (uint32_t)string.len);
    lookup_put_string(out, string);
}

static result read_object(struct slice text, struct buf *out, struct err *err) {
    struct lookup object;
    struct lookup_walk walk;
    TRY(lookup_checked_object(text, "its text", &object, err));
    TRY(lookup_first(object, &walk, err));
    while (walk.has_item) {
        struct json_string value;
        REQUIRE(walk.item.kind == JSON_STRING, err, ERR_MALFORMED, "the value of '%s' is not a string",
                PRINTABLE(walk.key.raw));
        TRY(lookup_string(walk.item, &value, err));
        put_string(out, walk.key);
        put_string(out, value);
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static bool mentions(struct slice text, const char *words) {
    return text.len && memmem(text.data, text.len, words, strlen(words));
}

// WIT tools put a format of their own under the same name, which starts with a version byte or nests objects. It is
// passed over, but a damaged object of annotations is not: the app would be left open.
static result add_section(struct slice text, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf fields = buf_with_limit(ANNOTATIONS_MAX_BYTES);
    result read = read_object(text, &fields, err);
    if (read.code == ERR_MALFORMED) {
        bool has_version_byte = text.len && text.data[0] < '\t';
        return !has_version_byte && (mentions(text, "\"auth:") || mentions(text, "\"egress\"")) ? read : OK;
    }
    TRY(read);
    TRY(buf_finish(&fields, "the list of annotations", err));
    buf_put(out, buf_slice(&fields));
    return buf_finish(out, "the list of annotations", err);
}

result annotations_extract(struct slice wasm, struct buf *out, struct err *err) {
    struct binary sections = binary_sections(wasm);
    while (sections.rest.len && !sections.has_failed) {
        uint8_t id = binary_byte(&sections);
        struct binary section = {binary_sized(&sections)};
        if (id == CUSTOM_SECTION && slice_is(binary_sized(&section), SECTION_NAME)) {
            TRY_CTX(add_section(section.rest, out, err), err, "the section " SECTION_NAME);
        }
    }
    return binary_finish(&sections, err);
}
