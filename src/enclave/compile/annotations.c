#include "enclave/compile/annotations.h"

#include "enclave/component/binary.h"

#include <string.h>

#define CUSTOM_SECTION 0
#define SECTION_NAME "package-docs"

result annotations_from_json(struct lookup object, struct buf *out, struct err *err) {
    struct lookup_walk walk;
    TRY(lookup_first(object, &walk, err));
    while (walk.has_item) {
        struct json_string value;
        REQUIRE(walk.item.kind == JSON_STRING, err, ERR_MALFORMED, "the value of '%s' is not a string",
                PRINTABLE(walk.key.raw));
        TRY(lookup_string(walk.item, &value, err));
        TRY(lookup_append_prefixed(out, walk.key, "the list of annotations", err));
        TRY(lookup_append_prefixed(out, value, "the list of annotations", err));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}

static result read_object(struct slice text, struct buf *out, struct err *err) {
    struct lookup object;
    TRY(lookup_checked_object(text, "its text", &object, err));
    return annotations_from_json(object, out, err);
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
        return !has_version_byte &&
                       (mentions(text, "\"auth:") || mentions(text, "\"egress\"") || mentions(text, "\"config-api\""))
                   ? read
                   : OK;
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
