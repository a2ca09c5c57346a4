// libcloister: an attesting client for Cloister's apps and documents. docs/library.md has an example.
//
// Functions block. One thread uses a handle at a time, except for cloister_cancel. Text is UTF-8.
// What a function gives back belongs to the handle, and lasts until the next call on it.
// A handle outlives any failure: when it has to, it connects and attests again. It never repeats a request.
// Within one soname the structs keep their layout, and the constants their values.
#ifndef CLOISTER_H
#define CLOISTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLOISTER_API __attribute__((visibility("default")))
#define CLOISTER_UNKNOWN_LENGTH UINT64_MAX
// The most that one cloister_docs_read gives, and the longest text of an event.
#define CLOISTER_PIECE_MAX_BYTES ((size_t)128 * 1024)

enum cloister_status {
    CLOISTER_OK,
    CLOISTER_FAILED,           // none of those below, such as a trap, a full disk or a damaged document
    CLOISTER_INVALID,          // a bad name, option, pattern or argument
    CLOISTER_LIMIT,            // above a stated limit; repeating will not help
    CLOISTER_BUSY,             // no room now; repeating later may help
    CLOISTER_NOT_FOUND,        // no such app, function, collection, document or file
    CLOISTER_CONFLICT,         // the name or state belongs to something else
    CLOISTER_UNAUTHENTICATED,  // no valid token
    CLOISTER_DENIED,           // the token may not do this
    CLOISTER_LOCKED,           // until the tenant runs `cloister recover`
    CLOISTER_TIMEOUT,          // a deadline passed on the server
    CLOISTER_CANCELLED,        // by cloister_cancel; a change may have been made all the same
    CLOISTER_DISCONNECTED,     // the server cannot be reached, or the connection broke
    CLOISTER_UNVERIFIED,       // the server failed attestation, and was sent nothing
};

struct cloister;

// As on the command line, without the dashes: data, url, mrenclave, collateral, collateral-ca, accept-tcb (repeatable),
// allow-simulated (with the value "true"), ca and token-file. `token` gives the token itself.
struct cloister_option {
    const char *name;
    const char *value;
};

// Finds the server as the command line does, and has it attest. A row of zeros ends `options`.
// Close `*out` after a failure too. It then serves only cloister_message, and is NULL if memory ran out.
CLOISTER_API enum cloister_status cloister_connect(const struct cloister_option *options, struct cloister **out);
// Accepts NULL. No other call on the handle may be running, not even cloister_cancel.
CLOISTER_API void cloister_close(struct cloister *handle);
// Why the last call failed. It may hold the server's words, and so any character.
CLOISTER_API const char *cloister_message(const struct cloister *handle);
// For any thread, or a signal handler. Ends the operation that is under way, if there is one, with CLOISTER_CANCELLED.
// A download or a search is under way until it has been read to its end.
CLOISTER_API void cloister_cancel(struct cloister *handle);

struct cloister_bytes {
    const void *data;
    size_t len;
};

// `arguments` is a JSON object. `value` is the result as JSON. The connection is attested for this app.
CLOISTER_API enum cloister_status cloister_call(struct cloister *handle, const char *app, const char *function,
                                                struct cloister_bytes arguments, struct cloister_bytes *value);

// A collection, a document, a token or a grant. What does not apply is empty or zero.
struct cloister_entry {
    const char *name;    // a token's is its label, and a grant's is its app
    const char *id;      // a grant's is its app's
    const char *tenant;  // of a grant's app
    const char *token;   // only when it is issued
    uint64_t bytes;
    uint64_t time;  // when it was made, in seconds since 1970
    bool may_write;
};

struct cloister_list {
    const struct cloister_entry *entries;
    size_t count;
    const char *next;  // the `after` of the next page of documents, or NULL
};

// A collection that exists stays as it is.
CLOISTER_API enum cloister_status cloister_docs_create(struct cloister *handle, const char *collection);
CLOISTER_API enum cloister_status cloister_docs_collections(struct cloister *handle, struct cloister_list *out);
// With its key, documents, tokens and grants.
CLOISTER_API enum cloister_status cloister_docs_destroy(struct cloister *handle, const char *collection);

// One page, in byte order. `prefix` and `after` may be NULL, and `limit` 0 for the largest page.
CLOISTER_API enum cloister_status cloister_docs_list(struct cloister *handle, const char *collection,
                                                     const char *prefix, const char *after, uint32_t limit,
                                                     struct cloister_list *out);
CLOISTER_API enum cloister_status cloister_docs_remove(struct cloister *handle, const char *collection,
                                                       const char *name);
CLOISTER_API enum cloister_status cloister_docs_remove_prefix(struct cloister *handle, const char *collection,
                                                              const char *prefix, uint64_t *count);

// `out` has one entry. `label` may be NULL.
CLOISTER_API enum cloister_status cloister_docs_issue_token(struct cloister *handle, const char *collection,
                                                            const char *label, bool may_write,
                                                            struct cloister_list *out);
CLOISTER_API enum cloister_status cloister_docs_tokens(struct cloister *handle, const char *collection,
                                                       struct cloister_list *out);
CLOISTER_API enum cloister_status cloister_docs_revoke_token(struct cloister *handle, const char *collection,
                                                             const char *id);

// `tenant` is NULL for an app of your own.
CLOISTER_API enum cloister_status cloister_docs_grant(struct cloister *handle, const char *collection, const char *app,
                                                      const char *tenant, bool may_write);
CLOISTER_API enum cloister_status cloister_docs_grants(struct cloister *handle, const char *collection,
                                                       struct cloister_list *out);
CLOISTER_API enum cloister_status cloister_docs_revoke_grant(struct cloister *handle, const char *collection,
                                                             const char *app);

// Points `out` at the next bytes, which must last until it is called again, or at none after the last.
// Returning false abandons the upload. It may not use the handle.
typedef bool cloister_source(void *context, struct cloister_bytes *out);

// Both store `length` bytes, or all that come if that is CLOISTER_UNKNOWN_LENGTH. Fewer are an error.
// An upload that fails or is cancelled never leaves part of a document.
CLOISTER_API enum cloister_status cloister_docs_put(struct cloister *handle, const char *collection, const char *name,
                                                    cloister_source *source, void *context, uint64_t length);
CLOISTER_API enum cloister_status cloister_docs_put_fd(struct cloister *handle, const char *collection,
                                                       const char *name, int fd, uint64_t length);

struct cloister_document {
    struct cloister_bytes name;
    struct cloister_bytes contents;
};

// In one request, in any order. Of two with one name, the later counts. After a failure each is either old or new.
CLOISTER_API enum cloister_status cloister_docs_put_batch(struct cloister *handle, const char *collection,
                                                          const struct cloister_document *documents, size_t count);

// Starts a download of at most `length` bytes from `offset`. CLOISTER_UNKNOWN_LENGTH reads to the end.
CLOISTER_API enum cloister_status cloister_docs_get(struct cloister *handle, const char *collection, const char *name,
                                                    uint64_t offset, uint64_t length);
// The download's next bytes. It gives none only once the server has confirmed that they were all.
CLOISTER_API enum cloister_status cloister_docs_read(struct cloister *handle, struct cloister_bytes *out);

enum cloister_report {
    CLOISTER_REPORT_LINES,
    CLOISTER_REPORT_COUNTS,       // grep -c
    CLOISTER_REPORT_NAMES,        // grep -l
    CLOISTER_REPORT_OCCURRENCES,  // of one byte string, in binary data
};

enum cloister_query_flag {
    CLOISTER_FIXED = 1,         // grep -F
    CLOISTER_IGNORE_CASE = 2,   // grep -i
    CLOISTER_WORDS = 4,         // grep -w
    CLOISTER_LINE_NUMBERS = 8,  // grep -n
};

struct cloister_query {
    const struct cloister_bytes *patterns;
    size_t pattern_count;
    unsigned flags;
    enum cloister_report report;
    uint64_t max_count;  // grep -m, or 0 for no limit
    const char *prefix;  // of the documents' names, or NULL
};

enum cloister_event_kind {
    CLOISTER_EVENT_NONE,       // nothing has arrived yet
    CLOISTER_EVENT_DOCUMENT,   // `text` names the document that the events up to the next count are about
    CLOISTER_EVENT_LINE_PART,  // of a long line, whose last part is a CLOISTER_EVENT_LINE
    CLOISTER_EVENT_LINE,       // `text` is without its LF or CRLF; `number` is from 1, or 0 unless asked for
    CLOISTER_EVENT_COUNT,      // `number` is the document's count
    CLOISTER_EVENT_END,        // the search is complete; `text` is its statistics as JSON
};

struct cloister_event {
    enum cloister_event_kind kind;
    struct cloister_bytes text;
    uint64_t number;
    uint64_t offset;  // of a line's first byte
};

CLOISTER_API enum cloister_status cloister_docs_search(struct cloister *handle, const char *collection,
                                                       const struct cloister_query *query);
CLOISTER_API enum cloister_status cloister_docs_next(struct cloister *handle, bool may_wait,
                                                     struct cloister_event *out);
// Leaves a download or a search before its end, so that the server stops. Starting another operation does so too.
CLOISTER_API void cloister_docs_stop(struct cloister *handle);

#ifdef __cplusplus
}
#endif

#endif
