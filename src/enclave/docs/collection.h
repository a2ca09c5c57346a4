// A tenant's collections of documents. All that one holds lies in the tenant's store under its random id, which no
// later collection has, so one of the same name starts without documents, tokens or grants. These wait for the disk.
#pragma once

#include "enclave/auth/token_table.h"
#include "enclave/tenants/tenant.h"

#define COLLECTIONS_MAX 1024

struct collection_id {
    uint8_t bytes[16];
};

// It is in memory only while somebody holds it. A request that came with a token holds a *loan*: a copy that refers to
// the original for all that changes, and that stops working when the token is revoked.
struct collection {
    struct tenant *tenant;  // held
    struct name name;
    struct collection_id id;
    struct key key;
    uint64_t created_at;
    struct collection *original;  // itself, unless it is a loan; then it is held
    size_t references;

    // Of an original.
    struct lock changing;  // every writer holds it from its first read to its commit
    bool is_removed;
    struct tree_node node;
    struct list loans;

    // Of a loan.
    struct token_id token;
    bool is_recalled;
    struct list_node loan_node;
};

// These letters are stored.
enum collection_part {
    COLLECTION_DOCUMENT = 'd',
    COLLECTION_GRANT = 'g',
    COLLECTION_PACK_USERS = 'n',
    COLLECTION_PACK = 'p',
    COLLECTION_TOKEN = 't',
};

// What a token or a grant allows. These numbers are stored.
enum collection_access {
    COLLECTION_READ = 1,
    COLLECTION_WRITE = 2,
};

// The caller holds what these two give. ERR_NOT_FOUND if there is none to open.
RESULT collection_open(struct tenant *tenant, struct slice name, struct collection **out, struct err *err);
RESULT collection_create(struct tenant *tenant, struct slice name, struct collection **out, bool *is_new,
                         struct err *err);
struct collection *collection_hold(struct collection *collection);
void collection_drop(struct collection *collection);
DEFINE_FREEP(struct collection, collection_drop)

// Neither waits. The caller holds the loan.
RESULT collection_lend(struct collection *collection, const struct token_id *token, struct collection **out,
                       struct err *err);
void collection_recall(struct collection *collection, const struct token_id *token);

// Its contents are deleted in the background.
RESULT collection_remove(struct collection *collection, struct err *err);

// Fails if it has been removed or recalled, or as tenant_check_active does. Whoever reads for long asks again as it
// goes, and at the end, since a removal would otherwise look like a shorter answer.
RESULT collection_check(const struct collection *collection, struct err *err);
// Takes `changing`, and then checks.
RESULT collection_lock(struct collection *collection, struct lock_turn *turn, struct err *err);

// Builds a key in `room`, and returns it.
struct slice collection_key(const struct collection_id *id, enum collection_part part, struct slice name,
                            struct store_key *room);
// The name in such a key.
struct slice collection_key_name(struct slice key);

// Writes a JSON object, and leaves it open.
void collection_describe(const struct collection *collection, struct buf *out);
// Writes the elements of a JSON array.
RESULT collections_list(struct tenant *tenant, struct buf *out, struct err *err);

// "read" or "write".
const char *collection_access_name(enum collection_access access);
// The access in a token's or a grant's record.
enum collection_access collection_access_of(struct slice record);
