// The NTS key exchange, over TLS 1.3 (RFC 8915, 4).
//
// It comes before the time is known, so it checks all of the server's chain but its dates. It returns those, and the
// caller must believe no time outside them (RFC 8915, 8.5).
#pragma once

#include "enclave/clock/nts_session.h"

#define NTS_EXCHANGE_MAX_NS (5 * NS_PER_S)
#define NTS_ROOTS_MAX 16

// When every certificate of a chain is valid, in nanoseconds since 1970.
struct validity {
    uint64_t from_ns;
    uint64_t until_ns;
};

// `roots` are DER certificates, back to back. If there are none, it trusts the operator's egress roots.
RESULT nts_exchange_init(struct slice roots, struct err *err);
// It waits. A failure leaves the session without cookies.
RESULT nts_exchange_run(const struct authority *server, struct nts_session *session, struct validity *validity,
                        struct err *err);
