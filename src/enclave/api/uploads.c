// The routes that store documents, one or a batch.

#include "enclave/api/handlers.h"
#include "enclave/docs/upload.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <string.h>

// A body, taken in parts that its pieces need not respect.
struct inflow {
    struct exchange *exchange;
    struct slice piece;
};

// Leaves `piece` empty only at the end of the body.
static result fill(struct inflow *inflow, struct err *err) {
    return inflow->piece.len ? OK : exchange_read(inflow->exchange, &inflow->piece, err);
}

static result take_some(struct inflow *inflow, uint64_t wanted, struct slice *part, struct err *err) {
    TRY(fill(inflow, err));
    REQUIRE(inflow->piece.len, err, ERR_MALFORMED, "the batch ends in the middle of a document");
    *part = slice_take_up_to(&inflow->piece, wanted);
    return OK;
}

static result take_copy(struct inflow *inflow, void *out, size_t len, struct err *err) {
    for (size_t done = 0; done < len;) {
        struct slice part;
        TRY(take_some(inflow, len - done, &part, err));
        memcpy((uint8_t *)out + done, part.data, part.len);
        done += part.len;
    }
    return OK;
}

static result store_next_document(struct inflow *inflow, struct upload *upload, struct err *err) {
    uint32_t name_len = 0;
    uint64_t size = 0;
    uint8_t name[DOCUMENT_NAME_MAX_BYTES];
    TRY(take_copy(inflow, &name_len, sizeof name_len, err));
    TRY(take_copy(inflow, &size, sizeof size, err));
    REQUIRE(name_len <= sizeof name, err, ERR_LIMIT, "a document's name has %" PRIu32 " bytes, and the limit is %zu",
            name_len, sizeof name);
    TRY(take_copy(inflow, name, name_len, err));
    TRY(upload_begin_document(upload, slice_new(name, name_len), min_u64(size, UPLOAD_SIZE_UNKNOWN - 1), err));
    while (size) {
        struct slice part;
        TRY(take_some(inflow, size, &part, err));
        TRY(upload_write(upload, part, err));
        size -= part.len;
    }
    return upload_end_document(upload, err);
}

static result store_batch(struct exchange *exchange, struct upload *upload, struct err *err) {
    DEFER(exchange_end_bulk) struct exchange *bulk = exchange_begin_bulk(exchange);
    struct inflow inflow = {bulk};
    for (;;) {
        TRY(fill(&inflow, err));
        if (!inflow.piece.len) {
            return upload_commit(upload, err);
        }
        TRY(store_next_document(&inflow, upload, err));
    }
}

result uploads_post(struct api_request *request, struct err *err) {
    TRY(api_open_collection(request, err));
    DEFER(upload_end) struct upload upload = {.collection = request->collection};
    TRY_CTX(store_batch(request->exchange, &upload, err), err, "after the first %" PRIu64 " documents were stored",
            upload.documents);
    json_open(&request->reply, '{');
    json_member_u64(&request->reply, "documents", upload.documents);
    json_member_u64(&request->reply, "bytes", upload.bytes);
    json_member_u64(&request->reply, "replaced", upload.replaced);
    json_close(&request->reply, '}');
    return OK;
}

static result store_body(struct exchange *exchange, struct upload *upload, struct slice name, struct err *err) {
    const struct http_head *head = exchange_head(exchange);
    TRY(upload_begin_document(upload, name, head->is_chunked ? UPLOAD_SIZE_UNKNOWN : head->length, err));
    DEFER(exchange_end_bulk) struct exchange *bulk = exchange_begin_bulk(exchange);
    struct slice piece;
    do {
        TRY(exchange_read(bulk, &piece, err));
        TRY(upload_write(upload, piece, err));
    } while (piece.len);
    TRY(upload_end_document(upload, err));
    return upload_commit(upload, err);
}

result uploads_put(struct api_request *request, struct err *err) {
    struct document_name name;
    TRY(api_document_name(request, &name, err));
    TRY(api_open_collection(request, err));
    DEFER(upload_end) struct upload upload = {.collection = request->collection};
    TRY(store_body(request->exchange, &upload, name.slice, err));
    buf_put_text(&request->reply, "{\"name\":");
    json_string(&request->reply, name.slice);
    json_member_u64(&request->reply, "bytes", upload.bytes);
    json_member_bool(&request->reply, "replaced", upload.replaced);
    json_close(&request->reply, '}');
    return OK;
}
