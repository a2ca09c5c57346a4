#include "enclave/compile/offers.h"

static struct tree offers;

void offer_begin(struct offer *offer, uint64_t owner, const struct module_id *id, const struct artifact *artifact) {
    *offer = (struct offer){{.key = module_scope(id, owner), .name = SLICE_OF(*id)}, artifact};
    tree_insert(&offers, &offer->node);
}

void offer_end(struct offer *offer) {
    tree_remove(&offers, &offer->node);
}

const struct artifact *offers_find(uint64_t owner, const struct module_id *id) {
    const struct offer *offer =
        TREE_ENTRY_OF(tree_find_both(&offers, module_scope(id, owner), SLICE_OF(*id)), struct offer, node);
    return offer ? offer->artifact : NULL;
}
