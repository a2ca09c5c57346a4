// The cache of opened pages, as page.c uses it. The rest of its functions are in page.h.
#pragma once

#include "enclave/store/page.h"

// NULL if the page is not cached.
const struct page *cache_hold(const struct pager *pager, const struct page_ref *ref);
// Copies `contents`, and holds the copy.
RESULT cache_add(struct pager *pager, const struct page *contents, const struct page_ref *ref, const struct page **out,
                 struct err *err);
