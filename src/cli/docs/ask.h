// Requests about collections, in a session.
#pragma once

#include "cli/kit/session.h"
#include "client/docs.h"

// Makes `session->client` ready for a request: it connects, or connects again if the server has hung up meanwhile.
RESULT ask_prepare(struct session *session, const struct args *args, struct err *err);
// As session_ask, and may be repeated.
RESULT ask(struct session *session, const struct args *args, const struct docs_order *order, struct err *err);

// Pages through documents. `order` is a DOCS_LIST, whose limit counts all pages together and may be 0.
struct pager {
    struct docs_order order;
    char next[DOCS_NAME_MAX_BYTES + 1];  // where the following page starts; empty if there is none
    bool is_done;
};

// The page is the `documents` of `session->reply`.
RESULT ask_page(struct session *session, const struct args *args, struct pager *pager, struct err *err);
