// Parts of HTTP/1.1 messages, for requests and responses alike.
#pragma once

#include "base/buf.h"

#define HTTP_LAST_CHUNK "0\r\n\r\n"
// A chunk of this size, its framing and the last chunk fit in one TLS record.
#define HTTP_CHUNK_MAX_BYTES (16 * KIB - sizeof "4000\r\n\r\n" HTTP_LAST_CHUNK)

// The caller has checked both with http_is_token and http_is_field_value.
void http_put_header(struct buf *out, struct slice name, struct slice value);
// Writes nothing for no bytes, since an empty chunk would end the body.
void http_put_chunk(struct buf *out, struct slice bytes);
