// A request whose body comes from the fuzzer, in pieces, with no connection behind it.
#pragma once

#include "enclave/api/request.h"

// Takes a byte for the size of the pieces. The rest is the body. `headers` is as http_headers_take reads it.
struct api_request body_request(const char *headers, struct slice in);
