// Runs a search over a collection's documents, in the current task.
#pragma once

#include "enclave/docs/collection.h"
#include "enclave/search/query.h"

// For each tenant, with those of its apps.
#define SEARCHES_MAX 32

struct search_order {
    struct search_query query;
    // As for document_seek.
    struct slice prefix;
    struct slice after;
    uint64_t batch_bytes;  // 0 leaves it to the governor
};

struct found_line {
    uint64_t number;
    uint64_t offset;
    struct slice text;  // at most FOUND_TEXT_MAX_BYTES
    bool continues;     // the next call has more of this line
};
#define FOUND_TEXT_MAX_BYTES (100 * KIB)

// Each of these may wait, and its failure is the search's.
struct findings {
    result (*on_line)(void *context, struct slice document, const struct found_line *line, struct err *err);
    // Ends a document that has matched, and when counting every document.
    result (*on_count)(void *context, struct slice document, uint64_t count, struct err *err);
    // After each piece of a document, so that what has been found need not wait for the next find. It may be NULL.
    result (*on_progress)(void *context, struct err *err);
    void *context;
};

// docs/documents.md says what these mean.
struct search_statistics {
    uint64_t documents;
    uint64_t matched_documents;
    uint64_t matches;
    uint64_t bytes;
    struct blob_statistics reading;
    size_t peak_footprint_bytes;
    uint64_t search_ns;
    uint64_t total_ns;
};

// Call it in the scope of `searcher`, which compiles the patterns and need not own the collection.
RESULT searching_run(const struct collection *collection, struct tenant *searcher, const struct search_order *order,
                     struct findings findings, struct search_statistics *statistics, struct err *err);
