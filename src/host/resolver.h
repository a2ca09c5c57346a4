// Turns names into addresses without blocking: IP literals, localhost, the hosts file, then DNS through c-ares.
#pragma once

#include "abi/messages.h"
#include "host/address.h"

#include <uv.h>

#define RESOLVER_NAME_MAX_BYTES 254
// Further addresses of a name are not tried.
#define RESOLVER_MAX_ADDRESSES 16
// Lookups in DNS at once, since a query's id has 16 bits. Up to half may be ones that nobody waits for any more.
#define RESOLVER_MAX_QUERIES 8192
// The wait doubles with each try, so one silent server is given up after 14 s.
#define RESOLVER_FIRST_TIMEOUT_MS 2000
#define RESOLVER_TRIES 3

struct resolver;
struct query;

// Belongs to the caller, who sets `on_done` and zeroes the rest.
struct lookup {
    // Called once, perhaps before resolver_start returns. With ABI_OK there is at least one address.
    void (*on_done)(struct lookup *lookup, enum abi_status status);
    // In the order in which to try them: the two families take turns (RFC 8305, 4). Ports are zero.
    struct address addresses[RESOLVER_MAX_ADDRESSES];
    size_t count;
    struct query *query;
};

// Asks the system's DNS servers if `server` is no address.
RESULT resolver_new(uv_loop_t *loop, const struct address *server, struct resolver **out, struct err *err);
// No lookup may be under way. Finishes on the loop.
void resolver_free(struct resolver *resolver);

// Borrows `name` until the lookup ends.
void resolver_start(struct resolver *resolver, const char *name, struct lookup *lookup);
// After this `on_done` is not called. Does nothing if the lookup is not under way.
void resolver_cancel(struct lookup *lookup);
