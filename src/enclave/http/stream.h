// HTTP messages over TLS over a socket: what the server and the outbound client share.
#pragma once

#include "enclave/net/tls.h"
#include "wire/http_parser.h"
#include "wire/http_write.h"

// It may not be moved once its parser is initialised.
struct http_stream {
    struct socket *socket;
    SSL *tls;
    struct http_parser parser;
    struct buf record;
    struct slice unparsed;  // the rest of `record`
    bool is_closed;         // by close_notify
};

// Sends close_notify if it can, and closes the socket. Accepts a stream that is only partly set up.
void http_stream_free(struct http_stream *stream);

// Gives the next event that needs no waiting. HTTP_NEED_INPUT means socket_wait, unless `is_closed` is now set. A body
// piece is valid until the next call. It takes steps, and fails as they, tls_read and http_parser_feed do.
RESULT http_stream_poll(struct http_stream *stream, struct http_event *event, struct err *err);
// Sends as much of `bytes` as needs no waiting, up to a record, and takes a step. `is_blocked` means socket_wait.
RESULT http_stream_offer(struct http_stream *stream, struct slice *bytes, bool *is_blocked, struct err *err);
// Whether bytes have come that belong to no message yet.
bool http_stream_has_input(struct http_stream *stream);
// Gets ready for the next message, and gives back the memory of the last.
void http_stream_next(struct http_stream *stream);
