// wasi:http gives some things only once: a message's body, a body's stream, and a future's outcome.
#pragma once

#include "enclave/guest/wasi.h"

// Fills in a `result` whose error says "taken already". If it is the first time, the caller fills in `ok`.
MUST_USE static inline bool web_give_once(struct place outcome, bool *has_given, struct place *ok) {
    bool is_first = !*has_given;
    *has_given = true;
    *ok = place_case(outcome, is_first ? CASE_OK : CASE_ERROR);
    return is_first;
}

// The same for a future's `get`, which wraps that in an option, and gives none until the future is ready.
MUST_USE static inline bool web_give_once_ready(struct place answer, bool is_ready, bool *has_given, struct place *ok) {
    struct place outcome = place_case(answer, is_ready ? CASE_SOME : CASE_NONE);
    return is_ready && web_give_once(outcome, has_given, ok);
}
