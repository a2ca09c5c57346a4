// Runs a program over documents, one after another. It does no I/O, and gives the same results wherever a document is
// cut into pieces.
//
//     search_scanner_start(scanner);
//     while (!search_scanner_is_done(scanner) && there is a piece) TRY(search_scanner_feed(scanner, piece, err));
//     TRY(search_scanner_finish(scanner, &count, err));
#pragma once

#include "enclave/search/decoder.h"
#include "enclave/search/query.h"

// A line whose text is longer is reported without it.
#define SEARCH_LINE_KEPT_BYTES (64 * KIB)

// A matching line, without its LF or CRLF, and without the document's BOM.
struct search_line {
    uint64_t number;  // from 1, or 0 unless the query wants line numbers
    // Where it lies in the stored bytes.
    uint64_t offset;
    uint64_t length;
    // Valid until the sink returns. It is UTF-8 only as far as the document is.
    struct slice text;
    // If so `text` is empty: read the stored bytes again, and pass them through a text_decoder for `encoding`.
    bool is_long;
    enum text_encoding encoding;
};

struct search_sink {
    // For SEARCH_LINES only. It may wait, and its failure is the scanner's.
    result (*on_line)(void *context, const struct search_line *line, struct err *err);
    void *context;
};

struct search_program;
struct search_scanner;

// `program` must be the query's, and outlive the scanner. The query need not. The task's account pays for the memory.
RESULT search_scanner_new(const struct search_program *program, const struct search_query *query,
                          struct search_sink sink, struct search_scanner **out, struct err *err);
void search_scanner_free(struct search_scanner *scanner);
DEFINE_FREEP(struct search_scanner, search_scanner_free)

// Begins a document, whatever became of the last one. It allocates nothing.
void search_scanner_start(struct search_scanner *scanner);
// Scans the next piece, of any size, in steps. It must stay as it is until this returns. After a failure, start again.
RESULT search_scanner_feed(struct search_scanner *scanner, struct slice piece, struct err *err);
// Whether the rest of the document cannot change the result. Further pieces are ignored.
bool search_scanner_is_done(const struct search_scanner *scanner);
// Ends the document, which may report its last line. Counts matching lines or occurrences; 0 or 1 for SEARCH_ANY.
RESULT search_scanner_finish(struct search_scanner *scanner, uint64_t *count, struct err *err);
