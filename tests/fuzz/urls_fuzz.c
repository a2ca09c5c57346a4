// URLs, percent-encoding, lists of hosts, and search patterns with the text that they scan.
#include "cli/kit/settings_file.h"
#include "enclave/egress/host_list.h"
#include "enclave/search/loaded.h"
#include "enclave/search/pattern/boundaries.h"
#include "enclave/search/pattern/parse.h"
#include "enclave/search/pattern/print.h"
#include "enclave/search/scanner.h"
#include "fuzz.h"
#include "host/proxy_header.h"
#include "wire/http_parser.h"
#include "wire/url.h"

static void url(struct slice text) {
    struct url parsed;
    if (fuzz_ok(url_parse(text, &parsed, fuzz_err))) {
        // Both parts go into a request as they are.
        struct buf *host = fuzz_buf();
        struct authority again;
        authority_put(host, &parsed.authority);
        ASSERT(http_is_field_value(buf_slice(host)) && http_is_field_value(parsed.target));
        ASSERT(parsed.authority.port && !slice_contains(parsed.target, ' '));
        fuzz_must(authority_parse(buf_slice(host), &again, fuzz_err));
        ASSERT(!strcmp(again.host, parsed.authority.host) && again.is_address == parsed.authority.is_address);
    }
    size_t size = text.len / 2 + 1;
    char *decoded = fuzz_zeroed(size);
    if (url_decode(text, decoded, size)) {
        struct buf *encoded = fuzz_buf();
        char *again = fuzz_zeroed(size);
        url_put_encoded(encoded, slice_from_text(decoded), "/");
        ASSERT(url_decode(buf_slice(encoded), again, size) && !strcmp(again, decoded));
    }
}

static void host_list(struct slice in) {
    DEFER(host_list_free) struct host_list list = {0};
    DEFER(host_list_free) struct host_list copy = {0};
    struct slice destination = fuzz_part(&in);
    while (in.len) {
        fuzz_try(host_list_add_pattern(&list, fuzz_part(&in), fuzz_err));
    }
    fuzz_must(host_list_add_all(&copy, buf_slice(&list.patterns), fuzz_err));
    ASSERT(slice_equal(buf_slice(&list.patterns), buf_slice(&copy.patterns)));
    struct buf *json = fuzz_buf();
    host_list_put_json(&list, json);
    fuzz_expect_json(json);
    struct authority authority;
    if (fuzz_ok(authority_parse(destination, &authority, fuzz_err))) {
        bool is_listed = host_list_matches(&list, &authority);
        is_listed |= fuzz_ok(host_list_add_exact(&list, destination, fuzz_err));
        ASSERT(host_list_matches(&list, &authority) == is_listed);
    }
}

static struct search_query take_query(struct slice *in) {
    uint8_t flags = fuzz_u8(in);
    struct buf *patterns = fuzz_buf();
    buf_put_prefixed(patterns, fuzz_part(in));
    return (struct search_query){buf_slice(patterns), flags & 1, flags & 2, flags & 4, .wants_line_numbers = true};
}

// All of our own translation, without Vectorscan, whose compiler would take most of the time.
static void pattern(struct slice in) {
    struct search_query query = take_query(&in);
    if (!fuzz_ok(search_query_check(&query, fuzz_err))) {
        return;
    }
    struct pattern_cursor cursor = {query.patterns};
    for (struct slice each; pattern_cursor_next(&cursor, &each);) {
        DEFER(expr_pool_free) struct expr_pool pool = {0};
        const struct expr *expr = NULL;
        if (!fuzz_ok(pattern_parse(&pool, &query, fuzz_copy(each), &expr, fuzz_err))) {
            return;
        }
        struct guarded guarded = boundaries_resolve(&pool, expr);
        if (fuzz_ok(expr_pool_check(&pool, fuzz_err))) {
            struct printer printer = {.text = buf_with_limit(64 * KIB)};
            printer_add(&printer, &guarded);
            buf_free(&printer.text);
        }
    }
}

static result note_line(void *context, const struct search_line *line, struct err *err) {
    (void)err;
    buf_put_u64(context, line->number);
    buf_put_u64(context, line->offset);
    buf_put_prefixed(context, line->text);
    return OK;
}

static struct slice scan(const struct search_program *program, const struct search_query *query, struct slice text,
                         size_t piece_bytes) {
    struct buf *log = fuzz_buf();
    DEFER(search_scanner_freep) struct search_scanner *scanner = NULL;
    fuzz_must(search_scanner_new(program, query, (struct search_sink){note_line, log}, &scanner, fuzz_err));
    search_scanner_start(scanner);
    while (text.len) {
        fuzz_must(search_scanner_feed(scanner, fuzz_copy(slice_take_up_to(&text, piece_bytes)), fuzz_err));
    }
    uint64_t count = 0;
    fuzz_must(search_scanner_finish(scanner, &count, fuzz_err));
    buf_put_u64(log, count);
    return buf_slice(log);
}

// A text, in any encoding, has the same matches however it is cut.
static void text(struct slice in) {
    size_t piece_bytes = 1 + fuzz_u8(&in);
    struct search_query query = take_query(&in);
    struct slice literal;
    if (fuzz_ok(search_query_check(&query, fuzz_err)) && search_query_is_literal(&query, &literal)) {
        DEFER(search_program_freep) struct search_program *program = NULL;
        fuzz_must(search_program_of_literal(literal, &program, fuzz_err));
        ASSERT(slice_equal(scan(program, &query, in, SIZE_MAX), scan(program, &query, in, piece_bytes)));
    }
}

// The host reads these from its load balancer. A header is the same whatever follows it, and none is a prefix of it.
static void proxy(struct slice in) {
    struct proxy_header whole;
    struct proxy_header part;
    if (fuzz_ok(proxy_header_parse(in, &whole, fuzz_err)) && whole.len) {
        ASSERT(whole.len <= min_u64(in.len, PROXY_HEADER_MAX_BYTES));
        fuzz_must(proxy_header_parse(fuzz_copy(slice_new(in.data, whole.len)), &part, fuzz_err));
        ASSERT(part.len == whole.len && slice_equal(SLICE_OF(part.client), SLICE_OF(whole.client)));
        fuzz_must(proxy_header_parse(fuzz_copy(slice_new(in.data, whole.len - 1)), &part, fuzz_err));
        ASSERT(!part.len);
    }
}

static void settings(struct slice in) {
    for (struct settings_line line; in.len && fuzz_ok(settings_line_take(&in, &line, fuzz_err));) {
        ASSERT(!slice_contains(line.value, '\n') && !slice_contains(line.value, '\0'));
        ASSERT(strlen(settings_name_of(line.name).text) <= line.name.len);
    }
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {url, host_list, pattern, text, proxy, settings};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](fuzz_copy(in));
}
