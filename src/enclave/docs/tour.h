// Reads many documents in the order of their names. Those that follow each other in one pack are read as one run, and
// the next runs are asked for while this one is being read, so that small documents do not each wait for the host.
//
// Each document is read in one version. One that changes meanwhile is seen as it was or as it is, and never twice.
#pragma once

#include "enclave/docs/document.h"

struct tour;

// As for document_seek. All of the arguments must outlive the tour.
RESULT tour_new(const struct collection *collection, struct slice prefix, struct slice after,
                struct blob_statistics *statistics, struct tour **out, struct err *err);
void tour_free(struct tour *tour);
DEFINE_FREEP(struct tour, tour_free)

// Moves to the next document, however much of the last was read. `reader` is NULL at the end, and otherwise aimed at
// all of the document. Both are valid until the next call. It waits.
RESULT tour_next(struct tour *tour, struct document *document, struct document_reader **reader, struct err *err);
