#pragma once

#include "base/slice.h"

// How much a request with these headers wants a media type, from 0 to 1000, by the most specific range in `Accept`
// that covers it (RFC 9110, 12.5.1). Parameters other than the weight are passed over. Without the header it is 1000.
unsigned http_accept_weight(struct slice headers, const char *media_type);
