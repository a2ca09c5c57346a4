// The public functions that manage collections: one request, and a short reply.
#include "library/handle.h"

#include <stdlib.h>
#include <string.h>

#define ORDER(...) (&(struct docs_order){__VA_ARGS__})

static const char *first_text(struct json_object *object, const char *key, const char *other) {
    return *document_text(object, key) ? document_text(object, key) : document_text(object, other);
}

static struct cloister_entry read_entry(struct json_object *object) {
    return (struct cloister_entry){
        .name = first_text(object, document_member(object, "app") ? "app" : "name", "label"),
        .id = first_text(object, "id", "app_id"),
        .tenant = first_text(object, "tenant", "tenant_id"),
        .token = document_text(object, "token"),
        .bytes = document_number(object, "bytes"),
        // It has at most one of these.
        .time = document_number(object, "created_at") + document_number(object, "stored_at") +
                document_number(object, "issued_at"),
        .may_write = strcmp(document_text(object, "access"), "write") == 0,
    };
}

// The last reply is kept until this one has come, since the order may point into it.
static result ask(struct cloister *handle, const struct docs_order *order, struct err *err) {
    TRY(handle_begin(handle, err));
    struct slice reply = {0};
    TRY(docs_ask(handle->manager, order, &reply, err));
    json_object_put(TAKE(handle->reply));
    return document_parse(reply, &handle->reply, err);
}

// The entries are under `key`, or without one the reply is the only entry.
static result fill_list(struct cloister *handle, const struct docs_order *order, const char *key,
                        struct cloister_list *out, struct err *err) {
    TRY(ask(handle, order, err));
    struct json_object *items = key ? document_member(handle->reply, key) : NULL;
    size_t count = key ? document_count(items) : 1;
    free(handle->entries);
    handle->entries = calloc(max_u64(count, 1), sizeof *handle->entries);
    REQUIRE_MEMORY(handle->entries, err);
    for (size_t i = 0; i < count; i++) {
        handle->entries[i] = read_entry(key ? document_item(items, i) : handle->reply);
    }
    const char *next = document_text(handle->reply, "next");
    *out = (struct cloister_list){handle->entries, count, *next ? next : NULL};
    return OK;
}

static enum cloister_status list(struct cloister *handle, const struct docs_order *order, const char *key,
                                 struct cloister_list *out) {
    *out = (struct cloister_list){0};
    return handle_conclude(handle, fill_list(handle, order, key, out, &handle->err));
}

static enum cloister_status change(struct cloister *handle, const struct docs_order *order) {
    return handle_conclude(handle, ask(handle, order, &handle->err));
}

enum cloister_status cloister_docs_create(struct cloister *handle, const char *collection) {
    return change(handle, ORDER(DOCS_CREATE, collection));
}

enum cloister_status cloister_docs_collections(struct cloister *handle, struct cloister_list *out) {
    return list(handle, ORDER(DOCS_COLLECTIONS), "collections", out);
}

enum cloister_status cloister_docs_destroy(struct cloister *handle, const char *collection) {
    return change(handle, ORDER(DOCS_DESTROY, collection));
}

enum cloister_status cloister_docs_list(struct cloister *handle, const char *collection, const char *prefix,
                                        const char *after, uint32_t limit, struct cloister_list *out) {
    return list(handle, ORDER(DOCS_LIST, collection, .prefix = prefix, .after = after, .limit = limit), "documents",
                out);
}

enum cloister_status cloister_docs_remove(struct cloister *handle, const char *collection, const char *name) {
    return change(handle, ORDER(DOCS_REMOVE, collection, name));
}

enum cloister_status cloister_docs_remove_prefix(struct cloister *handle, const char *collection, const char *prefix,
                                                 uint64_t *count) {
    enum cloister_status status = change(handle, ORDER(DOCS_REMOVE_PREFIX, collection, .prefix = prefix));
    *count = status == CLOISTER_OK ? document_number(handle->reply, "documents") : 0;
    return status;
}

enum cloister_status cloister_docs_issue_token(struct cloister *handle, const char *collection, const char *label,
                                               bool may_write, struct cloister_list *out) {
    return list(handle, ORDER(DOCS_ISSUE_TOKEN, collection, .label = label, .may_write = may_write), NULL, out);
}

enum cloister_status cloister_docs_tokens(struct cloister *handle, const char *collection, struct cloister_list *out) {
    return list(handle, ORDER(DOCS_TOKENS, collection), "tokens", out);
}

enum cloister_status cloister_docs_revoke_token(struct cloister *handle, const char *collection, const char *id) {
    return change(handle, ORDER(DOCS_REVOKE_TOKEN, collection, id));
}

enum cloister_status cloister_docs_grant(struct cloister *handle, const char *collection, const char *app,
                                         const char *tenant, bool may_write) {
    return change(handle, ORDER(DOCS_GRANT, collection, app, .tenant = tenant, .may_write = may_write));
}

enum cloister_status cloister_docs_grants(struct cloister *handle, const char *collection, struct cloister_list *out) {
    return list(handle, ORDER(DOCS_GRANTS, collection), "grants", out);
}

enum cloister_status cloister_docs_revoke_grant(struct cloister *handle, const char *collection, const char *app) {
    return change(handle, ORDER(DOCS_REVOKE_GRANT, collection, app));
}
