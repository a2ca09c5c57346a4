// Which artifacts have which core modules, so that the compiler can copy one instead of compiling it. This is the whole
// cache on disk: an offer lasts as long as its app, and is made again from the app's record at each start.
//
// An offer is only a hint, since records can be forged. The compiler checks it against the artifact itself.
#pragma once

#include "enclave/compile/artifact.h"

// Zeroed memory offers nothing. It may not be moved.
struct offer {
    struct tree_node node;
    const struct artifact *artifact;
};

// Offers a module to its `owner`, a tenant's space, and a common one to all. `id` and `artifact` are borrowed.
void offer_begin(struct offer *offer, uint64_t owner, const struct module_id *id, const struct artifact *artifact);
void offer_end(struct offer *offer);

// NULL if there is none. It is valid until the caller next waits or takes a step.
const struct artifact *offers_find(uint64_t owner, const struct module_id *id);
