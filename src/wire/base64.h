// Base64 (RFC 4648). Neither direction takes steps: for long input, call them on pieces, each but the last a multiple
// of 3 bytes or of 4 digits. Check `out` with buf_finish.
#pragma once

#include "base/buf.h"

enum base64_form {
    BASE64_STANDARD,  // with + and /, and padded
    BASE64_URL,       // with - and _, and without padding
};

#define BASE64_DIGIT_COST_NS 3

void base64_encode(enum base64_form form, struct slice bytes, struct buf *out);
// Appends what `text` stands for. False unless it is the one spelling of those bytes in that form.
MUST_USE bool base64_decode(enum base64_form form, struct slice text, struct buf *out);
