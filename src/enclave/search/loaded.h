// What a program is made of. Only the cache and tests make programs; everyone else gets them through docs/programs.h.
#pragma once

#include "base/list.h"
#include "enclave/search/matcher.h"
#include "enclave/trust/crypto.h"

struct search_program {
    // The cache's. A literal is never in it.
    struct list_node node;
    uint64_t space;  // of its tenant
    struct digest source_hash;
    size_t users;

    struct automaton automaton;  // its database is a run of the arena
    size_t literal_len;          // 0 for an automaton
    uint8_t literal[];
};

struct account;

// Each has one user.
RESULT search_program_of_literal(struct slice literal, struct search_program **out, struct err *err);
// `image` must come from pattern_build: Vectorscan trusts it as it would trust code.
RESULT search_program_of_image(struct slice image, struct account *account, struct search_program **out,
                               struct err *err);
void search_program_free(struct search_program *program);
DEFINE_FREEP(struct search_program, search_program_free)
