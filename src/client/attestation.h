// What a server must prove before libcloister sends it anything, and what it has proved.
#pragma once

#include "attest/verify.h"
#include "client/pins.h"
#include "local/certs.h"
#include "local/file.h"

// Empty paths are not set. Zeroed memory accepts no server.
struct trust {
    struct pins pins;
    struct path ca;  // if set, the server's certificate must also be from this CA, and for the name that is dialled
    // `ca` is from a data folder on this machine, and stands in for the pins. A simulated quote is then accepted, and
    // so is an unchecked one while there is neither a pinned MRENCLAVE nor collateral.
    bool is_local;
    bool allows_simulated;
    unsigned accepted_tcb;        // as for quote_verify
    struct path collateral;       // a file, or the URL of a PCCS
    struct path collateral_ca;    // for that URL, instead of the system's roots
    const struct root_pin *root;  // NULL for Intel's
};

struct attestation {
    struct pins pins;
    struct verdict verdict;
    bool is_unchecked;  // see `is_local`
    X509 *leaf;         // for its other claims: see attest/ratls.h
};

void attestation_free(struct attestation *attestation);
