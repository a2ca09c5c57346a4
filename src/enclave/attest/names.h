// The names that the server answers to. An app answers to APP, and to APP.NAME for each DNS name among them.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <openssl/x509.h>

// `names` are DNS names, which may start with `*.`, and IP addresses, each ended by LF. They are copied.
RESULT names_init(struct slice names, struct err *err);

bool names_is_own(struct slice server_name);
// The app that a client's server name asks for, whether or not there is one. Empty if it asks for the platform.
struct slice names_app_of(struct slice server_name);
// Gives a leaf its alternative names. `app` is empty for the platform's, and `host` is one more, or empty.
MUST_USE bool names_add_to(X509 *leaf, struct slice app, struct slice host);
