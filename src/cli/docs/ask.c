#include "cli/docs/ask.h"

result ask_prepare(struct session *session, const struct args *args, struct err *err) {
    if (session->client && client_is_reusable(session->client)) {
        return OK;
    }
    return session->client ? session_reconnect(session, err) : session_open(session, args, SESSION_MANAGES, err);
}

result ask(struct session *session, const struct args *args, const struct docs_order *order, struct err *err) {
    TRY(ask_prepare(session, args, err));
    struct slice reply = {0};
    TRY(session_check(session, docs_ask(session->client, order, &reply, err), err));
    return session_keep_reply(session, reply, err);
}

result ask_page(struct session *session, const struct args *args, struct pager *pager, struct err *err) {
    struct docs_order order = pager->order;
    order.after = *pager->next ? pager->next : order.after;
    order.limit = min_u64(order.limit, DOCS_PAGE_MAX);
    TRY(ask(session, args, &order, err));
    REQUIRE(slice_to_text(slice_from_text(document_text(session->reply, "next")), pager->next, sizeof pager->next), err,
            ERR_IO, "the server's list holds a name that is too long");
    uint64_t count = document_count(document_member(session->reply, "documents"));
    pager->is_done = !*pager->next || (pager->order.limit && count >= pager->order.limit);
    pager->order.limit -= min_u64(count, pager->order.limit);
    return OK;
}
