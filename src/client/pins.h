// What tells one server from another: as a server attests it, or as a client requires it.
#pragma once

#include "base/buf.h"

#define PINS_HEX_BYTES (2 * 32 + 1)
#define PINS_SETTINGS_MAX_BYTES (8 * KIB)

// In a requirement, an empty member accepts anything. Hex is in lower case.
struct pins {
    char mrenclave[PINS_HEX_BYTES];
    char settings[PINS_SETTINGS_MAX_BYTES + 1];  // the security settings, as a JSON object of strings
    char operator_id[PINS_HEX_BYTES];
    char code_hash[PINS_HEX_BYTES];  // of the app that the connection is for
};

// The bytes must be 32.
void pins_set_bytes(char pin[PINS_HEX_BYTES], struct slice bytes);
// From 64 hex digits of either case.
MUST_USE bool pins_set_hex(char pin[PINS_HEX_BYTES], struct slice digits);

// Returns whether `seen` fails the requirement, and appends a line for each difference. Values are cut to `width`.
bool pins_put_differences(struct buf *out, const struct pins *required, const struct pins *seen, int width);
// ERR_CONFLICT, with the differences in short.
RESULT pins_check(const struct pins *required, const struct pins *seen, struct err *err);
