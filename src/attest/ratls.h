// RA-TLS version 2: after an ordinary handshake the client posts to RATLS_PATH, and gets a quote whose report data
// commits to the key of the server's leaf. Both ends' halves are here, without their I/O.
#pragma once

#include "attest/quote.h"
#include "base/buf.h"

#include <openssl/types.h>

#define RATLS_PATH "/__privasys/attest"
#define RATLS_MESSAGE_MAX_BYTES (64 * KIB)
#define RATLS_HASH_BYTES 32
#define RATLS_CONTEXT_BYTES 32
// "2027-01-02T03:04Z"
#define RATLS_TIME_BYTES 17

// Extensions of a leaf. Each holds raw bytes, with no DER inside.
#define OID_RATLS "1.3.6.1.4.1.65230"
#define OID_RUNTIME_VERSION OID_RATLS ".1.1"
#define OID_IMAGE_PROFILE OID_RATLS ".1.2"  // "production" or "dev"
#define OID_INSTANCE_ID OID_RATLS ".1.3"
#define OID_PLATFORM_ROOT OID_RATLS ".2.1"
#define OID_EGRESS_CA_HASH OID_RATLS ".2.2"
#define OID_ATTESTATION_SERVERS_HASH OID_RATLS ".2.3"
#define OID_APPS_HASH OID_RATLS ".2.4"
#define OID_APP_ID OID_RATLS ".4.1"
#define OID_CODE_HASH OID_RATLS ".4.2"
#define OID_APP_ROOT OID_RATLS ".5.1"
#define OID_CONFIGURATION_HASH OID_RATLS ".5.2"
#define OID_GUEST_ARC OID_RATLS ".5.4"  // followed by a number that the app's guest picks
#define OID_KEY_SOURCE OID_RATLS ".6.1"
#define OID_DEPENDENCIES OID_RATLS ".7.1"

// Ours are under an arc derived from a GUID. Every leaf has the first two, and an app's leaf has all.
#define OID_CLOISTER "1.2.840.113556.1.8000.2554.23817.40962.51331.19074.41190.7415023.9021553"
#define OID_SETTINGS OID_CLOISTER ".1"     // the server's security settings, in JSON
#define OID_OPERATOR_ID OID_CLOISTER ".2"  // 32 bytes
#define OID_APP_NAME OID_CLOISTER ".3"
#define OID_APP_OWNER_ID OID_CLOISTER ".4"  // 32 bytes
#define OID_APP_SETTINGS OID_CLOISTER ".5"  // in JSON

// Borrows the value from `leaf`. False, with `out` empty, unless the leaf has that extension exactly once.
bool ratls_claim(const X509 *leaf, const char *oid, struct slice *out);
// The SHA-256 of the leaf's SubjectPublicKeyInfo.
RESULT ratls_key_hash(const X509 *leaf, uint8_t out[RATLS_HASH_BYTES], struct err *err);

enum ratls_mode {
    RATLS_DETERMINISTIC,  // the quote is bound to the key and a time
    RATLS_CHALLENGE,      // to the key, the client's context and this connection
    RATLS_PRESENT,        // the client's own quote: to its key, the server's context and this connection
};

void ratls_format_time(uint64_t now_s, char out[RATLS_TIME_BYTES + 1]);

// The report data of a deterministic quote.
RESULT ratls_bind_time(const uint8_t key_hash[RATLS_HASH_BYTES], const char *quote_time,
                       uint8_t out[QUOTE_REPORT_DATA_BYTES], struct err *err);
// The report data for RATLS_CHALLENGE or RATLS_PRESENT, on a connection whose handshake is done.
RESULT ratls_bind_connection(const uint8_t key_hash[RATLS_HASH_BYTES], SSL *connection, enum ratls_mode mode,
                             const uint8_t context[RATLS_CONTEXT_BYTES], uint8_t out[QUOTE_REPORT_DATA_BYTES],
                             struct err *err);

// A request or a reply. Zero it before filling or parsing it, and free it after a failure too.
struct ratls_message {
    enum ratls_mode mode;
    uint8_t leaf[RATLS_HASH_BYTES];        // in a request, but for RATLS_PRESENT
    uint8_t context[RATLS_CONTEXT_BYTES];  // in a request, but for RATLS_DETERMINISTIC
    enum tee tee;                          // these three in a reply, and in a request for RATLS_PRESENT
    struct buf quote;
    char quote_time[RATLS_TIME_BYTES + 1];
    bool wants_client_evidence;  // these two in a reply
    uint8_t client_context[RATLS_CONTEXT_BYTES];
};

void ratls_message_free(struct ratls_message *message);

void ratls_put_request(struct buf *out, const struct ratls_message *request);
void ratls_put_reply(struct buf *out, const struct ratls_message *reply);
RESULT ratls_parse_request(struct slice json, struct ratls_message *out, struct err *err);
RESULT ratls_parse_reply(struct slice json, struct ratls_message *out, struct err *err);

// Parses the message's quote into `out`, which borrows from it, and checks that `quote_time` is recent and that the
// quote is bound to the peer's leaf. `mode` and `context` are what this end chose, never what the peer says;
// RATLS_DETERMINISTIC takes no context. The quote still has to pass quote_verify.
RESULT ratls_check_binding(const struct ratls_message *evidence, SSL *connection, enum ratls_mode mode,
                           const uint8_t context[RATLS_CONTEXT_BYTES], uint64_t now_s, struct quote *out,
                           struct err *err);
