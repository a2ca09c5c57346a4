#include "enclave/guest/docs.h"

#include "enclave/docs/changes.h"
#include "enclave/docs/grants.h"
#include "enclave/docs/upload.h"
#include "enclave/guest/call.h"
#include "enclave/guest/docs_search.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/task/sliced.h"

#include <inttypes.h>

#define LISTED_MAX 256
#define READ_MAX_BYTES (16 * MIB)

#define ERROR "variant{not-found: string, denied: string, other: string}"
#define LISTING "record{documents: list<record{name: string, bytes: u64, stored-at: u64}>, next: option<string>}"
#define QUERY                                                                                                          \
    "record{patterns: list<list<u8>>, options: flags{fixed, ignore-case, words, line-numbers}, "                       \
    "report: enum{lines, counts, names, occurrences}, max-count: u64, prefix: string, after: string}"
#define LINE "record{number: u64, offset: u64, text: list<u8>, is-cut: bool}"
#define FINDINGS                                                                                                       \
    "record{documents: list<record{document: string, count: u64, lines: list<" LINE ">}>, next: option<string>}"

enum error_case {
    ERROR_NOT_FOUND,
    ERROR_DENIED,
    ERROR_OTHER
};

struct operation {
    const struct host_call *call;
    const struct app *app;
    struct collection *collection;
    struct place ok;
    bool has_guest_failed;
};

struct handler {
    result (*run)(struct operation *operation, struct err *err);
    enum collection_access access;  // 0 for the one function that has no collection yet
};

static void drop_collection(void *context, void *object) {
    (void)context;
    collection_drop(object);
}

static const struct host_resource collection_resource = {"collection", drop_collection};

// For whatever runs the guest. Once that has failed, the guest cannot be told anything.
static result in_guest(struct operation *operation, result outcome) {
    operation->has_guest_failed = failed(outcome);
    return outcome;
}

// Copies a string argument, since guest memory may move while the answer is written.
static result read_name(const struct operation *operation, uint32_t index, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(DOCUMENT_NAME_MAX_BYTES);
    struct slice text;
    TRY(value_string(host_argument(operation->call, index), &spare, &text, err));
    *out = buf_with_limit(DOCUMENT_NAME_MAX_BYTES);
    buf_put(out, text);
    return buf_finish(out, "the name", err);
}

static result open_collection(struct operation *operation, struct err *err) {
    DEFER(buf_free) struct buf path = {0};
    struct collection *collection = NULL;
    TRY(read_name(operation, 0, &path, err));
    TRY(grant_open(operation->app, buf_slice(&path), &collection, err));
    return in_guest(operation, place_resource(operation->ok, &collection_resource, collection, err));
}

static result place_listing(struct place place, struct slice listed, size_t count, bool has_more, struct err *err) {
    struct place_list documents;
    TRY(place_list(place_field(place, 0), count, &documents, err));
    struct document document = {0};
    for (uint32_t i = 0; i < count; i++) {
        ASSERT(document_take(&listed, &document));
        struct place element = place_element(documents, i);
        TRY(place_string(place_field(element, 0), document.name, err));
        place_unsigned(place_field(element, 1), document.place.size);
        place_unsigned(place_field(element, 2), document.place.stored_at);
    }
    struct place next = place_case(place_field(place, 1), has_more ? CASE_SOME : CASE_NONE);
    return has_more ? place_string(next, document.name, err) : OK;
}

static result list(struct operation *operation, struct err *err) {
    DEFER(buf_free) struct buf prefix = {0};
    DEFER(buf_free) struct buf after = {0};
    TRY(read_name(operation, 1, &prefix, err));
    TRY(read_name(operation, 2, &after, err));
    DEFER(document_cursor_end) struct document_cursor cursor = {0};
    DEFER(buf_free) struct buf listed = buf_with_limit(2 * DOCUMENT_NAME_MAX_BYTES * LISTED_MAX);
    TRY(document_seek(&cursor, operation->collection, buf_slice(&prefix), buf_slice(&after), err));
    size_t count = 0;
    for (; cursor.has_document && count < LISTED_MAX; count++) {
        document_put(&listed, &cursor.document);
        TRY(document_next(&cursor, err));
    }
    TRY(buf_finish(&listed, "the list of documents", err));
    return in_guest(operation, place_listing(operation->ok, buf_slice(&listed), count, cursor.has_document, err));
}

static result read_range(struct operation *operation, struct err *err) {
    DEFER(buf_free) struct buf name = {0};
    DEFER(document_reader_end) struct document_reader reader = {0};
    struct document document;
    TRY(read_name(operation, 1, &name, err));
    TRY(document_find(operation->collection, buf_slice(&name), &document, err));
    TRY(document_reader_begin(&reader, operation->collection, &document.place, NULL, err));
    document_reader_aim(&reader, &document, value_unsigned(host_argument(operation->call, 2)),
                        value_unsigned(host_argument(operation->call, 3)), 0);
    REQUIRE(reader.left <= READ_MAX_BYTES, err, ERR_LIMIT, "this would read %" PRIu64 " bytes, and the limit is %zu",
            reader.left, READ_MAX_BYTES);
    struct place_list bytes;
    TRY(in_guest(operation, place_list(operation->ok, reader.left, &bytes, err)));
    for (size_t done = 0; reader.left;) {
        struct slice piece;
        TRY(document_read(&reader, &piece, err));
        TRY(sliced_copy(place_list_bytes(bytes) + done, piece, err));
        done += piece.len;
    }
    return OK;
}

static result search(struct operation *operation, struct err *err) {
    DEFER(guest_findings_free) struct guest_findings findings = {0};
    TRY(guest_search(operation->collection, operation->app->tenant, host_argument(operation->call, 1), &findings, err));
    return in_guest(operation, guest_findings_place(&findings, operation->ok, err));
}

static result write_document(struct operation *operation, struct err *err) {
    DEFER(buf_free) struct buf name = {0};
    DEFER(upload_end) struct upload upload = {.collection = operation->collection};
    struct slice contents;
    TRY(read_name(operation, 1, &name, err));
    TRY(value_bytes(host_argument(operation->call, 2), &contents, err));
    TRY(upload_begin_document(&upload, buf_slice(&name), contents.len, err));
    TRY(upload_write(&upload, contents, err));
    TRY(upload_end_document(&upload, err));
    return upload_commit(&upload, err);
}

static result remove_document(struct operation *operation, struct err *err) {
    DEFER(buf_free) struct buf name = {0};
    TRY(read_name(operation, 1, &name, err));
    return changes_remove(operation->collection, buf_slice(&name), err);
}

static result run_granted(struct operation *operation, const struct handler *handler, struct err *err) {
    if (handler->access) {
        void *collection = NULL;
        TRY(value_resource(host_argument(operation->call, 0), &collection_resource, &collection, err));
        operation->collection = collection;
        TRY(grant_check(collection, operation->app, handler->access, err));
    }
    return handler->run(operation, err);
}

static result serve(const struct host_call *call, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_STORE);
    const struct guest_call *guest = call->context;
    struct operation operation = {call, guest->app, .ok = place_case(call->result, CASE_OK)};
    result outcome = run_granted(&operation, call->data, err);
    // Tampering ends the call, so that no guest can overlook it.
    if (!failed(outcome) || operation.has_guest_failed || outcome.code == ERR_TRAP || outcome.code == ERR_HOST) {
        return outcome;
    }
    struct err refusal = *err;
    // A guest is not told that its own call is over.
    TRY(task_step(0, err));
    enum error_case which = refusal.code == ERR_NOT_FOUND ? ERROR_NOT_FOUND : ERROR_OTHER;
    which = refusal.code == ERR_DENIED ? ERROR_DENIED : which;
    return place_string(place_case(place_case(call->result, CASE_ERROR), which), slice_from_text(refusal.message), err);
}

#define FUNCTION(name, parameters, ok, ...)                                                                            \
    {                                                                                                                  \
        name, "(" parameters ") -> result<" ok ", " ERROR ">", serve, .may_wait = true, &(const struct handler) {      \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }
#define METHOD(name, parameters, ...)                                                                                  \
    FUNCTION("[method]collection." name, "borrow<collection>, " parameters, __VA_ARGS__)

const struct host_interface cloister_docs_collections = {
    "cloister:docs/collections@0.1.0",
    WASI_FUNCTIONS(FUNCTION("open", "string", "own<collection>", open_collection),
                   METHOD("list", "string, string", LISTING, list, COLLECTION_READ),
                   METHOD("read", "string, u64, u32", "list<u8>", read_range, COLLECTION_READ),
                   METHOD("search", QUERY, FINDINGS, search, COLLECTION_READ),
                   METHOD("write", "string, list<u8>", "_", write_document, COLLECTION_WRITE),
                   METHOD("remove", "string", "_", remove_document, COLLECTION_WRITE)),
    WASI_RESOURCES(&collection_resource),
};
