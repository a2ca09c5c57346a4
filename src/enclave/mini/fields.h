// The members of a command. One that is null counts as absent, and one of the wrong kind is ERR_MALFORMED.
#pragma once

#include "enclave/json/lookup.h"
#include "enclave/tenants/name.h"

RESULT field_required(struct lookup object, const char *key, enum json_kind kind, struct lookup *out, struct err *err);

// Copies a string into `size` bytes. It is empty if the member is absent.
RESULT field_text(struct lookup object, const char *key, char *out, size_t size, struct err *err);
// A required string that may be an app's name, and is not checked further.
RESULT field_name(struct lookup object, const char *key, struct name *out, struct err *err);
// Leaves `out` as it is if the member is absent.
RESULT field_bool(struct lookup object, const char *key, bool *out, struct err *err);

// Decodes the next part of a string in standard base64, and appends it to `out`. It takes a step.
RESULT field_take_base64(struct json_string *rest, const char *key, struct buf *out, struct err *err);
