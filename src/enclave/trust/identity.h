// Who the enclave is to its clients: a key made here that never leaves, certified by the operator's CA.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#include <openssl/ssl.h>

// The CA's certificate and key are DER. `names` are DNS names and IP addresses, each ended by LF.
RESULT identity_init(struct slice ca_cert, struct slice ca_key, struct slice names, struct err *err);

// Gives the context the current certificate, first making a new one if the last is past half its life.
RESULT identity_apply(SSL_CTX *context, struct err *err);
