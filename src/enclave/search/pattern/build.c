#include "enclave/search/pattern/build.h"

#include "enclave/search/pattern/parse.h"
#include "enclave/search/pattern/print.h"

#include <hs/hs.h>
#include <stdlib.h>
#include <string.h>

#define PRINTED_MAX_BYTES (16 * MIB)
#define BASE_NS_PER_KIB 500
#define IMAGE_HEADER_BYTES 8

enum source_flag {
    SOURCE_FIXED = 1,
    SOURCE_IGNORES_CASE = 2,
    SOURCE_WORD = 4
};

DEFINE_FREEP(hs_database_t, hs_free_database)
DEFINE_FREEP(hs_scratch_t, hs_free_scratch)
DEFINE_FREEP(hs_compile_error_t, hs_free_compile_error)

struct build {
    struct search_query query;
    struct printer printer;
    // For each pattern, how many expressions there are up to and with its own.
    size_t ends[SEARCH_PATTERNS_MAX];
};

static void build_free(struct build *build) {
    buf_free(&build->printer.text);
    free(build);
}
DEFINE_FREEP(struct build, build_free)

uint8_t pattern_source_flags(const struct search_query *query) {
    return (query->is_fixed ? SOURCE_FIXED : 0) | (query->ignores_case ? SOURCE_IGNORES_CASE : 0) |
           (query->is_word ? SOURCE_WORD : 0);
}

static result translate_one(struct build *build, struct slice pattern, struct err *err) {
    DEFER(expr_pool_free) struct expr_pool pool = {0};
    const struct expr *expr = NULL;
    TRY(pattern_parse(&pool, &build->query, pattern, &expr, err));
    struct guarded guarded = boundaries_resolve(&pool, expr);
    TRY(expr_pool_check(&pool, err));
    printer_add(&build->printer, &guarded);
    return buf_finish(&build->printer.text, "the query, spelled out in bytes,", err);
}

static result translate(struct build *build, struct err *err) {
    struct pattern_cursor cursor = {build->query.patterns};
    struct slice pattern;
    for (size_t i = 0; pattern_cursor_next(&cursor, &pattern); i++) {
        TRY_CTX(translate_one(build, pattern, err), err, "pattern %zu (%s)", i + 1, PRINTABLE(pattern));
        build->ends[i] = build->printer.count;
    }
    return OK;
}

// Our expressions are well formed, so Vectorscan refuses them only for their size.
static result explain(const struct build *build, const hs_compile_error_t *refusal, struct err *err) {
    REQUIRE_MEMORY(refusal && !strstr(refusal->message, "allocate memory"), err);
    struct pattern_cursor cursor = {build->query.patterns};
    struct slice pattern;
    for (size_t i = 0; refusal->expression >= 0 && pattern_cursor_next(&cursor, &pattern); i++) {
        REQUIRE(build->ends[i] <= (size_t)refusal->expression, err, ERR_LIMIT,
                "pattern %zu (%s): it is too costly; try lower counts or a shorter pattern (Vectorscan: %s)", i + 1,
                PRINTABLE(pattern), refusal->message);
    }
    return FAIL(err, ERR_LIMIT, "the patterns are too costly; try fewer, or lower counts (Vectorscan: %s)",
                refusal->message);
}

static result compile(const struct build *build, hs_database_t **out, struct err *err) {
    size_t count = build->printer.count;
    DEFER(freep) const char **expressions = calloc(count, sizeof *expressions);
    // Nobody reads the ids, but with one for all, compiling takes quadratic time.
    DEFER(freep) unsigned *ids = calloc(count, sizeof *ids);
    REQUIRE_MEMORY(expressions && ids, err);
    struct slice text = buf_slice(&build->printer.text);
    for (size_t i = 0; i < count; i++) {
        expressions[i] = (const char *)slice_take_field(&text, 0).data;
        ids[i] = (unsigned)i;
    }
    DEFER(hs_free_compile_errorp) hs_compile_error_t *refusal = NULL;
    hs_error_t status = hs_compile_multi(expressions, NULL, ids, (unsigned)count, HS_MODE_STREAM, NULL, out, &refusal);
    return status == HS_SUCCESS ? OK : explain(build, refusal, err);
}

static result check_working_memory(const hs_database_t *database, struct err *err) {
    DEFER(hs_free_scratchp) hs_scratch_t *scratch = NULL;
    size_t scratch_bytes = 0;
    size_t stream_bytes = 0;
    REQUIRE_MEMORY(!hs_alloc_scratch(database, &scratch) && !hs_scratch_size(scratch, &scratch_bytes) &&
                       !hs_stream_size(database, &stream_bytes),
                   err);
    size_t bytes = scratch_bytes + 2 * stream_bytes;
    REQUIRE(bytes <= PATTERN_WORKING_MAX_BYTES, err, ERR_LIMIT,
            "the patterns are too costly: they need %zu bytes of working memory, and the limit is %zu", bytes,
            PATTERN_WORKING_MAX_BYTES);
    return OK;
}

static result put_database(const struct build *build, struct buf *image, struct err *err) {
    DEFER(hs_free_databasep) hs_database_t *database = NULL;
    TRY(compile(build, &database, err));
    DEFER(freep) char *bytes = NULL;
    size_t len = 0;
    REQUIRE_MEMORY(hs_serialize_database(database, &bytes, &len) == HS_SUCCESS, err);
    REQUIRE(IMAGE_HEADER_BYTES + len <= PATTERN_IMAGE_MAX_BYTES, err, ERR_LIMIT,
            "the patterns are too costly: they compile to %zu bytes, and the limit is %zu", IMAGE_HEADER_BYTES + len,
            PATTERN_IMAGE_MAX_BYTES);
    buf_put(image, slice_new(bytes, len));
    return check_working_memory(database, err);
}

result pattern_build(struct slice source, struct buf *image, struct err *err) {
    uint8_t flags = 0;
    REQUIRE(slice_take_u8(&source, &flags), err, ERR_MALFORMED, "the query is empty");
    DEFER(build_freep) struct build *build = calloc(1, sizeof *build);
    REQUIRE_MEMORY(build, err);
    build->query = (struct search_query){.patterns = source,
                                         .is_fixed = flags & SOURCE_FIXED,
                                         .ignores_case = flags & SOURCE_IGNORES_CASE,
                                         .is_word = flags & SOURCE_WORD};
    build->printer.text = buf_with_limit(PRINTED_MAX_BYTES);
    TRY(search_query_check(&build->query, err));
    TRY(translate(build, err));

    buf_put_u32(image, (uint32_t)min_u64(BASE_NS_PER_KIB + build->printer.cost_ns_per_kib, UINT32_MAX));
    buf_put_u32(image, build->printer.wants_marks && !build->printer.has_invalid_bytes);
    if (build->printer.count) {
        TRY(put_database(build, image, err));
    }
    return buf_finish(image, "the compiled patterns", err);
}
