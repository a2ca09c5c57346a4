// The records of the NTS key exchange (RFC 8915, 4). No I/O.
#pragma once

#include "enclave/clock/nts_session.h"

#define NTS_KE_PORT 4460
#define NTS_RESPONSE_MAX_BYTES (64 * KIB)

// Asks for NTPv4 with AEAD_AES_SIV_CMAC_256.
struct slice nts_records_request(void);
// The context for exporting one direction's key from TLS (RFC 8915, 5.1).
struct slice nts_records_key_context(bool is_from_server);

// Whether the End of Message record has come.
bool nts_records_are_complete(struct slice response);
// Adds the cookies to `session`, and sets its NTP server, which is on `host` unless the response names another.
RESULT nts_records_parse(struct slice response, const struct authority *host, struct nts_session *session,
                         struct err *err);
