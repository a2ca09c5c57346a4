#include "wire/http_write.h"

void http_put_header(struct buf *out, struct slice name, struct slice value) {
    buf_put(out, name);
    buf_put_text(out, ": ");
    buf_put(out, value);
    buf_put_text(out, "\r\n");
}

void http_put_chunk(struct buf *out, struct slice bytes) {
    if (bytes.len && buf_reserve(out, bytes.len + sizeof "4000\r\n\r\n")) {
        buf_printf(out, "%zx\r\n", bytes.len);
        buf_put(out, bytes);
        buf_put_text(out, "\r\n");
    }
}
