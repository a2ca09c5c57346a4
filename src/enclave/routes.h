// The HTTP API: one table of routes, and one dispatcher that checks who may use them. docs/http-api.md describes it.
#pragma once

#include "enclave/http/exchange.h"

// For struct server_options.
void routes_handle(struct exchange *exchange);
void routes_refuse(struct exchange *exchange, const struct err *cause);
