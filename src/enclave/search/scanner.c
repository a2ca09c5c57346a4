#include "enclave/search/scanner.h"

#include "enclave/search/lines.h"
#include "enclave/search/matcher.h"

#include <stdlib.h>
#include <string.h>

#define BOM_MAX_BYTES 3
#define TRANSCODE_BYTES (4 * KIB)
#define MATCH_NS 30

struct search_scanner {
    struct matcher *matcher;  // NULL if nothing can match
    enum search_mode mode;
    uint64_t max_count;
    struct search_sink sink;
    struct lines lines;  // only for SEARCH_LINES

    struct document {
        // The first bytes wait here until there are enough to tell the encoding.
        uint8_t head[BOM_MAX_BYTES];
        size_t head_len;
        bool has_encoding;
        struct text_decoder decoder;
        uint64_t offset;  // of the next stored byte
        bool is_in_line;
        bool is_line_matching;
        uint64_t count;
    } document;
    uint8_t transcoded[TEXT_DECODED_MAX_BYTES(TRANSCODE_BYTES)];
};

result search_scanner_new(const struct search_program *program, const struct search_query *query,
                          struct search_sink sink, struct search_scanner **out, struct err *err) {
    DEFER(search_scanner_freep) struct search_scanner *scanner = calloc(1, sizeof *scanner);
    REQUIRE_MEMORY(scanner, err);
    scanner->mode = query->mode;
    scanner->max_count = query->max_count ? query->max_count : UINT64_MAX;
    if (query->mode == SEARCH_ANY) {
        scanner->max_count = 1;
    }
    scanner->sink = sink;
    lines_init(&scanner->lines, query->wants_line_numbers);
    TRY(search_program_new_matcher(program, &scanner->matcher, err));
    *out = TAKE(scanner);
    return OK;
}

void search_scanner_free(struct search_scanner *scanner) {
    if (scanner->matcher) {
        scanner->matcher->kind->free(scanner->matcher);
    }
    lines_free(&scanner->lines);
    free(scanner);
}

void search_scanner_start(struct search_scanner *scanner) {
    scanner->document = (struct document){.has_encoding = scanner->mode == SEARCH_OCCURRENCES};
    if (scanner->matcher) {
        scanner->matcher->kind->restart(scanner->matcher);
    }
}

bool search_scanner_is_done(const struct search_scanner *scanner) {
    return !scanner->matcher || scanner->document.count == scanner->max_count;
}

static result count_occurrences(struct search_scanner *scanner, struct err *err) {
    struct matcher *matcher = scanner->matcher;
    size_t last = matcher->kind->next(matcher, 0);
    for (; last != NOT_FOUND && !search_scanner_is_done(scanner); last = matcher->kind->next(matcher, last + 1)) {
        scanner->document.count++;
        TRY(matcher_step(scanner->matcher, MATCH_NS, err));
    }
    return OK;
}

// Moves `at` into the next matching line, or says that the block has none. A line that is only counted counts at once.
static bool reach_matching_line(struct search_scanner *scanner, size_t *at) {
    if (scanner->document.is_line_matching) {
        return true;
    }
    *at = scanner->matcher->kind->next(scanner->matcher, *at);
    if (*at == NOT_FOUND) {
        return false;
    }
    scanner->document.is_line_matching = true;
    if (scanner->mode == SEARCH_LINES) {
        lines_seek(&scanner->lines, *at);
    } else {
        scanner->document.count++;
    }
    return true;
}

static result report_line(struct search_scanner *scanner, size_t lf, struct err *err) {
    struct search_line line;
    TRY(lines_take(&scanner->lines, lf, &line, err));
    scanner->document.count++;
    return scanner->sink.on_line(scanner->sink.context, &line, err);
}

static result find_lines(struct search_scanner *scanner, struct slice block, uint64_t offset, struct err *err) {
    bool reports = scanner->mode == SEARCH_LINES;
    lines_enter(&scanner->lines, block, offset);
    for (size_t at = 0; !search_scanner_is_done(scanner) && reach_matching_line(scanner, &at); at++) {
        const uint8_t *lf = memchr(block.data + at, '\n', block.len - at);
        if (!lf) {
            break;
        }
        at = (size_t)(lf - block.data);
        scanner->document.is_line_matching = false;
        if (reports) {
            TRY(report_line(scanner, at, err));
        }
        TRY(matcher_step(scanner->matcher, MATCH_NS, err));
    }
    scanner->document.is_in_line = block.data[block.len - 1] != '\n';
    return reports ? lines_leave(&scanner->lines, err) : OK;
}

// `block` is decoded text, whose first character is stored at `offset`.
static result scan_block(struct search_scanner *scanner, struct slice block, uint64_t offset, struct err *err) {
    if (!block.len || search_scanner_is_done(scanner)) {
        return OK;
    }
    struct matcher *matcher = scanner->matcher;
    TRY(matcher->kind->enter(matcher, block, err));
    TRY(scanner->mode == SEARCH_OCCURRENCES ? count_occurrences(scanner, err)
                                            : find_lines(scanner, block, offset, err));
    matcher->kind->leave(matcher);
    return matcher_step(scanner->matcher, MATCH_NS + block.len / 32, err);
}

static uint64_t undecoded_offset(const struct document *document) {
    return document->offset - (document->decoder.high_surrogate ? 2 : 0) - (document->decoder.has_odd_byte ? 1 : 0);
}

static result scan_stored(struct search_scanner *scanner, struct slice stored, struct err *err) {
    struct document *document = &scanner->document;
    bool is_transcoded = document->decoder.encoding != TEXT_BYTES;
    while (stored.len && !search_scanner_is_done(scanner)) {
        size_t most = scanner->matcher->block_bytes;
        struct slice block = slice_take_up_to(&stored, is_transcoded ? min_u64(most / 2, TRANSCODE_BYTES) : most);
        uint64_t offset = undecoded_offset(document);
        document->offset += block.len;
        if (is_transcoded) {
            scanner->matcher->cost_ns += 2 * block.len;
            block = slice_new(scanner->transcoded, text_decode(&document->decoder, block, scanner->transcoded));
        }
        TRY(scan_block(scanner, block, offset, err));
    }
    return OK;
}

static enum text_encoding skip_bom(struct slice *head) {
    if (slice_skip_prefix(head, "\xFF\xFE")) {
        return TEXT_UTF16_LE;
    }
    if (slice_skip_prefix(head, "\xFE\xFF")) {
        return TEXT_UTF16_BE;
    }
    slice_skip_prefix(head, "\xEF\xBB\xBF");
    return TEXT_BYTES;
}

// `first` is the whole document, or at least BOM_MAX_BYTES of it.
static result scan_first(struct search_scanner *scanner, struct slice first, struct err *err) {
    struct document *document = &scanner->document;
    size_t len = first.len;
    document->decoder.encoding = skip_bom(&first);
    document->has_encoding = true;
    document->offset = len - first.len;
    lines_restart(&scanner->lines, document->decoder.encoding, document->offset);
    return scan_stored(scanner, first, err);
}

result search_scanner_feed(struct search_scanner *scanner, struct slice piece, struct err *err) {
    struct document *document = &scanner->document;
    if (document->has_encoding) {
        return scan_stored(scanner, piece, err);
    }
    if (!document->head_len && piece.len >= BOM_MAX_BYTES) {
        return scan_first(scanner, piece, err);
    }
    while (document->head_len < BOM_MAX_BYTES) {
        if (!slice_take_u8(&piece, &document->head[document->head_len])) {
            return OK;
        }
        document->head_len++;
    }
    TRY(scan_first(scanner, SLICE_OF(document->head), err));
    return scan_stored(scanner, piece, err);
}

result search_scanner_finish(struct search_scanner *scanner, uint64_t *count, struct err *err) {
    struct document *document = &scanner->document;
    if (!document->has_encoding) {
        TRY(scan_first(scanner, slice_new(document->head, document->head_len), err));
    }
    uint64_t offset = undecoded_offset(document);
    size_t len = text_decode_end(&document->decoder, scanner->transcoded);
    TRY(scan_block(scanner, slice_new(scanner->transcoded, len), offset, err));
    if (document->is_in_line) {
        TRY(scan_block(scanner, SLICE("\n"), document->offset, err));
    }
    *count = document->count;
    return OK;
}
