// Searches a collection that has been granted to this app. Each call gets a new instance, so nothing needs freeing.
#include "finder.h"

#include <stdlib.h>

// Every case of the error has a message.
static bool explain(const cloister_docs_collections_error_t *error, finder_string_t *err) {
    *err = error->val.other;
    return false;
}

bool exports_finder_find(finder_string_t *collection, finder_string_t *word, finder_list_string_t *ret,
                         finder_string_t *err) {
    cloister_docs_collections_own_collection_t opened;
    cloister_docs_collections_error_t error;
    if (!cloister_docs_collections_open(collection, &opened, &error)) {
        return explain(&error, err);
    }
    cloister_docs_collections_query_t query = {
        .patterns = {&(finder_list_u8_t){word->ptr, word->len}, 1},
        .options = CLOISTER_DOCS_COLLECTIONS_OPTIONS_FIXED | CLOISTER_DOCS_COLLECTIONS_OPTIONS_IGNORE_CASE |
                   CLOISTER_DOCS_COLLECTIONS_OPTIONS_WORDS,
        .report = CLOISTER_DOCS_COLLECTIONS_REPORT_NAMES,
    };
    *ret = (finder_list_string_t){0};
    for (;;) {
        // The enclave reads and scans the documents. Other calls run meanwhile.
        cloister_docs_collections_findings_t found;
        if (!cloister_docs_collections_method_collection_search(cloister_docs_collections_borrow_collection(opened),
                                                                &query, &found, &error)) {
            return explain(&error, err);
        }
        for (size_t i = 0; i < found.documents.len; i++) {
            finder_string_t *names = realloc(ret->ptr, (ret->len + 1) * sizeof *names);
            if (!names) {
                abort();
            }
            names[ret->len++] = found.documents.ptr[i].document;
            ret->ptr = names;
        }
        if (!found.next.is_some) {
            return true;
        }
        query.after = found.next.val;
    }
}
