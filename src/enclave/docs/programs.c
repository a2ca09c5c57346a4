// Gets programs, and caches the compiled ones. No tenant can use another's, or the time of a search would tell it what
// others look for. The tenant pays for a program while it is in use, and the runtime while it is only cached.
#include "enclave/docs/programs.h"

#include "enclave/memory/arena.h"
#include "enclave/search/loaded.h"
#include "enclave/search/pattern/build.h"
#include "enclave/tenants/tenant.h"

// Of programs that are not in use.
#define CACHED_PER_TENANT_MAX 16
#define CACHED_PER_TENANT_MAX_BYTES (4 * MIB)
#define CACHED_MAX 256

// The least recently used comes first.
static struct list programs;

static size_t size_of(const struct search_program *program) {
    return program->automaton.database ? arena_size_of(program->automaton.database) : 0;
}

static void charge_to(struct search_program *program, struct account *account) {
    if (program->automaton.database) {
        arena_transfer(program->automaton.database, account);
    }
}

static bool evict_oldest(void) {
    LIST_EACH (program, &programs, struct search_program, node) {
        if (!program->users) {
            search_program_free(program);
            return true;
        }
    }
    return false;
}

struct arena_cache search_program_cache = {.shrink = evict_oldest};

static void trim(uint64_t space) {
    size_t count = 0;
    size_t bytes = 0;
    for (struct list_node *node = programs.last; node;) {
        struct search_program *program = CONTAINER_OF(node, struct search_program, node);
        node = node->previous;
        if (program->space == space && !program->users) {
            bytes += size_of(program);
            if (++count > CACHED_PER_TENANT_MAX || bytes > CACHED_PER_TENANT_MAX_BYTES) {
                search_program_free(program);
            }
        }
    }
    if (programs.count > CACHED_MAX) {
        evict_oldest();
    }
}

void search_program_drop(struct search_program *program) {
    if (--program->users) {
        return;
    }
    if (!program->node.owner) {
        search_program_free(program);
        return;
    }
    charge_to(program, ledger_system());
    list_remove(&program->node);
    list_push(&programs, &program->node);
    trim(program->space);
}

// Leaves `out` as it is if the program is not cached.
static result use_cached(struct tenant *tenant, const struct digest *source_hash, struct search_program **out,
                         struct err *err) {
    LIST_EACH (program, &programs, struct search_program, node) {
        if (program->space == tenant->space && digest_equal(&program->source_hash, source_hash)) {
            if (!program->users) {
                TRY(account_check(&tenant->account, size_of(program), err));
                charge_to(program, &tenant->account);
            }
            program->users++;
            *out = program;
            break;
        }
    }
    return OK;
}

static result hash_source(const struct search_query *query, struct digest *out, struct err *err) {
    DEFER(hasher_free) struct hasher hasher = {0};
    TRY(hasher_begin(&hasher, err));
    hasher_put(&hasher, SLICE_OF((uint8_t){pattern_source_flags(query)}));
    for (struct slice rest = query->patterns; rest.len;) {
        struct slice part = slice_take_up_to(&rest, TASK_STEP_BYTES);
        hasher_put(&hasher, part);
        TRY(task_step(crypto_cost_ns(part.len), err));
    }
    *out = hasher_end(&hasher);
    return OK;
}

static result write_source(const struct search_query *query, struct blob_name name, struct blob_ref *out,
                           struct err *err) {
    DEFER(blob_writer_freep) struct blob_writer *writer = NULL;
    TRY(blob_writer_new(name, &writer, err));
    TRY(blob_write(writer, SLICE_OF((uint8_t){pattern_source_flags(query)}), err));
    TRY(blob_write(writer, query->patterns, err));
    return blob_writer_finish(writer, out, err);
}

static result read_image(const struct blob_ref *ref, struct buf *image, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    TRY(blob_reader_new(ref, &reader, err));
    uint8_t *room = buf_extend(image, ref->size);
    TRY(buf_finish(image, "the compiled patterns", err));
    return blob_read(reader, room, image->len, err);
}

static result compile(struct tenant *tenant, const struct search_query *query, const struct digest *source_hash,
                      struct search_program **out, struct err *err) {
    DEFER(blob_delete) struct blob_name source_name = blob_new_name();
    struct blob_ref source;
    TRY(write_source(query, source_name, &source, err));
    struct blob_ref output;
    TRY(compile_patterns(&tenant->pattern_compiles, &source, source_hash, &output, err));
    DEFER(blob_delete) struct blob_name output_name = output.name;
    DEFER(buf_free) struct buf image = buf_with_limit(PATTERN_IMAGE_MAX_BYTES);
    TRY(read_image(&output, &image, err));
    TRY(search_program_of_image(buf_slice(&image), &tenant->account, out, err));
    (*out)->space = tenant->space;
    (*out)->source_hash = *source_hash;
    list_push(&programs, &(*out)->node);
    return OK;
}

result search_program_get(struct tenant *tenant, const struct search_query *query, struct search_program **out,
                          struct err *err) {
    TRY(search_query_check(query, err));
    struct slice literal;
    if (search_query_is_literal(query, &literal)) {
        return search_program_of_literal(literal, out, err);
    }
    struct digest source_hash;
    TRY(hash_source(query, &source_hash, err));
    *out = NULL;
    TRY(use_cached(tenant, &source_hash, out, err));
    if (*out) {
        return OK;
    }
    // Searches that start together with one query compile it once.
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&tenant->compiling_patterns, &turn, err));
    TRY(use_cached(tenant, &source_hash, out, err));
    return *out ? OK : compile(tenant, query, &source_hash, out, err);
}
