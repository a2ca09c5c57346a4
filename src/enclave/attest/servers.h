// The operator's list of attestation servers. It makes no app ask one: it gives the bearer token for a server that an
// app's policy names, and the platform's leaf shows the hash of its URLs.
#pragma once

#include "base/buf.h"

#define ATTESTATION_SERVERS_MAX 16
#define ATTESTATION_SERVERS_MAX_BYTES (32 * KIB)

// Zeroed memory is an empty list.
struct attestation_servers {
    struct buf fields;  // each URL and its token, as in a record
    size_t count;
};

void attestation_servers_free(struct attestation_servers *list);
// The token may be empty.
RESULT attestation_servers_add(struct attestation_servers *list, struct slice url, struct slice token, struct err *err);
// Makes it the server's list, and leaves `list` empty.
RESULT attestation_servers_adopt(struct attestation_servers *list, struct err *err);
// The same at start, from URLs that are separated by commas.
RESULT attestation_servers_init(struct slice urls, struct slice token, struct err *err);

// These two are empty if there is none, and valid until the caller next waits or takes a step.
struct slice attestation_servers_hash(void);
struct slice attestation_servers_token(struct slice url);
// Changes with each new list.
uint64_t attestation_servers_version(void);
