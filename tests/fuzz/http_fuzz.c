// HTTP messages, which must mean the same however they are cut into pieces, and queries, base64 and searches.
#include "body.h"
#include "enclave/api/outflow.h"
#include "enclave/api/request.h"
#include "enclave/api/search_body.h"
#include "enclave/apps/settings.h"
#include "enclave/web/fields.h"
#include "fuzz.h"
#include "wire/base64.h"
#include "wire/http_accept.h"
#include "wire/http_parser.h"
#include "wire/json_write.h"

#include <inttypes.h>

static void note_head(const struct http_head *head, struct buf *log) {
    ASSERT(!(head->is_chunked && head->has_length));
    buf_printf(log, "head %s %u %d%d%d%d%d %" PRIu64 " ", head->method ? head->method : "", head->status,
               head->is_http_1_0, head->keeps_alive, head->is_chunked, head->has_length, head->ends_at_close,
               head->length);
    buf_put_prefixed(log, head->target);
    DEFER(fields_free) struct fields fields = fields_empty();
    ASSERT(http_accept_weight(head->headers, "text/plain") <= 1000);
    struct slice headers = head->headers;
    for (struct slice name, value; http_headers_take(&headers, &name, &value);) {
        // Headers get passed on, so none may hold what would end a line.
        ASSERT(http_is_token(name) && http_is_field_value(value));
        buf_put_prefixed(log, name);
        buf_put_prefixed(log, value);
        fields_add_received(&fields, name, value);
    }
    ASSERT(!headers.len);
    fuzz_try(fields_length(&fields, &(bool){0}, &(uint64_t){0}, fuzz_err));
}

// Logs each event. False after an error.
static bool feed(struct http_parser *parser, struct slice piece, struct buf *log) {
    for (struct http_event event; fuzz_ok(http_parser_feed(parser, &piece, &event, fuzz_err));) {
        if (event.kind == HTTP_NEED_INPUT) {
            ASSERT(!piece.len);
            return true;
        }
        if (event.kind == HTTP_GOT_HEAD) {
            note_head(&parser->head, log);
        } else if (event.kind == HTTP_GOT_BODY) {
            buf_put(log, event.body);
        } else {
            buf_put_text(log, "end");
            http_parser_next(parser);
        }
    }
    buf_put_text(log, "error");
    return false;
}

// Each four bits of `cuts` in turn are the length of a piece. Without any, there is one piece.
static struct slice parse(uint8_t options, uint32_t cuts, struct slice stream) {
    DEFER(http_parser_free) struct http_parser parser = {0};
    (options & 1 ? http_parser_init_response : http_parser_init_request)(&parser);
    parser.answers_head = (options & 3) == 3;
    struct buf *log = fuzz_buf();
    while (stream.len && feed(&parser, fuzz_copy(slice_take_up_to(&stream, cuts ? 1 + cuts % 16 : SIZE_MAX)), log)) {
        cuts = cuts >> 4 | cuts << 28;
    }
    return buf_slice(log);
}

static void messages(struct slice in) {
    uint8_t options = fuzz_u8(&in);
    uint32_t cuts = (uint32_t)fuzz_number(&in, 4);
    ASSERT(slice_equal(parse(options, 0, in), parse(options, cuts, in)));
}

// The query of a deploy. Its settings must be the same after they have been stored.
static void query(struct slice in) {
    DEFER(release_settings_free) struct release_settings settings = {0};
    DEFER(release_settings_free) struct release_settings copy = {0};
    struct query_item *item = fuzz_zeroed(sizeof *item);
    while (in.len) {
        if (!fuzz_ok(api_query_take(&in, item, fuzz_err)) ||
            !fuzz_ok(release_settings_set(&settings, item->name, item->value, fuzz_err))) {
            return;
        }
    }
    fuzz_try(release_settings_check(&settings, fuzz_err));
    result copied = release_settings_copy(&settings, &copy, fuzz_err);
    if (copied.code == ERR_LIMIT) {
        return;
    }
    fuzz_must(copied);
    struct buf *records[] = {fuzz_buf(), fuzz_buf()};
    release_settings_put(&settings, records[0]);
    release_settings_put(&copy, records[1]);
    ASSERT(slice_equal(buf_slice(records[0]), buf_slice(records[1])));
    struct buf *json = fuzz_buf();
    json_open(json, '{');
    release_settings_put_json(&settings, json);
    json_close(json, '}');
    fuzz_expect_json(json);
}

static void base64(struct slice in) {
    for (enum base64_form form = BASE64_STANDARD; form <= BASE64_URL; form++) {
        struct buf *out[] = {fuzz_buf(), fuzz_buf(), fuzz_buf(), fuzz_buf()};
        if (base64_decode(form, in, out[0])) {
            base64_encode(form, buf_slice(out[0]), out[1]);
            ASSERT(slice_equal(buf_slice(out[1]), in));
        }
        base64_encode(form, in, out[2]);
        ASSERT(base64_decode(form, buf_slice(out[2]), out[3]) && slice_equal(buf_slice(out[3]), in));
    }
}

static void search(struct slice in) {
    struct api_request request = body_request(in.len && in.data[0] % 2 ? "content-type:" FRAMES_TYPE "\n" : "", in);
    DEFER(search_body_free) struct search_body body = {0};
    if (fuzz_ok(search_body_read(&request, &body, fuzz_err))) {
        fuzz_try(search_query_check(&body.order.query, fuzz_err));
    }
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {messages, query, base64, search};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](fuzz_copy(in));
}
