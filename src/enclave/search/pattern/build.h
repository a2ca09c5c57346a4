// Compiles a query's patterns. Only the compiling instance does this: it takes no steps, and can take seconds.
//
// A source is a byte of flags and then the query's patterns. An image is two u32s, the estimated nanoseconds for
// scanning a KiB and whether the text needs marks (see print.h), and then a serialised Vectorscan database, unless
// nothing can match.
#pragma once

#include "base/buf.h"
#include "enclave/search/query.h"

#define PATTERN_SOURCE_MAX_BYTES (1 + SEARCH_QUERY_MAX_BYTES)
// Loading an image is one step, as is clearing a scanner's working memory.
#define PATTERN_IMAGE_MAX_BYTES (2 * MIB)
#define PATTERN_WORKING_MAX_BYTES MIB

// The part of a source that precedes the patterns.
uint8_t pattern_source_flags(const struct search_query *query);

RESULT pattern_build(struct slice source, struct buf *image, struct err *err);
