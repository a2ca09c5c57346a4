// The public functions that stream: uploads, downloads and searches.
#include "library/handle.h"

struct callback_source {
    struct source source;
    cloister_source *callback;
    void *context;
};

static result callback_read(struct source *source, struct slice *out, struct err *err) {
    struct callback_source *own = CONTAINER_OF(source, struct callback_source, source);
    struct cloister_bytes bytes = {0};
    REQUIRE(own->callback(own->context, &bytes), err, ERR_IO, "the source abandoned the upload");
    *out = slice_from_bytes(bytes);
    return OK;
}

static enum cloister_status put(struct cloister *handle, const char *collection, const char *name,
                                struct source *source) {
    result outcome = handle_begin(handle, &handle->err);
    if (!failed(outcome)) {
        outcome = docs_put(handle->manager, collection, name, source, &(struct slice){0}, &handle->err);
    }
    return handle_conclude(handle, outcome);
}

enum cloister_status cloister_docs_put(struct cloister *handle, const char *collection, const char *name,
                                       cloister_source *source, void *context, uint64_t length) {
    struct callback_source own = {{callback_read, length, "the source"}, source, context};
    return put(handle, collection, name, &own.source);
}

enum cloister_status cloister_docs_put_fd(struct cloister *handle, const char *collection, const char *name, int fd,
                                          uint64_t length) {
    struct fd_source file = {{fd_source_read, length, "the descriptor"}, fd, &handle->cancel};
    return put(handle, collection, name, &file.source);
}

enum cloister_status cloister_docs_put_batch(struct cloister *handle, const char *collection,
                                             const struct cloister_document *documents, size_t count) {
    result outcome = handle_begin(handle, &handle->err);
    if (!failed(outcome)) {
        outcome = docs_put_batch(handle->manager, collection, documents, count, &(struct slice){0}, &handle->err);
    }
    return handle_conclude(handle, outcome);
}

static result begin_stream(struct cloister *handle) {
    TRY(handle_begin(handle, &handle->err));
    frames_free(&handle->frames);
    handle->frames.client = handle->manager;
    return OK;
}

static result get(struct cloister *handle, const char *collection, const char *name, uint64_t offset, uint64_t length) {
    TRY(begin_stream(handle));
    TRY(docs_get(&handle->frames, collection, name, offset, length, &handle->err));
    handle->stream = STREAM_DOWNLOAD;
    return OK;
}

enum cloister_status cloister_docs_get(struct cloister *handle, const char *collection, const char *name,
                                       uint64_t offset, uint64_t length) {
    return handle_conclude(handle, get(handle, collection, name, offset, length));
}

static result read_download(struct cloister *handle, struct cloister_bytes *out) {
    REQUIRE(handle->stream == STREAM_DOWNLOAD, &handle->err, ERR_MALFORMED, "no download is under way");
    struct slice bytes = {0};
    TRY(docs_read(&handle->frames, &bytes, &handle->err));
    handle->stream = bytes.len ? STREAM_DOWNLOAD : STREAM_NONE;
    *out = bytes_from_slice(bytes);
    return OK;
}

enum cloister_status cloister_docs_read(struct cloister *handle, struct cloister_bytes *out) {
    *out = (struct cloister_bytes){0};
    return handle_conclude(handle, read_download(handle, out));
}

static result search(struct cloister *handle, const char *collection, const struct cloister_query *query) {
    TRY(begin_stream(handle));
    TRY(docs_search(&handle->frames, collection, query, &handle->err));
    handle->stream = STREAM_SEARCH;
    return OK;
}

enum cloister_status cloister_docs_search(struct cloister *handle, const char *collection,
                                          const struct cloister_query *query) {
    return handle_conclude(handle, search(handle, collection, query));
}

static result read_event(struct cloister *handle, bool may_wait, struct cloister_event *out) {
    REQUIRE(handle->stream == STREAM_SEARCH, &handle->err, ERR_MALFORMED, "no search is under way");
    TRY(docs_next(&handle->frames, may_wait, out, &handle->err));
    handle->stream = out->kind == CLOISTER_EVENT_END ? STREAM_NONE : STREAM_SEARCH;
    return OK;
}

enum cloister_status cloister_docs_next(struct cloister *handle, bool may_wait, struct cloister_event *out) {
    *out = (struct cloister_event){0};
    return handle_conclude(handle, read_event(handle, may_wait, out));
}
