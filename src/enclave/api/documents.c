// The routes that list, download and remove documents.

#include "enclave/api/handlers.h"
#include "enclave/api/outflow.h"
#include "enclave/docs/changes.h"
#include "enclave/json/writer.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#include <inttypes.h>

#define PAGE_DOCUMENTS_MAX 1000

// One item of a query, and where its value goes: a number, or else a name.
struct parameter {
    const char *name;
    uint64_t *number;
    struct buf *text;
    bool is_given;
};

static result take_parameter(const struct query_item *item, struct parameter *parameter, struct err *err) {
    REQUIRE(!parameter->is_given, err, ERR_MALFORMED, "%s is given twice", parameter->name);
    parameter->is_given = true;
    if (parameter->number) {
        REQUIRE(slice_to_u64(item->value, parameter->number), err, ERR_MALFORMED, "%s must be a whole number, not '%s'",
                parameter->name, PRINTABLE(item->value));
        return OK;
    }
    *parameter->text = buf_with_limit(DOCUMENT_NAME_MAX_BYTES);
    buf_put(parameter->text, item->value);
    return buf_finish(parameter->text, parameter->name, err);
}

static result read_query(const struct api_request *request, struct parameter *parameters, size_t count,
                         struct err *err) {
    for (struct slice query = request->exchange->query; query.len;) {
        struct query_item item;
        TRY(api_query_take(&query, &item, err));
        size_t i = 0;
        while (i < count && !slice_is(item.name, parameters[i].name)) {
            i++;
        }
        REQUIRE(i < count, err, ERR_MALFORMED, "this route takes no '%s' in its query", PRINTABLE(item.name));
        TRY(take_parameter(&item, &parameters[i], err));
    }
    return OK;
}

static result describe(const struct document *document, struct buf *out, struct err *err) {
    struct json_writer writer = {out, "the reply"};
    json_open(out, '{');
    json_key(out, "name");
    TRY(json_writer_string(&writer, document->name, err));
    json_member_u64(out, "bytes", document->place.size);
    json_member_u64(out, "stored_at", document->place.stored_at);
    json_close(out, '}');
    return OK;
}

result documents_list(struct api_request *request, struct err *err) {
    DEFER(buf_free) struct buf prefix = {0};
    DEFER(buf_free) struct buf after = {0};
    uint64_t limit = PAGE_DOCUMENTS_MAX;
    struct parameter parameters[] = {{"prefix", .text = &prefix}, {"after", .text = &after}, {"limit", &limit}};
    TRY(read_query(request, parameters, COUNT_OF(parameters), err));
    REQUIRE(limit >= 1 && limit <= PAGE_DOCUMENTS_MAX, err, ERR_MALFORMED, "limit must be from 1 to %d",
            PAGE_DOCUMENTS_MAX);
    TRY(api_open_collection(request, err));
    DEFER(document_cursor_end) struct document_cursor cursor = {0};
    TRY(document_seek(&cursor, request->collection, buf_slice(&prefix), buf_slice(&after), err));
    struct buf *out = &request->reply;
    struct store_key room;
    struct slice last = {0};
    buf_put_text(out, "{\"documents\":[");
    for (uint64_t count = 0; cursor.has_document && count < limit; count++) {
        last = store_key_join(&room, cursor.document.name, SLICE(""));
        TRY(describe(&cursor.document, out, err));
        TRY(document_next(&cursor, err));
    }
    buf_put_text(out, "],\"next\":");
    if (cursor.has_document) {
        TRY(json_writer_string(&(struct json_writer){out, "the reply"}, last, err));
    } else {
        json_null(out);
    }
    json_close(out, '}');
    return OK;
}

static result send_bytes(struct document_reader *reader, struct outflow *outflow, struct err *err) {
    // A reply to HEAD has no use for them.
    while (reader->left && !exchange_wants_head_only(outflow->request->exchange)) {
        struct slice piece;
        TRY(document_read(reader, &piece, err));
        if (outflow->form == OUTFLOW_FRAMES) {
            outflow_put_frame_head(outflow, FRAME_BYTES, piece.len);
        }
        buf_put(&outflow->pending, piece);
        TRY(outflow_step(outflow, sliced_copy_cost_ns(piece.len), err));
    }
    return OK;
}

result documents_get(struct api_request *request, struct err *err) {
    DEFER(buf_free) struct buf format = {0};
    uint64_t offset = 0;
    uint64_t length = UINT64_MAX;
    struct parameter parameters[] = {{"format", .text = &format}, {"offset", &offset}, {"length", &length}};
    TRY(read_query(request, parameters, COUNT_OF(parameters), err));
    enum outflow_form form = OUTFLOW_BYTES;
    TRY(parameters[0].is_given ? outflow_parse_form(buf_slice(&format), &form, err) : OK);
    struct document_name name;
    TRY(api_document_name(request, &name, err));
    TRY(api_open_collection(request, err));

    struct document document;
    DEFER(document_reader_end) struct document_reader reader = {0};
    TRY(document_find(request->collection, name.slice, &document, err));
    TRY(document_reader_begin(&reader, request->collection, &document.place, NULL, err));
    document_reader_aim(&reader, &document, offset, length, 0);
    api_add_field(request, "Cloister-Document-Bytes: %" PRIu64, document.place.size);
    buf_printf(&request->reply, "{\"bytes\":%" PRIu64 "}", reader.left);
    TRY(buf_finish(&request->reply, "the reply", err));
    struct outflow outflow = outflow_new(request, form);
    return outflow_finish(&outflow, send_bytes(&reader, &outflow, err), buf_slice(&request->reply), err);
}

result documents_delete(struct api_request *request, struct err *err) {
    struct document_name name;
    TRY(api_document_name(request, &name, err));
    TRY(api_open_collection(request, err));
    TRY(changes_remove(request->collection, name.slice, err));
    api_write_removed(request, name.slice);
    return OK;
}

result documents_delete_prefix(struct api_request *request, struct err *err) {
    DEFER(buf_free) struct buf prefix = {0};
    struct parameter parameter = {"prefix", .text = &prefix};
    TRY(read_query(request, &parameter, 1, err));
    REQUIRE(parameter.is_given, err, ERR_MALFORMED, "name a document, or give a prefix; an empty one removes them all");
    TRY(api_open_collection(request, err));
    uint64_t removed = 0;
    TRY_CTX(changes_remove_prefix(request->collection, buf_slice(&prefix), &removed, err), err,
            "after %" PRIu64 " documents were removed", removed);
    buf_printf(&request->reply, "{\"documents\":%" PRIu64 "}", removed);
    return OK;
}
