#include "cli/describe.h"

#include "local/text.h"

struct quantity_text describe_quantity(enum quantity quantity, struct json_object *object, const char *key) {
    return quantity_format(quantity, document_number(object, key));
}

void describe_label(struct buf *out, const char *label) {
    buf_printf(out, "  %-16s", label);
}

void describe_list(struct buf *out, struct json_object *array, const char *none) {
    buf_put_text(out, document_count(array) ? "" : none);
    for (size_t i = 0; i < document_count(array); i++) {
        const char *name = document_text(document_item(array, i), "name");
        buf_put_text(out, i ? ", " : "");
        text_put_safe(out, slice_from_text(*name ? name : document_item_text(array, i)));
    }
}

void describe_call_limits(struct buf *out, struct json_object *limits) {
    describe_label(out, "Each call:");
    buf_printf(out, "%s, %s fuel, %s handles, %s table elements\n",
               describe_quantity(QUANTITY_DURATION, limits, "timeout_ms").text,
               describe_quantity(QUANTITY_COUNT, limits, "fuel").text,
               describe_quantity(QUANTITY_COUNT, limits, "max_handles").text,
               describe_quantity(QUANTITY_COUNT, limits, "max_table_elements").text);
    describe_label(out, "At once:");
    buf_printf(out, "%s calls, %s outbound connections\n", describe_quantity(QUANTITY_COUNT, limits, "max_calls").text,
               describe_quantity(QUANTITY_COUNT, limits, "max_connections").text);
}
