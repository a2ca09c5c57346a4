// Rows of text in aligned columns.
#pragma once

#include "base/buf.h"

#define TABLE_MAX_COLUMNS 12

struct table {
    struct buf cells;  // a tab after each, or a line feed after a row's last
};

// `heading` has a tab between its columns.
struct table table_new(const char *heading);
void table_free(struct table *table);

// The text may be anyone's.
void table_add(struct table *table, const char *text);
void table_end_row(struct table *table);

RESULT table_put(struct buf *out, const struct table *table, struct err *err);
