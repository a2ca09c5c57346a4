#include "librarian.h"

#define METHOD(name) cloister_docs_collections_method_collection_##name

static cloister_docs_collections_borrow_collection_t opened;

static bool open_collection(librarian_string_t *name, librarian_error_t *err) {
    cloister_docs_collections_own_collection_t own = {0};
    bool is_open = cloister_docs_collections_open(name, &own, err);
    opened = cloister_docs_collections_borrow_collection(own);
    return is_open;
}

bool exports_librarian_browse(librarian_string_t *collection, librarian_string_t *prefix, librarian_string_t *after,
                              librarian_listing_t *ret, librarian_error_t *err) {
    return open_collection(collection, err) && METHOD(list)(opened, prefix, after, ret, err);
}

bool exports_librarian_read(librarian_string_t *collection, librarian_string_t *name, uint64_t offset, uint32_t length,
                            librarian_list_u8_t *ret, librarian_error_t *err) {
    return open_collection(collection, err) && METHOD(read)(opened, name, offset, length, ret, err);
}

bool exports_librarian_search(librarian_string_t *collection, librarian_query_t *query, librarian_findings_t *ret,
                              librarian_error_t *err) {
    return open_collection(collection, err) && METHOD(search)(opened, query, ret, err);
}

bool exports_librarian_write(librarian_string_t *collection, librarian_string_t *name, librarian_list_u8_t *contents,
                             librarian_error_t *err) {
    return open_collection(collection, err) && METHOD(write)(opened, name, contents, err);
}

bool exports_librarian_remove(librarian_string_t *collection, librarian_string_t *name, librarian_error_t *err) {
    return open_collection(collection, err) && METHOD(remove)(opened, name, err);
}
