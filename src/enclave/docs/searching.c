#include "enclave/docs/searching.h"

#include "enclave/docs/programs.h"
#include "enclave/docs/tour.h"
#include "enclave/memory/arena.h"
#include "enclave/memory/heap.h"
#include "enclave/platform/platform.h"
#include "enclave/search/scanner.h"
#include "enclave/task/sliced.h"

#define DOCUMENT_COST_NS 300
// Reading the clock can leave the enclave, so only some pieces are timed. No size of batch divides this.
#define TIMED_PIECE_INTERVAL 11
// The tour, its lists and its ciphers are small blocks, which no account would otherwise pay for.
#define SMALL_BLOCKS_BYTES (64 * KIB)

_Static_assert(TEXT_DECODED_MAX_BYTES(BLOB_CHUNK_BYTES) <= FOUND_TEXT_MAX_BYTES, "a decoded chunk is one part");
_Static_assert(SEARCH_LINE_KEPT_BYTES <= FOUND_TEXT_MAX_BYTES, "a kept line is one part");

struct searching {
    const struct collection *collection;
    const struct search_order *order;
    struct findings findings;
    struct search_statistics *statistics;
    struct account *caller_account;  // pays for what `findings` allocates, which outlives the search
    struct search_scanner *scanner;
    struct document document;
    uint64_t reporting_ns;  // spent inside the scanner, but not on matching
    uint64_t pieces;
    // Of the pieces that were timed.
    uint64_t timed_ns;
    uint64_t timed_bytes;
};

static struct task_scope enter_caller_scope(const struct searching *searching) {
    return task_scope_enter((struct task_scope){.account = searching->caller_account});
}

static result report(struct searching *searching, const struct search_line *line, struct slice text, bool continues,
                     struct err *err) {
    DEFER(task_scope_leave) struct task_scope own = enter_caller_scope(searching);
    struct found_line found = {line->number, line->offset, text, continues};
    return searching->findings.on_line(searching->findings.context, searching->document.name, &found, err);
}

// The tour holds the pack, so this reads the version that matched.
static result report_long_line(struct searching *searching, const struct search_line *line, struct err *err) {
    DEFER(document_reader_end) struct document_reader reader = {0};
    TRY(document_reader_begin(&reader, searching->collection, &searching->document.place, NULL, err));
    document_reader_aim(&reader, &searching->document, line->offset, line->length, 0);
    DEFER(buf_free) struct buf decoded = buf_with_limit(FOUND_TEXT_MAX_BYTES);
    REQUIRE_MEMORY(buf_reserve(&decoded, decoded.limit), err);
    struct text_decoder decoder = {.encoding = line->encoding};
    while (reader.left) {
        struct slice piece;
        TRY(document_read(&reader, &piece, err));
        size_t len = text_decode(&decoder, piece, decoded.data);
        TRY(task_step(4 * sliced_copy_cost_ns(piece.len), err));
        TRY(report(searching, line, slice_new(decoded.data, len), true, err));
    }
    return report(searching, line, slice_new(decoded.data, text_decode_end(&decoder, decoded.data)), false, err);
}

static result on_line(void *context, const struct search_line *line, struct err *err) {
    struct searching *searching = context;
    uint64_t slice_ns = task_now_ns();
    TRY(line->is_long ? report_long_line(searching, line, err) : report(searching, line, line->text, false, err));
    // The scheduler's clock moves only across a wait, and is free to read.
    searching->reporting_ns += task_now_ns() - slice_ns;
    return OK;
}

static result feed(struct searching *searching, struct slice piece, struct err *err) {
    bool is_timed = searching->pieces++ % TIMED_PIECE_INTERVAL == 0;
    uint64_t start_ns = is_timed ? platform_monotonic_ns() : 0;
    searching->reporting_ns = 0;
    TRY(search_scanner_feed(searching->scanner, piece, err));
    if (is_timed) {
        uint64_t elapsed_ns = platform_monotonic_ns() - start_ns;
        searching->timed_ns += elapsed_ns - min_u64(elapsed_ns, searching->reporting_ns);
        searching->timed_bytes += piece.len;
    }
    searching->statistics->bytes += piece.len;
    DEFER(task_scope_leave) struct task_scope own = enter_caller_scope(searching);
    return searching->findings.on_progress ? searching->findings.on_progress(searching->findings.context, err) : OK;
}

static result search_document(struct searching *searching, struct document_reader *reader, struct err *err) {
    search_scanner_start(searching->scanner);
    while (reader->left && !search_scanner_is_done(searching->scanner)) {
        struct slice piece;
        TRY(document_read(reader, &piece, err));
        TRY(feed(searching, piece, err));
    }
    uint64_t count = 0;
    TRY(search_scanner_finish(searching->scanner, &count, err));
    searching->statistics->documents++;
    searching->statistics->matched_documents += count > 0;
    searching->statistics->matches += count;
    enum search_mode mode = searching->order->query.mode;
    if (count || mode == SEARCH_COUNT || mode == SEARCH_OCCURRENCES) {
        DEFER(task_scope_leave) struct task_scope own = enter_caller_scope(searching);
        TRY(searching->findings.on_count(searching->findings.context, searching->document.name, count, err));
    }
    return task_step(DOCUMENT_COST_NS, err);
}

static result search_all(struct searching *searching, const struct search_program *program, struct err *err) {
    const struct search_order *order = searching->order;
    DEFER(charge_end) struct charge charge = {0};
    DEFER(search_scanner_freep) struct search_scanner *scanner = NULL;
    DEFER(tour_freep) struct tour *tour = NULL;
    TRY(charge_begin(&charge, heap_account(), SMALL_BLOCKS_BYTES, err));
    TRY(search_scanner_new(program, &order->query, (struct search_sink){on_line, searching}, &scanner, err));
    searching->scanner = scanner;
    TRY(tour_new(searching->collection, order->prefix, order->after, &searching->statistics->reading, &tour, err));
    for (;;) {
        struct document_reader *reader = NULL;
        TRY(tour_next(tour, &searching->document, &reader, err));
        if (!reader) {
            return OK;
        }
        TRY(search_document(searching, reader, err));
    }
}

// An account of its own shows what the search holds.
static result search_measured(struct searching *searching, struct tenant *searcher, struct err *err) {
    DEFER(search_program_dropp) struct search_program *program = NULL;
    TRY(search_program_get(searcher, &searching->order->query, &program, err));
    struct account account;
    account_init(&account, heap_account(), "a search's memory", SIZE_MAX);
    struct task_scope outer = task_scope_enter((struct task_scope){.account = &account});
    result outcome = search_all(searching, program, err);
    task_scope_leave(&outer);
    searching->statistics->peak_footprint_bytes = account.peak;
    arena_disown(&account);
    return outcome;
}

result searching_run(const struct collection *collection, struct tenant *searcher, const struct search_order *order,
                     struct findings findings, struct search_statistics *statistics, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_SEARCH);
    REQUIRE(searcher->running_searches < SEARCHES_MAX, err, ERR_BUSY,
            "the tenant has %d searches running, which is the limit", SEARCHES_MAX);
    struct searching searching = {collection, order, findings, statistics, heap_account()};
    uint64_t start_ns = platform_monotonic_ns();
    statistics->reading.governor.fixed_chunks = round_up(order->batch_bytes, BLOB_CHUNK_BYTES) / BLOB_CHUNK_BYTES;
    searcher->running_searches++;
    result outcome = search_measured(&searching, searcher, err);
    searcher->running_searches--;
    statistics->total_ns = platform_monotonic_ns() - start_ns;
    double ns_per_byte = (double)searching.timed_ns / (double)max_u64(searching.timed_bytes, 1);
    // These two are scaled up from samples, and one sample may hold a pause of the whole enclave.
    double search_ns = ns_per_byte * (double)statistics->bytes;
    double decrypt_ns = (double)statistics->reading.decrypt_ns;
    double left_ns = (double)(statistics->total_ns - min_u64(statistics->reading.load_ns, statistics->total_ns));
    double scale = search_ns + decrypt_ns > left_ns ? left_ns / (search_ns + decrypt_ns) : 1;
    statistics->search_ns = (uint64_t)(search_ns * scale);
    statistics->reading.decrypt_ns = (uint64_t)(decrypt_ns * scale);
    return outcome;
}
