// The far end of a connection, a client or the upstream: HTTP inside TLS, over two buffers.
#pragma once

#include "wire/http_parser.h"
#include "world.h"

#include <openssl/ssl.h>

struct endpoint {
    SSL *tls;
    BIO *from_host, *to_host;
    struct http_parser parser;
    struct buf unsent;
    // Of the message that is coming in.
    struct buf body;
    bool has_head, is_whole;
    bool is_broken;  // nothing more can be read
};

// Makes the CA and the upstream's certificate, and leaves them in the world.
void endpoints_issue_certificates(void);

void endpoint_init(struct endpoint *peer, bool is_client);
void endpoint_free(struct endpoint *peer);
// Encrypts `unsent`, and decrypts and parses what has come. True if any bytes moved.
bool endpoint_run(struct endpoint *peer);
void endpoint_next_message(struct endpoint *peer);
