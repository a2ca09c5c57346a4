// One outbound request and its response, both streamed, under the app's policy and the egress deadline.
//
// Every function but transfer_close may wait, and fails as task_wait does; the egress deadline is an ERR_TIMEOUT too.
// A failure is final, unless transfer_may_repeat.
#pragma once

#include "enclave/egress/egress.h"
#include "enclave/egress/outgoing.h"
#include "wire/http_parser.h"

#define TRANSFER_INTERIM_MAX 16

struct connection;
struct nudge;

// Start from zeroed memory. Its fields are private.
struct transfer {
    struct egress *egress;
    const struct outgoing *request;
    uint64_t max_ns;
    uint64_t deadline_ns;
    bool may_have_been_sent;
    // All of this starts afresh when the request is repeated.
    struct attempt {
        struct connection *connection;
        uint64_t unsent_body_len;
        struct http_event pending;  // HTTP_NEED_INPUT if there is none
        unsigned interim_count;
        uint64_t ended_ns;
        bool is_watched;
        bool is_reused;
        bool is_dead;
        bool has_stopped_sending;
        bool has_head;
        bool has_ended;
    } attempt;
};

// Gets a connection and sends the head. `request` must outlive the transfer. If it is not safe to repeat, the task
// commits just before its first byte goes.
RESULT transfer_open(struct transfer *transfer, struct egress *egress, const struct outgoing *request, struct err *err);
// Keeps the connection for reuse if both messages were whole. The transfer may have failed, or never have been opened.
void transfer_close(struct transfer *transfer);

// Takes the next bytes of the request's body from `piece`. A server may answer before it has read them all, and wait
// for us to listen. Then some are left: call transfer_read, which will not wait, and offer the same bytes again.
// Once the server wants no more of them, they are dropped.
RESULT transfer_write(struct transfer *transfer, struct slice *piece, struct err *err);
// Gives HTTP_GOT_HEAD for the final response, then each piece of its body, then HTTP_GOT_END only if it was whole.
// A piece is valid until the next call on the transfer.
RESULT transfer_read(struct transfer *transfer, struct http_event *event, struct err *err);

// For a task that has other things to wait for too, these two are transfer_write and transfer_read without the waiting.
// The pieces of a chunked body come framed, and `is_last` marks its end.
RESULT transfer_offer(struct transfer *transfer, struct slice *piece, bool is_last, bool *is_blocked, struct err *err);
RESULT transfer_poll(struct transfer *transfer, struct http_event *event, struct err *err);
// False once the server wants no more of the request's body.
bool transfer_wants_body(const struct transfer *transfer);
// Waits for the connection to change, for another nudge, or for `until_ns`, which is no error. Always pass the same
// nudge, from transfer_open on.
RESULT transfer_wait(struct transfer *transfer, struct nudge *nudge, uint64_t until_ns, struct err *err);

// Valid from HTTP_GOT_HEAD until transfer_close.
const struct http_head *transfer_head(const struct transfer *transfer);

// After a failure: whether a reused connection was dead, with no byte of reply, and the request is safe to repeat.
bool transfer_may_repeat(const struct transfer *transfer);
// Starts again on a new connection, under the same deadline. Write the body again.
RESULT transfer_repeat(struct transfer *transfer, struct err *err);

// Ends the message of an error with whether the server may have acted on the request.
void transfer_note_outcome(const struct transfer *transfer, struct err *err);
