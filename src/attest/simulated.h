// Quotes for platforms without SGX. They have the real version 3 layout, but are signed by a development key that
// everybody knows, so they prove nothing. Their QE vendor id and the debug flag mark them.
#pragma once

#include "attest/quote.h"
#include "base/buf.h"

// Appends the quote to `out`.
RESULT simulated_quote(const uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES],
                       const uint8_t report_data[QUOTE_REPORT_DATA_BYTES], struct buf *out, struct err *err);

// Whether the quote is marked as simulated, and so needs no collateral.
bool quote_is_simulated(const struct quote *quote);
// For quote_verify: checks that the development key signed it.
RESULT simulated_check(const struct quote *quote, struct err *err);
