// Replaces and removes documents, a group in each commit, and deletes a pack with the last of its documents.
// These wait for the disk.
#pragma once

#include "enclave/docs/document.h"

// Each document takes one change of a batch, and freeing its old pack two more.
#define CHANGES_DOCUMENTS_MAX 80

// Stores a list of documents with different names, as document_put writes it, whose bytes are all in `pack`.
// `reservation` is the pack's. Adds to `replaced` how many there were already.
RESULT changes_store(struct collection *collection, struct slice documents, const struct blob_ref *pack,
                     struct store_reservation *reservation, uint64_t *replaced, struct err *err);
// ERR_NOT_FOUND if there is no such document.
RESULT changes_remove(struct collection *collection, struct slice name, struct err *err);
// Adds to `removed` as it goes.
RESULT changes_remove_prefix(struct collection *collection, struct slice prefix, uint64_t *removed, struct err *err);
