// One outbound request and its response, both streamed, under the app's policy and the egress deadline.
//
// Every function but exchange_close may wait, and fails as task_wait does; the egress deadline is an ERR_TIMEOUT too.
// A failure is final, unless exchange_may_repeat.
#pragma once

#include "enclave/egress/egress.h"
#include "enclave/egress/request.h"
#include "wire/http_parser.h"

#define EXCHANGE_INTERIM_MAX 16

struct connection;

// Start from zeroed memory. Its fields are private.
struct exchange {
    struct egress *egress;
    const struct request *request;
    uint64_t deadline_ns;
    bool may_have_been_sent;
    // All of this starts afresh when the request is repeated.
    struct attempt {
        struct connection *connection;
        uint64_t unsent_body_len;
        struct http_event pending;  // HTTP_NEED_INPUT if there is none
        unsigned interim_count;
        bool is_reused;
        bool is_dead;
        bool has_stopped_sending;
        bool has_head;
        bool has_ended;
    } attempt;
};

// Gets a connection and sends the head. `request` must outlive the exchange. If it is not safe to repeat, the task
// commits just before its first byte goes.
RESULT exchange_open(struct exchange *exchange, struct egress *egress, const struct request *request, struct err *err);
// Keeps the connection for reuse if both messages were whole. The exchange may have failed, or never have been opened.
void exchange_close(struct exchange *exchange);

// Takes the next bytes of the request's body from `piece`. A server may answer before it has read them all, and wait
// for us to listen. Then some are left: call exchange_read, which will not wait, and offer the same bytes again.
// Once the server wants no more of them, they are dropped.
RESULT exchange_write(struct exchange *exchange, struct slice *piece, struct err *err);
// Gives HTTP_GOT_HEAD for the final response, then each piece of its body, then HTTP_GOT_END only if it was whole.
// A piece is valid until the next call on the exchange.
RESULT exchange_read(struct exchange *exchange, struct http_event *event, struct err *err);
// Valid from HTTP_GOT_HEAD until exchange_close.
const struct http_head *exchange_head(const struct exchange *exchange);

// After a failure: whether a reused connection was dead, with no byte of reply, and the request is safe to repeat.
bool exchange_may_repeat(const struct exchange *exchange);
// Starts again on a new connection, under the same deadline. Write the body again.
RESULT exchange_repeat(struct exchange *exchange, struct err *err);

// Ends the message of an error with whether the server may have acted on the request.
void exchange_note_outcome(const struct exchange *exchange, struct err *err);
