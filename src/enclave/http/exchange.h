// One request from a client and its reply. A connection holds one exchange, and uses it again for each request.
#pragma once

#include "enclave/attest/binding.h"
#include "enclave/http/stream.h"

// This much of a body is gathered before a handler is called, so that an ordinary slow client holds no task.
#define EXCHANGE_GATHER_BYTES (32 * KIB)
// The largest body that a handler may hold in memory. Larger ones are streamed or refused.
#define EXCHANGE_BODY_MAX_BYTES (16 * MIB)
// Once its patience is used up, a client must send its body and read its reply at least this fast.
#define EXCHANGE_MIN_BYTES_PER_S (16 * KIB)

// How the body of a streamed reply ends.
enum framing {
    FRAMING_NONE,
    FRAMING_LENGTH,
    FRAMING_CHUNKS,
    FRAMING_CLOSE,
};

// Handlers read `host`, `path`, `query`, `refusal`, `has_replied`, `binding` and the head. It may not be moved.
struct exchange {
    struct http_stream stream;
    struct binding binding;
    struct slice host;  // from an absolute target, or else from Host. It is unchecked, and may be empty.
    struct slice path;
    struct slice query;  // without the question mark
    unsigned refusal;    // the status for a failure to read the request, or 0
    bool has_replied;
    bool is_endless;  // a handler sets this while its reply has no end of its own, so that a stop does not wait for it

    uint64_t patience_ns;
    uint64_t deadline_ns;
    struct buf gathered;
    bool has_head;
    bool has_whole_body;
    bool has_given_gathered;
    bool owes_continue;
    bool must_close;
    enum framing framing;
    uint64_t read_at_ns;
    uint64_t spare_ns;  // what the client has left of its time for reading, between two writes
};

struct reply {
    unsigned status;
    const char *fields;  // further header lines, each ended by CRLF, or NULL
    struct slice body;   // JSON
};

// For the server. The exchange takes the socket.
void exchange_init(struct exchange *exchange, struct socket *socket, uint64_t patience_ns);
void exchange_free(struct exchange *exchange);
// Takes in what has arrived, and says whether a handler can start. Until then, call it again when the socket changes
// or at `deadline_ns`.
RESULT exchange_gather(struct exchange *exchange, bool *is_ready, struct err *err);
// Gets ready for another request. False if the connection must close instead.
bool exchange_next(struct exchange *exchange);

static inline const struct http_head *exchange_head(const struct exchange *exchange) {
    return &exchange->stream.parser.head;
}

// The body's size if that is known, and otherwise how much of it has come.
uint64_t exchange_body_size(const struct exchange *exchange);
// Whether all of the body has been gathered, so that the first piece read is all of it.
bool exchange_has_whole_body(const struct exchange *exchange);
// ERR_LIMIT if the body is known to be larger than `limit`, or if `received` is.
RESULT exchange_check_body_size(struct exchange *exchange, uint64_t received, uint64_t limit, struct err *err);

// Lets the client send faster, at the expense of the task's account: DEFER(exchange_end_bulk) the result.
struct exchange *exchange_begin_bulk(struct exchange *exchange);
void exchange_end_bulk(struct exchange **exchange);

// These wait for the client, and fail with ERR_TIMEOUT if it is too slow.
//
// Tells a client that waits for 100 Continue to send its body. Reading does so too.
RESULT exchange_invite_body(struct exchange *exchange, struct err *err);
// Sends bytes as they are. It is for reply.c.
RESULT exchange_send(struct exchange *exchange, struct slice bytes, struct err *err);
// Gives the next piece of the body, which is valid until the next call and empty only at the end.
RESULT exchange_read(struct exchange *exchange, struct slice *piece, struct err *err);
// Reads the rest of the body into `out`, which holds any earlier pieces, and whose limit applies.
RESULT exchange_read_all(struct exchange *exchange, struct buf *out, struct err *err);
// Sends 102 Processing with these header lines, each ended by CRLF. HTTP/1.0 gets nothing. It hardly waits: a client
// that has no room for them is cut off.
void exchange_inform(struct exchange *exchange, struct slice fields);
// Call it once. If it fails there is nobody left to tell, and the connection closes.
void exchange_reply(struct exchange *exchange, struct reply reply);

// Whether the method is HEAD, so that no reply's body is sent.
bool exchange_wants_head_only(const struct exchange *exchange);
// Whether a reply with this status has a body on the wire.
bool exchange_sends_body(const struct exchange *exchange, unsigned status);

struct stream_head {
    unsigned status;
    struct slice fields;  // header lines, each ended by CRLF, and none about framing or the connection
    bool has_length;      // then write exactly so much, or break
    uint64_t length;
    // Without a length, an HTTP/1.0 client can tell a cut reply from a whole one only by TLS. Unless this is set, it
    // gets ERR_UNSUPPORTED.
    bool may_end_at_close;
    bool has_date;       // among the fields
    struct slice first;  // up to HTTP_CHUNK_MAX_BYTES of the body, to go with the head
};

// A streamed reply, instead of exchange_reply: begin, write any number of times, and then end or break, also after a
// failure. Writing waits while the client is behind, and fails if it is too slow or gone. Only that waiting counts
// against the client. Another task may be reading the request's body meanwhile.
//
// Unless `has_replied` is now set, nothing was sent.
RESULT exchange_stream_begin(struct exchange *exchange, const struct stream_head *head, struct err *err);
RESULT exchange_stream_write(struct exchange *exchange, struct slice bytes, struct err *err);
void exchange_stream_end(struct exchange *exchange);
// Ends the connection early: if there are chunks, inside one that never comes, whose extension `error` has the message.
void exchange_stream_break(struct exchange *exchange, const char *message);
