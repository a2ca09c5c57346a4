// The routes of docs/documents.md. A `reply` is JSON, and lasts until the client's next request.
#pragma once

#include "client/frames.h"

#define DOCS_NAME_MAX_BYTES 1024
#define DOCS_PAGE_MAX 1000

enum docs_verb {
    DOCS_COLLECTIONS,
    DOCS_CREATE,
    DOCS_DESTROY,
    DOCS_LIST,
    DOCS_REMOVE,
    DOCS_REMOVE_PREFIX,
    DOCS_ISSUE_TOKEN,
    DOCS_TOKENS,
    DOCS_REVOKE_TOKEN,
    DOCS_GRANT,
    DOCS_GRANTS,
    DOCS_REVOKE_GRANT,
};

// Leave out what the verb does not take.
struct docs_order {
    enum docs_verb verb;
    const char *collection;
    const char *item;  // a document, a token's id or an app
    const char *prefix;
    const char *after;
    uint64_t limit;
    const char *label;
    const char *tenant;
    bool may_write;
};

static inline struct slice slice_from_bytes(struct cloister_bytes bytes) {
    return slice_new(bytes.data, bytes.len);
}

static inline struct cloister_bytes bytes_from_slice(struct slice slice) {
    return (struct cloister_bytes){slice.data, slice.len};
}

RESULT docs_check_name(struct slice name, struct err *err);
// Adds the path of a collection, followed by `rest` and, unless it is NULL, the item.
RESULT docs_put_path(struct buf *target, const char *collection, const char *rest, const char *item, struct err *err);

RESULT docs_ask(struct client *client, const struct docs_order *order, struct slice *reply, struct err *err);

RESULT docs_put(struct client *client, const char *collection, const char *name, struct source *source,
                struct slice *reply, struct err *err);
RESULT docs_put_batch(struct client *client, const char *collection, const struct cloister_document *documents,
                      size_t count, struct slice *reply, struct err *err);

// These start a reply, which `frames` then reads. See cloister.h.
RESULT docs_get(struct frames *frames, const char *collection, const char *name, uint64_t offset, uint64_t length,
                struct err *err);
RESULT docs_search(struct frames *frames, const char *collection, const struct cloister_query *query, struct err *err);
// Gives no bytes only at the end.
RESULT docs_read(struct frames *frames, struct slice *out, struct err *err);
RESULT docs_next(struct frames *frames, bool may_wait, struct cloister_event *out, struct err *err);
