// The host names at which apps are served.
#pragma once

#include "enclave/apps/app.h"

// The app that a TLS server name or a Host header asks for, in either case of letters, and with or without a port.
// NULL if there is none with a release. It stays valid as app_with_name says, and its tenant may be suspended.
struct app *app_at_host(struct slice host);
