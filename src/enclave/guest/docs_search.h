// A guest's search: its query, and the findings, which are gathered before any is written to the guest.
#pragma once

#include "enclave/component/value.h"
#include "enclave/docs/collection.h"

// A search stops at the end of a document once it has the first, and fails if it gets to the second.
#define GUEST_FINDINGS_FULL_BYTES (256 * KIB)
#define GUEST_FINDINGS_MAX_BYTES MIB

// DEFER(guest_findings_free) struct guest_findings findings = {0}.
struct guest_findings {
    struct buf documents;
    size_t document_count;
    struct buf lines;
    uint64_t line_count;  // of the current document
    bool is_in_long_line;
    bool is_full;
};

void guest_findings_free(struct guest_findings *findings);
RESULT guest_search(const struct collection *collection, struct tenant *searcher, struct value query,
                    struct guest_findings *out, struct err *err);
// Runs the guest.
RESULT guest_findings_place(const struct guest_findings *findings, struct place place, struct err *err);
