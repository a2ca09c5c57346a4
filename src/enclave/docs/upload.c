#include "enclave/docs/upload.h"

#include "enclave/docs/changes.h"

#define WAITING_MAX_BYTES (CHANGES_DOCUMENTS_MAX * (DOCUMENT_NAME_MAX_BYTES + 2 * sizeof(struct document_place)))
#define COMPARISON_COST_NS 20

void upload_end(struct upload *upload) {
    blob_writer_freep(&upload->writer);
    upload->writer = NULL;
    blob_delete(&upload->pack);
    store_reservation_end(&upload->reservation);
    buf_free(&upload->waiting);
    upload->pack_size = upload->waiting_count = 0;
}

result upload_commit(struct upload *upload, struct err *err) {
    if (!upload->waiting_count) {
        return OK;
    }
    struct blob_ref pack = {0};
    TRY(upload->writer ? blob_writer_finish(upload->writer, &pack, err) : OK);
    key_wipe(&pack.key);
    TRY(changes_store(upload->collection, buf_slice(&upload->waiting), &pack, &upload->reservation, &upload->replaced,
                      err));
    upload->documents += upload->waiting_count;
    upload->bytes += pack.size;
    upload->pack = (struct blob_name){0};
    upload_end(upload);
    return OK;
}

static bool is_waiting(const struct upload *upload, struct slice name) {
    task_spend(upload->waiting_count * COMPARISON_COST_NS);
    struct document document;
    for (struct slice rest = buf_slice(&upload->waiting); document_take(&rest, &document);) {
        if (slice_equal(document.name, name)) {
            return true;
        }
    }
    return false;
}

// Makes sure that the tenant has room for `more` bytes after those written.
static result reserve(struct upload *upload, uint64_t more, struct err *err) {
    REQUIRE(more <= DOCUMENT_MAX_BYTES - upload->pack_size, err, ERR_LIMIT, "no disk has room for such a document");
    uint64_t needed = upload->pack_size + more;
    upload->reservation.store = upload->collection->tenant->store;
    return store_reserve(&upload->reservation, needed - min_u64(needed, upload->reservation.bytes), err);
}

result upload_begin_document(struct upload *upload, struct slice name, uint64_t size, struct err *err) {
    TRY(document_check_name(name, err));
    upload->is_alone = size > UPLOAD_SHARED_MAX_BYTES;
    if (upload->waiting_count && (upload->is_alone || is_waiting(upload, name))) {
        TRY(upload_commit(upload, err));
    }
    TRY(size == UPLOAD_SIZE_UNKNOWN ? OK : reserve(upload, size, err));
    upload->start = upload->pack_size;
    upload->waiting.limit = WAITING_MAX_BYTES;
    buf_put_prefixed(&upload->waiting, name);
    return buf_finish(&upload->waiting, "the list of documents", err);
}

static result begin_pack(struct upload *upload, struct err *err) {
    DEFER(key_wipe) struct key key = {0};
    upload->pack = blob_new_name();
    TRY(document_pack_key(upload->collection, &upload->pack, &key, err));
    return blob_writer_new_with_key(upload->pack, &key, &upload->writer, err);
}

result upload_write(struct upload *upload, struct slice bytes, struct err *err) {
    if (!bytes.len) {
        return OK;
    }
    TRY(collection_check(upload->collection, err));
    TRY(reserve(upload, bytes.len, err));
    TRY(upload->writer ? OK : begin_pack(upload, err));
    upload->pack_size += bytes.len;
    return blob_write(upload->writer, bytes, err);
}

result upload_end_document(struct upload *upload, struct err *err) {
    struct document_place place = {0};
    if (upload->pack_size > upload->start) {
        place =
            (struct document_place){upload->pack, .offset = upload->start, .size = upload->pack_size - upload->start};
    }
    buf_put(&upload->waiting, SLICE_OF(place));
    TRY(buf_finish(&upload->waiting, "the list of documents", err));
    bool is_full = ++upload->waiting_count == CHANGES_DOCUMENTS_MAX || upload->pack_size >= UPLOAD_PACK_FULL_BYTES;
    return is_full || upload->is_alone ? upload_commit(upload, err) : task_step(0, err);
}
