#include "enclave/guest/docs_search.h"

#include "enclave/docs/document.h"
#include "enclave/docs/searching.h"
#include "enclave/task/sliced.h"

#define WHAT "what the search has found"

// In the order of the WIT file.
enum query_field {
    QUERY_PATTERNS,
    QUERY_OPTIONS,
    QUERY_REPORT,
    QUERY_MAX_COUNT,
    QUERY_PREFIX,
    QUERY_AFTER
};
enum query_option {
    OPTION_FIXED = 1,
    OPTION_IGNORE_CASE = 2,
    OPTION_WORDS = 4,
    OPTION_LINE_NUMBERS = 8
};
static const enum search_mode modes[] = {SEARCH_LINES, SEARCH_COUNT, SEARCH_ANY, SEARCH_OCCURRENCES};

// In the two lists, each of these is followed by its text or name.
struct kept_line {
    uint64_t number;
    uint64_t offset;
    uint64_t is_cut;
    uint64_t len;
};

struct kept_document {
    uint64_t count;
    uint64_t line_count;
    uint64_t len;
};

void guest_findings_free(struct guest_findings *findings) {
    buf_free(&findings->documents);
    buf_free(&findings->lines);
}

static result keep(struct buf *list, struct slice head, struct slice text, struct err *err) {
    TRY(sliced_append(list, head, WHAT, err));
    return sliced_append(list, text, WHAT, err);
}

static result on_line(void *context, struct slice document, const struct found_line *line, struct err *err) {
    struct guest_findings *findings = context;
    bool is_first_part = !findings->is_in_long_line;
    findings->is_in_long_line = line->continues;
    if (!is_first_part) {
        return OK;
    }
    findings->line_count++;
    struct kept_line kept = {line->number, line->offset, line->continues, line->text.len};
    TRY_CTX(keep(&findings->lines, SLICE_OF(kept), line->text, err), err, "in the document '%s'", PRINTABLE(document));
    return OK;
}

static result on_count(void *context, struct slice document, uint64_t count, struct err *err) {
    struct guest_findings *findings = context;
    struct kept_document kept = {count, findings->line_count, document.len};
    TRY(keep(&findings->documents, SLICE_OF(kept), document, err));
    findings->line_count = 0;
    findings->document_count++;
    findings->is_full = findings->documents.len + findings->lines.len >= GUEST_FINDINGS_FULL_BYTES;
    REQUIRE(!findings->is_full, err, ERR_LIMIT, "the page of findings is full");
    return OK;
}

static result read_patterns(struct value value, struct buf *out, struct err *err) {
    struct value_list patterns;
    TRY(value_list(value, &patterns, err));
    for (uint32_t i = 0; i < patterns.count; i++) {
        struct slice pattern;
        TRY(value_bytes(value_element(patterns, i), &pattern, err));
        uint32_t len = (uint32_t)pattern.len;
        TRY(sliced_append(out, SLICE_OF(len), "the list of patterns", err));
        TRY(sliced_append(out, pattern, "the list of patterns", err));
    }
    return OK;
}

static result read_options(struct value value, struct search_query *query, struct err *err) {
    uint32_t report = 0;
    TRY(value_case(value_field(value, QUERY_REPORT), &report, NULL, err));
    uint64_t options = value_unsigned(value_field(value, QUERY_OPTIONS));
    query->mode = modes[report];
    query->is_fixed = options & OPTION_FIXED;
    query->ignores_case = options & OPTION_IGNORE_CASE;
    query->is_word = options & OPTION_WORDS;
    query->wants_line_numbers = options & OPTION_LINE_NUMBERS;
    query->max_count = value_unsigned(value_field(value, QUERY_MAX_COUNT));
    return OK;
}

result guest_search(const struct collection *collection, struct tenant *searcher, struct value query,
                    struct guest_findings *out, struct err *err) {
    DEFER(buf_free) struct buf patterns = buf_with_limit(SEARCH_QUERY_MAX_BYTES);
    DEFER(buf_free) struct buf spare_prefix = buf_with_limit(DOCUMENT_NAME_MAX_BYTES);
    DEFER(buf_free) struct buf spare_after = buf_with_limit(DOCUMENT_NAME_MAX_BYTES);
    struct search_order order = {0};
    TRY(read_patterns(value_field(query, QUERY_PATTERNS), &patterns, err));
    order.query.patterns = buf_slice(&patterns);
    TRY(read_options(query, &order.query, err));
    TRY(value_string(value_field(query, QUERY_PREFIX), &spare_prefix, &order.prefix, err));
    TRY(value_string(value_field(query, QUERY_AFTER), &spare_after, &order.after, err));
    out->documents = buf_with_limit(GUEST_FINDINGS_MAX_BYTES);
    out->lines = buf_with_limit(GUEST_FINDINGS_MAX_BYTES);
    result outcome = searching_run(collection, searcher, &order, (struct findings){on_line, on_count, .context = out},
                                   &(struct search_statistics){0}, err);
    return out->is_full ? OK : outcome;
}

static result place_lines(struct slice *kept_lines, size_t count, struct place place, struct err *err) {
    struct place_list lines;
    TRY(place_list(place, count, &lines, err));
    for (uint32_t i = 0; i < count; i++) {
        struct kept_line kept;
        ASSERT(slice_take_copy(kept_lines, &kept, sizeof kept));
        struct place line = place_element(lines, i);
        place_unsigned(place_field(line, 0), kept.number);
        place_unsigned(place_field(line, 1), kept.offset);
        TRY(place_bytes(place_field(line, 2), slice_take_up_to(kept_lines, kept.len), err));
        place_bool(place_field(line, 3), kept.is_cut);
    }
    return OK;
}

result guest_findings_place(const struct guest_findings *findings, struct place place, struct err *err) {
    struct slice kept_documents = buf_slice(&findings->documents);
    struct slice kept_lines = buf_slice(&findings->lines);
    struct slice name = {0};
    struct place_list documents;
    TRY(place_list(place_field(place, 0), findings->document_count, &documents, err));
    for (uint32_t i = 0; i < findings->document_count; i++) {
        struct kept_document kept;
        ASSERT(slice_take_copy(&kept_documents, &kept, sizeof kept));
        name = slice_take_up_to(&kept_documents, kept.len);
        struct place document = place_element(documents, i);
        TRY(place_string(place_field(document, 0), name, err));
        place_unsigned(place_field(document, 1), kept.count);
        TRY(place_lines(&kept_lines, kept.line_count, place_field(document, 2), err));
    }
    struct place next = place_case(place_field(place, 1), findings->is_full ? CASE_SOME : CASE_NONE);
    return findings->is_full ? place_string(next, name, err) : OK;
}
