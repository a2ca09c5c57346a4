// Runs a query over files, without a server: search-driver OPTIONS MAX_COUNT MOST_PIECE_BYTES PATTERNS_FILE FILE...
//
// OPTIONS holds any of grep's letters F, i, w, c, l and n, or o for occurrences. The patterns file is one pattern. Each
// file is scanned in pieces of random sizes. A matching line prints "NUMBER OFFSET LENGTH TEXT", a file's end "= COUNT
// BYTES_READ", and a failure "CODE: MESSAGE" on standard error. Long lines are read again, as a real caller would.
#include "enclave/memory/ledger.h"
#include "enclave/search/loaded.h"
#include "enclave/search/pattern/build.h"
#include "enclave/search/scanner.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PIECE_MAX_BYTES (256 * KIB)

static void close_file(FILE **file) {
    if (*file) {
        (void)fclose(*file);
    }
}

static void print(struct slice text) {
    ASSERT(!text.len || fwrite(text.data, text.len, 1, stdout) == 1);
}

static void print_again(FILE *file, const struct search_line *line) {
    uint8_t stored[4099];
    uint8_t text[TEXT_DECODED_MAX_BYTES(sizeof stored)];
    struct text_decoder decoder = {.encoding = line->encoding};
    for (uint64_t done = 0; done < line->length; done += sizeof stored) {
        size_t len = min_u64(sizeof stored, line->length - done);
        ASSERT(pread(fileno(file), stored, len, (off_t)(line->offset + done)) == (ssize_t)len);
        print(slice_new(text, text_decode(&decoder, slice_new(stored, len), text)));
    }
    print(slice_new(text, text_decode_end(&decoder, text)));
}

static result on_line(void *context, const struct search_line *line, struct err *err) {
    (void)err;
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " ", line->number, line->offset, line->length);
    print(line->text);
    if (line->is_long) {
        print_again(*(FILE **)context, line);
    }
    print(SLICE("\n"));
    return OK;
}

static result read_patterns(const char *path, struct buf *out, struct err *err) {
    static uint8_t text[2 * SEARCH_QUERY_MAX_BYTES];
    DEFER(close_file) FILE *file = fopen(path, "rb");
    REQUIRE(file, err, ERR_IO, "cannot open %s", path);
    buf_put_prefixed(out, slice_new(text, fread(text, 1, sizeof text, file)));
    return buf_finish(out, "the patterns", err);
}

static result make_program(const struct search_query *query, struct search_program **out, struct err *err) {
    TRY(search_query_check(query, err));
    struct slice literal;
    if (search_query_is_literal(query, &literal)) {
        return search_program_of_literal(literal, out, err);
    }
    DEFER(buf_free) struct buf source = buf_with_limit(PATTERN_SOURCE_MAX_BYTES);
    DEFER(buf_free) struct buf image = buf_with_limit(PATTERN_IMAGE_MAX_BYTES);
    buf_put_u8(&source, pattern_source_flags(query));
    buf_put(&source, query->patterns);
    TRY(buf_finish(&source, "the source", err));
    TRY(pattern_build(buf_slice(&source), &image, err));
    return search_program_of_image(buf_slice(&image), ledger_system(), out, err);
}

static result scan(struct search_scanner *scanner, FILE *file, size_t most_bytes, struct err *err) {
    static uint8_t piece[PIECE_MAX_BYTES];
    static unsigned seed = 1;
    uint64_t read_bytes = 0;
    search_scanner_start(scanner);
    while (!search_scanner_is_done(scanner) && !feof(file) && !ferror(file)) {
        size_t len = fread(piece, 1, (size_t)rand_r(&seed) % (min_u64(most_bytes, sizeof piece) + 1), file);
        TRY(search_scanner_feed(scanner, slice_new(piece, len), err));
        memset(piece, '\n', min_u64(len, KIB));  // shows up anything that still points into the piece
        read_bytes += len;
    }
    uint64_t count = 0;
    TRY(search_scanner_finish(scanner, &count, err));
    printf("= %" PRIu64 " %" PRIu64 "\n", count, read_bytes);
    return OK;
}

static enum search_mode mode_of(const char *options) {
    if (strchr(options, 'o')) {
        return SEARCH_OCCURRENCES;
    }
    if (strchr(options, 'l')) {
        return SEARCH_ANY;
    }
    return strchr(options, 'c') ? SEARCH_COUNT : SEARCH_LINES;
}

static result run(int count, char **arguments, struct err *err) {
    uint64_t max_count = 0;
    uint64_t most_bytes = 0;
    REQUIRE(count > 4 && slice_to_u64(slice_from_text(arguments[2]), &max_count) &&
                slice_to_u64(slice_from_text(arguments[3]), &most_bytes),
            err, ERR_MALFORMED, "usage: search-driver OPTIONS MAX_COUNT MOST_PIECE_BYTES PATTERNS_FILE FILE...");
    DEFER(buf_free) struct buf patterns = buf_with_limit(MIB);
    TRY(read_patterns(arguments[4], &patterns, err));
    struct search_query query = {
        .patterns = buf_slice(&patterns),
        .is_fixed = strchr(arguments[1], 'F'),
        .ignores_case = strchr(arguments[1], 'i'),
        .is_word = strchr(arguments[1], 'w'),
        .mode = mode_of(arguments[1]),
        .wants_line_numbers = strchr(arguments[1], 'n'),
        .max_count = max_count,
    };
    DEFER(search_program_freep) struct search_program *program = NULL;
    TRY(make_program(&query, &program, err));
    FILE *current = NULL;
    DEFER(search_scanner_freep) struct search_scanner *scanner = NULL;
    TRY(search_scanner_new(program, &query, (struct search_sink){on_line, &current}, &scanner, err));
    for (int i = 5; i < count; i++) {
        DEFER(close_file) FILE *file = fopen(arguments[i], "rb");
        REQUIRE(file, err, ERR_IO, "cannot open %s", arguments[i]);
        current = file;
        TRY(scan(scanner, file, most_bytes, err));
    }
    return OK;
}

int main(int argc, char **argv) {
    struct err err;
    if (failed(run(argc, argv, &err))) {
        (void)fprintf(stderr, "%s: %s\n", err_code_name(err.code), err.message);
        return 2;
    }
    return 0;
}
