// Bearer tokens that an owner issues and revokes, kept under one prefix of a store. Only their hashes are stored, and a
// token's id is the start of its hash.
#pragma once

#include "enclave/store/store.h"

#define TOKEN_ID_BYTES 8
#define TOKEN_LABEL_MAX_BYTES 128

struct token_id {
    uint8_t bytes[TOKEN_ID_BYTES];
};

struct token_table {
    struct store *store;
    struct slice prefix;
    size_t count_max;
    // For errors, such as "the app" and "call token".
    const char *holder;
    const char *noun;
    // Adds the members for the holder's own fields of a record. It may be NULL.
    void (*describe)(struct slice record, struct buf *out);
};

// Leaves the cursor on the token's record, or without an entry.
RESULT token_table_find(const struct token_table *table, struct slice token, struct store_cursor *cursor,
                        struct err *err);
// The id of the token that token_table_find has found.
struct token_id token_table_id(const struct token_table *table, const struct store_cursor *cursor);
// Writes an object for each token.
RESULT token_table_list(const struct token_table *table, struct buf *out, struct err *err);

// These two leave the batch for the caller to commit, under a lock of its own.
//
// The token is `start` and then random digits, and its record starts with `fields`. `out` gets an object, left open.
RESULT token_table_issue(const struct token_table *table, struct slice start, struct slice label, struct slice fields,
                         struct store_batch *batch, struct buf *out, struct err *err);
RESULT token_table_revoke(const struct token_table *table, struct slice id, struct store_batch *batch, struct err *err);
