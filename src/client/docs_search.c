// Sends a query, and turns the frames of its reply into events.
#include "client/docs.h"

#include "base/utf8.h"
#include "wire/http_parser.h"
#include "wire/json_write.h"

// Well above the server's own limit, so that its message is the one that users see.
#define QUERY_MAX_BYTES (64 * MIB)
#define KNOWN_FLAGS (CLOISTER_FIXED | CLOISTER_IGNORE_CASE | CLOISTER_WORDS | CLOISTER_LINE_NUMBERS)

static const char *const reports[] = {
    [CLOISTER_REPORT_LINES] = "lines",
    [CLOISTER_REPORT_COUNTS] = "counts",
    [CLOISTER_REPORT_NAMES] = "names",
    [CLOISTER_REPORT_OCCURRENCES] = "occurrences",
};

static result put_options(struct buf *json, const struct cloister_query *query, struct err *err) {
    REQUIRE((size_t)query->report < COUNT_OF(reports) && !(query->flags & ~(unsigned)KNOWN_FLAGS), err, ERR_MALFORMED,
            "the query has an unknown report or flag");
    const char *prefix = query->prefix ? query->prefix : "";
    REQUIRE(utf8_is_valid(slice_from_text(prefix)), err, ERR_MALFORMED, "the prefix is not UTF-8");
    json_open(json, '{');
    json_member_text(json, "report", reports[query->report]);
    json_member_text(json, "prefix", prefix);
    json_member_bool(json, "fixed", query->flags & CLOISTER_FIXED);
    json_member_bool(json, "ignore_case", query->flags & CLOISTER_IGNORE_CASE);
    json_member_bool(json, "words", query->flags & CLOISTER_WORDS);
    json_member_bool(json, "line_numbers", query->flags & CLOISTER_LINE_NUMBERS);
    if (query->max_count) {
        json_member_u64(json, "max_count", query->max_count);
    }
    json_key(json, "patterns");
    json_open(json, '[');
    json_close(json, ']');
    json_close(json, '}');
    return buf_finish(json, "the query", err);
}

result docs_search(struct frames *frames, const char *collection, const struct cloister_query *query, struct err *err) {
    DEFER(buf_free) struct buf options = buf_with_limit(QUERY_MAX_BYTES);
    TRY(put_options(&options, query, err));
    DEFER(buf_free) struct buf body = buf_with_limit(QUERY_MAX_BYTES);
    buf_put_u8(&body, 'O');
    buf_put_prefixed(&body, buf_slice(&options));
    for (size_t i = 0; i < query->pattern_count; i++) {
        buf_put_u8(&body, 'P');
        buf_put_prefixed(&body, slice_from_bytes(query->patterns[i]));
    }
    TRY(buf_finish(&body, "the query", err));
    DEFER(buf_free) struct buf target = buf_with_limit(HTTP_HEAD_MAX_BYTES);
    TRY(docs_put_path(&target, collection, "/search?format=frames", NULL, err));
    struct client_request request = {.method = "POST", .target = buf_slice(&target), .frames = buf_slice(&body)};
    return client_start(frames->client, &request, err);
}

static bool read_event(struct frame *frame, struct cloister_event *out) {
    switch (frame->kind) {
    case 0:
        out->kind = CLOISTER_EVENT_NONE;
        return true;
    case 'D':
        out->kind = CLOISTER_EVENT_DOCUMENT;
        return true;
    case 'P':
    case 'L':
        out->kind = frame->kind == 'L' ? CLOISTER_EVENT_LINE : CLOISTER_EVENT_LINE_PART;
        return slice_take_u64(&frame->contents, &out->number) && slice_take_u64(&frame->contents, &out->offset);
    case 'C':
        out->kind = CLOISTER_EVENT_COUNT;
        return slice_take_u64(&frame->contents, &out->number) && !frame->contents.len;
    case 'S':
        out->kind = CLOISTER_EVENT_END;
        return true;
    default:
        return false;
    }
}

result docs_next(struct frames *frames, bool may_wait, struct cloister_event *out, struct err *err) {
    *out = (struct cloister_event){0};
    struct frame frame;
    TRY(frames_next(frames, may_wait, &frame, err));
    REQUIRE(read_event(&frame, out), err, ERR_IO, "the server's reply is not a search's");
    out->text = bytes_from_slice(frame.contents);
    return OK;
}
