#include "cli/kit/table.h"

#include "cli/kit/output.h"
#include "local/text.h"

#define GAP 2

struct table table_new(const char *heading) {
    struct table table = {.cells = buf_with_limit(OUTPUT_MAX_BYTES)};
    buf_printf(&table.cells, "%s\n", heading);
    return table;
}

void table_free(struct table *table) {
    buf_free(&table->cells);
}

void table_add(struct table *table, const char *text) {
    text_put_safe(&table->cells, slice_from_text(text));
    buf_put_u8(&table->cells, '\t');
}

void table_end_row(struct table *table) {
    buf_shorten(&table->cells, table->cells.failure ? 0 : 1);
    buf_put_u8(&table->cells, '\n');
}

static void measure(struct slice rows, size_t widths[TABLE_MAX_COLUMNS]) {
    while (rows.len) {
        struct slice row = slice_take_field(&rows, '\n');
        for (size_t column = 0; row.len; column++) {
            ASSERT(column < TABLE_MAX_COLUMNS);
            widths[column] = max_u64(widths[column], slice_take_field(&row, '\t').len);
        }
    }
}

result table_put(struct buf *out, const struct table *table, struct err *err) {
    TRY(buf_finish(&table->cells, "the table", err));
    size_t widths[TABLE_MAX_COLUMNS] = {0};
    measure(buf_slice(&table->cells), widths);
    for (struct slice rows = buf_slice(&table->cells); rows.len;) {
        struct slice row = slice_take_field(&rows, '\n');
        for (size_t column = 0; row.len; column++) {
            struct slice cell = slice_take_field(&row, '\t');
            buf_put(out, cell);
            buf_printf(out, "%*s", row.len ? (int)(widths[column] + GAP - cell.len) : 0, "");
        }
        buf_put_u8(out, '\n');
    }
    return OK;
}
