#include "body.h"

#include "enclave/http/exchange.h"
#include "fuzz.h"

static struct slice unread;
static size_t piece_bytes;

struct api_request body_request(const char *headers, struct slice in) {
    struct exchange *exchange = fuzz_zeroed(sizeof *exchange);
    exchange->stream.parser.head.headers = slice_from_text(headers);
    piece_bytes = 1 + fuzz_u8(&in);
    unread = in;
    return api_request_new(exchange);
}

FUZZ_REPLACE(result, exchange_read, struct exchange *exchange, struct slice *piece, struct err *err) {
    (void)exchange, (void)err;
    *piece = fuzz_copy(slice_take_up_to(&unread, piece_bytes));
    return OK;
}

FUZZ_REPLACE(result, exchange_read_all, struct exchange *exchange, struct buf *out, struct err *err) {
    (void)exchange;
    buf_put(out, slice_take_up_to(&unread, SIZE_MAX));
    return buf_finish(out, "the body", err);
}

FUZZ_REPLACE(struct exchange *, exchange_begin_bulk, struct exchange *exchange) {
    return exchange;
}

FUZZ_REPLACE(void, exchange_end_bulk, struct exchange **exchange) {
    (void)exchange;
}
