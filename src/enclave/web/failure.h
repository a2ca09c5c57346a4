// wasi:http's error-code.
#pragma once

#include "enclave/guest/wasi_streams.h"

#define WEB_FIELD_SIZE "record{field-name: option<string>, field-size: option<u32>}"
#define WEB_ERROR_CODE                                                                                                 \
    "variant{DNS-timeout, DNS-error: record{rcode: option<string>, info-code: option<u16>}, destination-not-found, "   \
    "destination-unavailable, destination-IP-prohibited, destination-IP-unroutable, connection-refused, "              \
    "connection-terminated, connection-timeout, connection-read-timeout, connection-write-timeout, "                   \
    "connection-limit-reached, TLS-protocol-error, TLS-certificate-error, "                                            \
    "TLS-alert-received: record{alert-id: option<u8>, alert-message: option<string>}, HTTP-request-denied, "           \
    "HTTP-request-length-required, HTTP-request-body-size: option<u64>, HTTP-request-method-invalid, "                 \
    "HTTP-request-URI-invalid, HTTP-request-URI-too-long, HTTP-request-header-section-size: option<u32>, "             \
    "HTTP-request-header-size: option<" WEB_FIELD_SIZE ">, HTTP-request-trailer-section-size: option<u32>, "           \
    "HTTP-request-trailer-size: " WEB_FIELD_SIZE ", HTTP-response-incomplete, "                                        \
    "HTTP-response-header-section-size: option<u32>, HTTP-response-header-size: " WEB_FIELD_SIZE ", "                  \
    "HTTP-response-body-size: option<u64>, HTTP-response-trailer-section-size: option<u32>, "                          \
    "HTTP-response-trailer-size: " WEB_FIELD_SIZE ", HTTP-response-transfer-coding: option<string>, "                  \
    "HTTP-response-content-coding: option<string>, HTTP-response-timeout, HTTP-upgrade-failed, HTTP-protocol-error, "  \
    "loop-detected, configuration-error, internal-error: option<string>}"

// The cases that we give, by their position above.
enum web_code {
    WEB_DNS_TIMEOUT = 0,
    WEB_DNS_ERROR = 1,
    WEB_IP_PROHIBITED = 4,
    WEB_IP_UNROUTABLE = 5,
    WEB_CONNECTION_REFUSED = 6,
    WEB_CONNECTION_TERMINATED = 7,
    WEB_CONNECTION_TIMEOUT = 8,
    WEB_READ_TIMEOUT = 9,
    WEB_CONNECTION_LIMIT = 11,
    WEB_TLS_PROTOCOL_ERROR = 12,
    WEB_TLS_CERTIFICATE_ERROR = 13,
    WEB_REQUEST_DENIED = 15,
    WEB_REQUEST_BODY_SIZE = 17,
    WEB_METHOD_INVALID = 18,
    WEB_URI_INVALID = 19,
    WEB_REQUEST_HEAD_SIZE = 21,
    WEB_RESPONSE_INCOMPLETE = 25,
    WEB_RESPONSE_HEAD_SIZE = 26,
    WEB_RESPONSE_BODY_SIZE = 28,
    WEB_RESPONSE_TIMEOUT = 33,
    WEB_PROTOCOL_ERROR = 35,
    WEB_INTERNAL_ERROR = 38,
};

// Most cases have no room for a sentence, so `why` also goes to the app's log.
struct web_failure {
    enum web_code code;
    uint64_t size;  // for the cases that name one
    struct err why;
};

// Runs the guest.
RESULT web_place_failure(struct place place, const struct web_failure *failure, struct err *err);
// For a stream's operation: see wasi_stream_fail.
RESULT web_fail_stream(struct wasi_stream_use use, const struct web_failure *failure, struct err *err);
// Tells the app's owner. `what` is such as "an outgoing request".
void web_log_failure(const struct guest_call *call, const char *what, const struct web_failure *failure);

// Words an error-code of the guest's, as an ERR_TRAP.
RESULT web_explain_code(struct value code, struct err *err);
