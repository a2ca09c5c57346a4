// The route that searches a collection, and the two forms of its reply.

#include "base/utf8.h"
#include "enclave/api/handlers.h"
#include "enclave/api/outflow.h"
#include "enclave/api/search_body.h"
#include "enclave/task/sliced.h"
#include "wire/json_write.h"

#define RECORD_COST_NS 60
#define ESCAPED_BYTE_COST_NS 4
#define ESCAPE_STEP_BYTES (16 * KIB)

struct search_reply {
    struct outflow outflow;
    bool has_line_numbers;
    bool has_named_document;
    // For NDJSON: a part of a long line, behind the start of a character that the last part cut in two.
    struct buf text;
};

static void put_document_frame(struct search_reply *reply, struct slice document) {
    if (!reply->has_named_document) {
        outflow_put_frame_head(&reply->outflow, FRAME_DOCUMENT, document.len);
        buf_put(&reply->outflow.pending, document);
    }
}

static result frame_line(void *context, struct slice document, const struct found_line *line, struct err *err) {
    struct search_reply *reply = context;
    struct buf *out = &reply->outflow.pending;
    put_document_frame(reply, document);
    reply->has_named_document = true;
    outflow_put_frame_head(&reply->outflow, line->continues ? FRAME_PART : FRAME_LINE,
                           sizeof line->number + sizeof line->offset + line->text.len);
    buf_put_u64(out, line->number);
    buf_put_u64(out, line->offset);
    buf_put(out, line->text);
    return outflow_step(&reply->outflow, RECORD_COST_NS + sliced_copy_cost_ns(line->text.len), err);
}

static result frame_count(void *context, struct slice document, uint64_t count, struct err *err) {
    struct search_reply *reply = context;
    put_document_frame(reply, document);
    reply->has_named_document = false;
    outflow_put_frame_head(&reply->outflow, FRAME_COUNT, sizeof count);
    buf_put_u64(&reply->outflow.pending, count);
    return outflow_step(&reply->outflow, RECORD_COST_NS, err);
}

static void open_record(struct buf *out, struct slice document) {
    buf_put_text(out, "{\"document\":");
    json_string(out, document);
}

static result close_record(struct search_reply *reply, size_t escaped_len, struct err *err) {
    buf_put_text(&reply->outflow.pending, "}\n");
    return outflow_step(&reply->outflow, 4 * (uint64_t)RECORD_COST_NS + ESCAPED_BYTE_COST_NS * escaped_len, err);
}

static result json_part(struct search_reply *reply, struct slice document, const struct found_line *line,
                        struct slice text, bool continues, struct err *err) {
    struct buf *out = &reply->outflow.pending;
    open_record(out, document);
    if (reply->has_line_numbers) {
        json_member_u64(out, "line", line->number);
    }
    json_member_u64(out, "offset", line->offset);
    json_key(out, "text");
    json_string(out, text);
    if (continues) {
        json_member_bool(out, "continues", true);
    }
    return close_record(reply, document.len + text.len, err);
}

// A string must hold whole characters, so the end of a part waits for the next.
static result json_line(void *context, struct slice document, const struct found_line *line, struct err *err) {
    struct search_reply *reply = context;
    buf_put(&reply->text, line->text);
    TRY(buf_finish(&reply->text, "a line", err));
    struct slice rest = buf_slice(&reply->text);
    while (rest.len > ESCAPE_STEP_BYTES + UTF8_MAX_BYTES) {
        TRY(json_part(reply, document, line, utf8_take_step(&rest, ESCAPE_STEP_BYTES), true, err));
    }
    TRY(line->continues ? OK : json_part(reply, document, line, slice_take_up_to(&rest, SIZE_MAX), false, err));
    buf_drop(&reply->text, reply->text.len - rest.len);
    return OK;
}

static result json_count(void *context, struct slice document, uint64_t count, struct err *err) {
    struct search_reply *reply = context;
    open_record(&reply->outflow.pending, document);
    json_member_u64(&reply->outflow.pending, "count", count);
    return close_record(reply, document.len, err);
}

static result send_due(void *context, struct err *err) {
    return outflow_step(&((struct search_reply *)context)->outflow, 0, err);
}

static result summarise(const struct search_statistics *statistics, enum outflow_form form, struct buf *out,
                        struct err *err) {
    buf_put_text(out, form == OUTFLOW_NDJSON ? "{\"statistics\":{" : "{");
    json_member_u64(out, "documents", statistics->documents);
    json_member_u64(out, "matched_documents", statistics->matched_documents);
    json_member_u64(out, "matches", statistics->matches);
    json_member_u64(out, "bytes", statistics->bytes);
    json_member_u64(out, "batches", statistics->reading.batches);
    json_member_u64(out, "peak_footprint_bytes", statistics->peak_footprint_bytes);
    json_member_u64(out, "load_us", statistics->reading.load_ns / NS_PER_US);
    json_member_u64(out, "decrypt_us", statistics->reading.decrypt_ns / NS_PER_US);
    json_member_u64(out, "search_us", statistics->search_ns / NS_PER_US);
    json_member_u64(out, "total_us", statistics->total_ns / NS_PER_US);
    buf_put_text(out, form == OUTFLOW_NDJSON ? "}}" : "}");
    return buf_finish(out, "the statistics", err);
}

static result read_form(struct slice query, enum outflow_form *form, struct err *err) {
    while (query.len) {
        struct query_item item;
        TRY(api_query_take(&query, &item, err));
        REQUIRE(slice_is(item.name, "format"), err, ERR_MALFORMED,
                "a search takes only format in its query, and no '%s'; its options go in the body",
                PRINTABLE(item.name));
        TRY(outflow_parse_form(item.value, form, err));
    }
    return OK;
}

result searches_post(struct api_request *request, struct err *err) {
    enum outflow_form form = OUTFLOW_NDJSON;
    DEFER(search_body_free) struct search_body body = {0};
    TRY(read_form(request->exchange->query, &form, err));
    TRY(api_open_collection(request, err));
    TRY(search_body_read(request, &body, err));
    struct search_reply reply = {.outflow = outflow_new(request, form),
                                 .has_line_numbers = body.order.query.wants_line_numbers,
                                 .text = buf_with_limit(FOUND_TEXT_MAX_BYTES + 2 * ESCAPE_STEP_BYTES)};
    struct findings findings = form == OUTFLOW_FRAMES ? (struct findings){frame_line, frame_count, send_due, &reply}
                                                      : (struct findings){json_line, json_count, send_due, &reply};
    struct search_statistics statistics = {0};
    result outcome = searching_run(request->collection, request->tenant, &body.order, findings, &statistics, err);
    buf_free(&reply.text);
    outcome = failed(outcome) ? outcome : summarise(&statistics, form, &request->reply, err);
    return outflow_finish(&reply.outflow, outcome, buf_slice(&request->reply), err);
}
