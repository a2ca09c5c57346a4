#include "enclave/net/tls.h"

#include "enclave/edge/request.h"
#include "enclave/memory/heap.h"
#include "enclave/task/task.h"
#include "enclave/trust/crypto.h"

#include <openssl/err.h>

// Cheapest first. P-384 costs about ten times the others, and is there for servers that offer nothing else.
#define GROUPS "X25519:P-256:P-384"
#define TLS_1_2_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
#define RECORD_COST_NS (2 * NS_PER_US)
#define HANDSHAKE_FLIGHT_COST_NS TASK_SLICE_NS
// Bounds the certificates that one step of a handshake can be made to parse and verify.
#define CERTIFICATES_MAX_BYTES (32 * KIB)
#define CHAIN_DEPTH_MAX 6

// OpenSSL reads a record's header and then its body.
#define READS_PER_RECORD 2

static BIO_METHOD *socket_method;
// How often the OpenSSL call under way may still read before it is made to return.
static size_t reads_left = SIZE_MAX;
// Whether that call is the one that sends close_notify, which is never tried again.
static bool is_closing;

static int bio_read(BIO *bio, char *out, size_t size, size_t *len) {
    BIO_clear_retry_flags(bio);
    *len = reads_left ? socket_read(BIO_get_data(bio), out, size) : 0;
    if (*len) {
        reads_left--;
    } else {
        BIO_set_retry_read(bio);
    }
    return *len > 0;
}

static int bio_write(BIO *bio, const char *bytes, size_t size, size_t *len) {
    BIO_clear_retry_flags(bio);
    struct socket *socket = BIO_get_data(bio);
    bool has_room = is_closing ? socket_can_write_last(socket, size) : socket_can_write(socket);
    *len = has_room ? min_u64(size, ABI_PAYLOAD_MAX) : 0;
    if (*len) {
        socket_write(socket, slice_new(bytes, *len));
    } else {
        BIO_set_retry_write(bio);
    }
    return *len > 0;
}

static long bio_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

result tls_context_new(const SSL_METHOD *method, SSL_CTX **out, struct err *err) {
    if (!socket_method) {
        socket_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK | BIO_get_new_index(), "enclave socket");
        REQUIRE_MEMORY(socket_method, err);
        BIO_meth_set_read_ex(socket_method, bio_read);
        BIO_meth_set_write_ex(socket_method, bio_write);
        BIO_meth_set_ctrl(socket_method, bio_control);
    }
    *out = SSL_CTX_new(method);
    if (!*out || !SSL_CTX_set1_groups_list(*out, GROUPS) || !SSL_CTX_set_cipher_list(*out, TLS_1_2_CIPHERS) ||
        !SSL_CTX_set_ciphersuites(*out, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256")) {
        return crypto_failure(ERR_INTERNAL, "cannot set up TLS", err);
    }
    SSL_CTX_set_security_level(*out, 2);
    SSL_CTX_set_options(*out, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(*out, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
    // Otherwise one read would work through any number of key updates and tickets.
    SSL_CTX_clear_mode(*out, SSL_MODE_AUTO_RETRY);
    SSL_CTX_set_session_cache_mode(*out, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_max_cert_list(*out, CERTIFICATES_MAX_BYTES);
    SSL_CTX_set_verify_depth(*out, CHAIN_DEPTH_MAX);
    return OK;
}

result tls_new(SSL_CTX *context, struct socket *socket, SSL **out, struct err *err) {
    SSL *tls = SSL_new(context);
    BIO *bio = BIO_new(socket_method);
    if (!tls || !bio) {
        SSL_free(tls);
        BIO_free(bio);
        return crypto_failure(ERR_MEMORY, "cannot start TLS", err);
    }
    BIO_set_data(bio, socket);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls, bio, bio);
    *out = tls;
    return OK;
}

result tls_expect_server(SSL *tls, const struct authority *server, struct err *err) {
    X509_VERIFY_PARAM *checks = SSL_get0_param(tls);
    // An address is never sent as a server name (RFC 6066, 3).
    bool is_set = server->is_address ? X509_VERIFY_PARAM_set1_ip_asc(checks, server->host)
                                     : X509_VERIFY_PARAM_set1_host(checks, server->host, 0) &&
                                           SSL_set_tlsext_host_name(tls, server->host);
    return is_set ? OK : crypto_failure(ERR_MEMORY, "cannot start TLS", err);
}

static struct socket *socket_of(const SSL *tls) {
    return BIO_get_data(SSL_get_rbio(tls));
}

static result blocked(const SSL *tls, enum tls_progress *progress, struct err *err) {
    enum abi_status why = ABI_OK;
    REQUIRE(!socket_has_ended(socket_of(tls), &why), err, why == ABI_TIMED_OUT ? ERR_TIMEOUT : ERR_CLOSED, "%s%s",
            abi_status_text(why), why == ABI_OK ? " without TLS close_notify" : "");
    *progress = TLS_BLOCKED;
    return OK;
}

// Interprets what an OpenSSL call returned.
static result interpret(SSL *tls, int returned, enum tls_progress *progress, struct err *err) {
    *progress = TLS_DONE;
    switch (SSL_get_error(tls, returned)) {
    case SSL_ERROR_NONE:
        return OK;
    case SSL_ERROR_ZERO_RETURN:
        *progress = TLS_CLOSED;
        return OK;
    case SSL_ERROR_WANT_READ:
        *progress = TLS_AGAIN;
        return socket_has_input(socket_of(tls)) ? OK : blocked(tls, progress, err);
    case SSL_ERROR_WANT_WRITE:
        return blocked(tls, progress, err);
    case SSL_ERROR_WANT_CLIENT_HELLO_CB:
        *progress = TLS_AGAIN;
        return OK;
    default:
        break;
    }
    long verdict = SSL_get_verify_result(tls);
    if (verdict != X509_V_OK) {
        ERR_clear_error();
        return FAIL(err, ERR_TLS, TLS_NOT_TRUSTED ": %s", X509_verify_cert_error_string(verdict));
    }
    return crypto_failure(ERR_TLS, "TLS error", err);
}

result tls_handshake(SSL *tls, enum tls_progress *progress, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_HANDSHAKE);
    ERR_clear_error();
    // A server's flight holds a key exchange, a chain and a signature, which together take several slices.
    reads_left = SSL_is_server(tls) ? SIZE_MAX : READS_PER_RECORD;
    int returned = SSL_do_handshake(tls);
    reads_left = SIZE_MAX;
    uint64_t cost_ns = returned == 1 && SSL_is_server(tls) ? HANDSHAKE_FLIGHT_COST_NS / 2 : HANDSHAKE_FLIGHT_COST_NS;
    task_spend(SSL_want_client_hello_cb(tls) ? RECORD_COST_NS : cost_ns);
    TRY(interpret(tls, returned, progress, err));
    REQUIRE(*progress != TLS_CLOSED, err, ERR_CLOSED, "the peer closed the connection");
    return OK;
}

bool tls_has_input(SSL *tls) {
    return SSL_has_pending(tls) || socket_has_input(socket_of(tls));
}

result tls_read(SSL *tls, struct buf *out, enum tls_progress *progress, struct err *err) {
    buf_clear(out);
    if (!SSL_pending(tls) && !socket_has_input(socket_of(tls)) && !(SSL_get_shutdown(tls) & SSL_RECEIVED_SHUTDOWN)) {
        return blocked(tls, progress, err);
    }
    // Peeking decrypts the record, so that the buffer need be no larger than what came.
    uint8_t first = 0;
    size_t len = 0;
    ERR_clear_error();
    int returned = SSL_peek_ex(tls, &first, 1, &len);
    TRY(interpret(tls, returned, progress, err));
    len = *progress == TLS_DONE ? (size_t)SSL_pending(tls) : 0;
    task_spend(len ? RECORD_COST_NS + crypto_cost_ns(len) : 10 * RECORD_COST_NS);
    if (len) {
        // TLS_CONNECTION_BYTES has paid for this.
        HEAP_RUNTIME_PAYS;
        uint8_t *room = buf_extend(out, len);
        TRY(buf_finish(out, "a TLS record", err));
        ASSERT(SSL_read_ex(tls, room, out->len, &len) && len == out->len);
    }
    return OK;
}

result tls_write(SSL *tls, struct slice *bytes, enum tls_progress *progress, struct err *err) {
    size_t len = 0;
    ERR_clear_error();
    int returned = SSL_write_ex(tls, bytes->data, min_u64(bytes->len, TLS_RECORD_BYTES), &len);
    task_spend(RECORD_COST_NS + crypto_cost_ns(len));
    TRY(interpret(tls, returned, progress, err));
    REQUIRE(*progress != TLS_CLOSED, err, ERR_CLOSED, "the peer closed the connection");
    slice_take_up_to(bytes, len);
    return OK;
}

void tls_close(SSL *tls) {
    // A peer that has sent both close_notify and its FIN would answer ours with a reset.
    bool has_left = (SSL_get_shutdown(tls) & SSL_RECEIVED_SHUTDOWN) && socket_has_ended(socket_of(tls), NULL);
    if (SSL_is_init_finished(tls) && !has_left) {
        is_closing = true;
        SSL_shutdown(tls);
        is_closing = false;
    }
    ERR_clear_error();
}
