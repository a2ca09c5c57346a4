// Quotes of this enclave. The enclave makes a local report, which never blocks, and the host has it signed.
#pragma once

#include "base/buf.h"

#define EVIDENCE_REPORT_DATA_BYTES 64
#define EVIDENCE_QUOTE_MAX_BYTES (16 * KIB)

// Appends a quote that holds `report_data`. Waits for the host until the task's deadline. It may take seconds, so
// cache the quote and limit how often strangers can ask for one. The quote is known to hold our report; its signature
// is for the peer to check.
RESULT evidence_quote(const uint8_t report_data[EVIDENCE_REPORT_DATA_BYTES], struct buf *quote, struct err *err);
