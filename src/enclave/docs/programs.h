// A query's patterns, ready to run. A program never changes, so any number of scanners can share it.
#pragma once

#include "enclave/search/query.h"

struct search_program;
struct tenant;

// Checks the query and gets its program: at once for one plain string, and otherwise from the tenant's cache or, after
// a wait, from the compiling instance. Call it in the tenant's scope, and hold the tenant until the program is dropped.
// ERR_MALFORMED, ERR_UNSUPPORTED and ERR_LIMIT say what is wrong with which pattern.
RESULT search_program_get(struct tenant *tenant, const struct search_query *query, struct search_program **out,
                          struct err *err);
void search_program_drop(struct search_program *program);
DEFINE_FREEP(struct search_program, search_program_drop)

// Programs that no search is using, for arena_add_cache.
extern struct arena_cache search_program_cache;
