// A tenant's secret, and the token and the public id that derive from it as docs/http-api.md says.
// The secret never leaves the tenant's machine.
#pragma once

#include "base/err.h"
#include "base/slice.h"
#include "local/data_files.h"

#define TENANT_ID_BYTES 32

struct token {
    char text[TOKEN_MAX_BYTES];
};

struct tenant_id {
    char text[2 * TENANT_ID_BYTES + 1];
};

// Wipes it. For DEFER.
void token_wipe(struct token *token);

// Writes a new secret that only its owner can read. ERR_CONFLICT if the file exists.
RESULT credentials_create(const char *path, struct tenant_id *id, struct err *err);
// The file holds a tenant's secret, or else the token itself.
RESULT credentials_read_token(const char *path, struct token *token, struct err *err);
// What opens a locked state, in hex: X25519 of the recovery key from the secret in the file, and the server's `share`.
RESULT credentials_answer_share(const char *path, const char *share, struct token *answer, struct err *err);
// 64 hex digits of either case. The error does not repeat the text, which may be a secret given by mistake.
RESULT credentials_parse_id(struct slice text, struct tenant_id *id, struct err *err);
