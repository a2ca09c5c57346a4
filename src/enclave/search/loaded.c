#include "enclave/search/loaded.h"

#include "enclave/memory/arena.h"
#include "enclave/task/task.h"

#include <hs/hs_common.h>
#include <stdlib.h>
#include <string.h>

result search_program_of_literal(struct slice literal, struct search_program **out, struct err *err) {
    struct search_program *program = calloc(1, sizeof *program + literal.len);
    REQUIRE_MEMORY(program, err);
    program->users = 1;
    program->literal_len = literal.len;
    memcpy(program->literal, literal.data, literal.len);
    *out = program;
    return OK;
}

static result load_database(struct slice serialised, struct account *account, struct automaton *automaton,
                            struct err *err) {
    const char *bytes = (const char *)serialised.data;
    size_t size = 0;
    hs_error_t status = hs_serialized_database_size(bytes, serialised.len, &size);
    if (!status) {
        void *run = NULL;
        TRY(arena_alloc(account, size, &run, err));
        automaton->database = run;
        status = hs_deserialize_database_at(bytes, serialised.len, automaton->database);
    }
    REQUIRE(!status, err, ERR_INTERNAL, "Vectorscan cannot load the compiled patterns: error %d", status);
    return task_step(serialised.len / 2, err);
}

result search_program_of_image(struct slice image, struct account *account, struct search_program **out,
                               struct err *err) {
    DEFER(search_program_freep) struct search_program *program = calloc(1, sizeof *program);
    REQUIRE_MEMORY(program, err);
    program->users = 1;
    uint32_t needs_marks = 0;
    REQUIRE(slice_take_u32(&image, &program->automaton.cost_ns_per_kib) && program->automaton.cost_ns_per_kib &&
                slice_take_u32(&image, &needs_marks),
            err, ERR_INTERNAL, "the compiled patterns are malformed");
    program->automaton.needs_marks = needs_marks;
    if (image.len) {
        TRY(load_database(image, account, &program->automaton, err));
    }
    *out = TAKE(program);
    return OK;
}

void search_program_free(struct search_program *program) {
    list_remove(&program->node);
    if (program->automaton.database) {
        arena_free(program->automaton.database, SIZE_MAX);
    }
    free(program);
}

result search_program_new_matcher(const struct search_program *program, struct matcher **out, struct err *err) {
    if (program->literal_len) {
        return literal_matcher_new(slice_new(program->literal, program->literal_len), out, err);
    }
    if (!program->automaton.database) {
        *out = NULL;
        return OK;
    }
    // Vectorscan checks the whole database each time.
    TRY(task_step(arena_size_of(program->automaton.database) / 4, err));
    return automaton_matcher_new(&program->automaton, out, err);
}
