// Text on its way from a person's editor, and on its way to a person's terminal.
#pragma once

#include "base/buf.h"

// Replaces the contents with UTF-8 that has no byte order mark. UTF-16 is recognised by its mark, as Windows saves it.
// Anything else is left as it is.
RESULT text_decode(struct buf *text, struct err *err);

// Appends someone else's text with whatever could steer a terminal written as a \uXXXX escape: control characters,
// marks that reorder text, and bytes that are not UTF-8. Inside a JSON string, the escapes keep its meaning.
void text_put_safe(struct buf *out, struct slice text);
