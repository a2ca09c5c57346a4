// The flags of Enclave OS's host, as other spellings of `serve`'s. docs/enclave-os-clients.md lists them.
#pragma once

#include "cli/kit/args.h"

struct aliases {
    const char *words[2 * ARGS_MAX_OPTIONS + 2];
    char listen[sizeof "0.0.0.0:65535"];
};

// If `*words` are those of `serve`, points it at the same in our spelling, which borrows from them and lies in `room`.
// A flag that changes nothing here is logged and left out, and one whose loss would matter is ERR_UNSUPPORTED.
RESULT aliases_translate(const char *const **words, struct aliases *room, struct err *err);
