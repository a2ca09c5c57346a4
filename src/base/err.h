// The one error convention: a function returns RESULT and takes `struct err *` last.
// REQUIRE and FAIL start an error, TRY passes it up, TRY_CTX adds context, and only the top level reports it.
// A message is a sentence for the user who caused it. It holds no secrets; names in it go through slice_printable.
#pragma once

#include "base/defs.h"

enum err_code {
    ERR_NONE,
    ERR_MALFORMED,        // the input breaks its format, or has the wrong type
    ERR_UNSUPPORTED,      // well formed, but not something that we offer
    ERR_LIMIT,            // above a stated limit; repeating will not help
    ERR_MEMORY,           // no memory now
    ERR_BUSY,             // no room now; repeating later may help
    ERR_NOT_FOUND,        // no such app, function, tenant or blob
    ERR_CONFLICT,         // the name or state belongs to something else
    ERR_UNAUTHENTICATED,  // no valid token
    ERR_DENIED,           // a policy forbids it
    ERR_MISDIRECTED,      // the connection was attested for something else
    ERR_LOCKED,           // sealed state stays shut until its owner recovers it
    ERR_TRAP,             // the guest trapped or ran out of fuel
    ERR_TIMEOUT,          // a deadline passed
    ERR_CANCELLED,        // nobody wants the outcome any more
    ERR_CLOSED,           // the peer ended the stream
    ERR_IO,               // the network, the disk or the operating system failed
    ERR_TLS,              // a handshake, certificate or record was refused
    ERR_HOST,             // the host broke the protocol, or altered sealed data
    ERR_INTERNAL,         // a library failed in a way that input should not cause
};

#define ERR_MESSAGE_MAX 400

struct err {
    enum err_code code;
    char message[ERR_MESSAGE_MAX];
};

typedef struct {
    enum err_code code;
} result;

#define RESULT MUST_USE result
#define OK ((result){ERR_NONE})

static inline bool failed(result outcome) {
    return outcome.code != ERR_NONE;
}

// Replaces the code and message. An argument may be err->message itself. Long messages are cut.
void err_set(struct err *err, enum err_code code, const char *format, ...) PRINTF(3, 4);

// Puts "context: " before the message.
void err_prefix(struct err *err, const char *format, ...) PRINTF(2, 3);

// A fixed lower-case word for the code, such as "not_found", which is safe to show to anyone.
const char *err_code_name(enum err_code code);

// An expression: `return FAIL(err, ERR_LIMIT, "...")`.
#define FAIL(err, error_code, ...) (err_set((err), (error_code), __VA_ARGS__), (result){(error_code)})

#define REQUIRE(condition, err, error_code, ...)                                                                       \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            return FAIL(err, error_code, __VA_ARGS__);                                                                 \
        }                                                                                                              \
    } while (0)

#define REQUIRE_MEMORY(condition, err) REQUIRE(condition, err, ERR_MEMORY, "out of memory")

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        result tried_ = (call);                                                                                        \
        if (failed(tried_)) {                                                                                          \
            return tried_;                                                                                             \
        }                                                                                                              \
    } while (0)

#define TRY_CTX(call, err, ...)                                                                                        \
    do {                                                                                                               \
        result tried_ = (call);                                                                                        \
        if (failed(tried_)) {                                                                                          \
            err_prefix((err), __VA_ARGS__);                                                                            \
            return tried_;                                                                                             \
        }                                                                                                              \
    } while (0)

// Marks a failure that changes nothing for the caller. Say why beside it.
static inline void ignore(result outcome) {
    (void)outcome;
}
