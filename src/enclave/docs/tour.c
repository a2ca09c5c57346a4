#include "enclave/docs/tour.h"

#include <stdlib.h>

#define RUNS_MAX 8
// No further run is asked for while this much lies ready behind the current one.
#define AHEAD_BYTES (256 * KIB)
// A run takes no further document once its list is this long.
#define RUN_LIST_FULL_BYTES (6 * KIB)
#define RUN_COST_NS (10 * NS_PER_US)

struct run {
    struct document_reader reader;
    struct buf documents;
    struct slice unvisited;
    struct document_place span;  // from its first document to its last; empty if they all are
};

struct tour {
    const struct collection *collection;
    struct blob_statistics *statistics;
    struct slice prefix;
    struct slice after;  // the last name that a run has taken
    struct store_key after_room;
    bool has_gathered_all;
    // Runs [first, end) are in use, each at its number modulo RUNS_MAX.
    struct run runs[RUNS_MAX];
    size_t first;
    size_t end;
};

result tour_new(const struct collection *collection, struct slice prefix, struct slice after,
                struct blob_statistics *statistics, struct tour **out, struct err *err) {
    struct tour *tour = *out = calloc(1, sizeof *tour);
    REQUIRE_MEMORY(tour, err);
    tour->collection = collection;
    tour->statistics = statistics;
    tour->prefix = prefix;
    tour->after = after;
    return OK;
}

static void run_end(struct run *run) {
    document_reader_end(&run->reader);
    buf_free(&run->documents);
    *run = (struct run){0};
}

void tour_free(struct tour *tour) {
    for (size_t i = 0; i < RUNS_MAX; i++) {
        run_end(&tour->runs[i]);
    }
    free(tour);
}

// A gap of less than a chunk, as a removed document leaves, costs less to read through than to skip.
static bool continues(const struct document_place *span, const struct document_place *next) {
    uint64_t end = span->offset + span->size;
    return slice_equal(SLICE_OF(span->pack), SLICE_OF(next->pack)) && span->pack_size == next->pack_size &&
           next->offset >= end && next->offset - end < BLOB_CHUNK_BYTES;
}

static bool run_takes(const struct run *run, const struct document_place *next) {
    return run->documents.len < RUN_LIST_FULL_BYTES && (!next->size || !run->span.size || continues(&run->span, next));
}

static result run_add(struct tour *tour, struct run *run, const struct document *document, struct err *err) {
    const struct document_place *place = &document->place;
    if (!run->span.size) {
        run->span = *place;
        TRY(document_reader_begin(&run->reader, tour->collection, place, tour->statistics, err));
    } else if (place->size) {
        run->span.size = place->offset + place->size - run->span.offset;
    }
    document_put(&run->documents, document);
    tour->after = store_key_join(&tour->after_room, document->name, SLICE(""));
    return buf_finish(&run->documents, "the list of documents", err);
}

// It seeks afresh, since the pack of an entry that was read some waits ago may be gone.
static result gather_run(struct tour *tour, struct err *err) {
    struct run *run = &tour->runs[tour->end++ % RUNS_MAX];
    run->documents = buf_with_limit(RUN_LIST_FULL_BYTES + 2 * DOCUMENT_NAME_MAX_BYTES);
    DEFER(document_cursor_end) struct document_cursor cursor = {0};
    TRY(document_seek(&cursor, tour->collection, tour->prefix, tour->after, err));
    while (cursor.has_document && run_takes(run, &cursor.document.place)) {
        TRY(run_add(tour, run, &cursor.document, err));
        TRY(document_next(&cursor, err));
    }
    tour->has_gathered_all = !cursor.has_document;
    run->unvisited = buf_slice(&run->documents);
    if (run->span.size) {
        blob_reader_seek(run->reader.blob, run->span.offset, run->span.offset + run->span.size);
        blob_reader_prefetch(run->reader.blob);
    }
    return task_step(RUN_COST_NS, err);
}

static bool wants_a_run(const struct tour *tour) {
    uint64_t ahead = 0;
    for (size_t i = tour->first + 1; i < tour->end; i++) {
        ahead += tour->runs[i % RUNS_MAX].span.size;
    }
    return !tour->has_gathered_all && tour->end - tour->first < RUNS_MAX && ahead < AHEAD_BYTES;
}

result tour_next(struct tour *tour, struct document *document, struct document_reader **reader, struct err *err) {
    for (*reader = NULL;; tour->first++) {
        while (wants_a_run(tour)) {
            TRY(gather_run(tour, err));
        }
        if (tour->first == tour->end) {
            return OK;
        }
        struct run *run = &tour->runs[tour->first % RUNS_MAX];
        if (document_take(&run->unvisited, document)) {
            document_reader_aim(&run->reader, document, 0, UINT64_MAX, run->span.offset + run->span.size);
            *reader = &run->reader;
            return OK;
        }
        run_end(run);
    }
}
