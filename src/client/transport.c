#include "client/transport.h"

#include "local/certs.h"
#include "local/file.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define RECORD_BYTES (16 * KIB)
#define KEEPALIVE_IDLE_S 30

DEFINE_FREEP(SSL_CTX, SSL_CTX_free)
DEFINE_FREEP(struct addrinfo, freeaddrinfo)
DEFINE_FREEP(struct transport, transport_close)

// OpenSSL works on memory buffers, because its own socket code cannot pass MSG_NOSIGNAL.
struct transport {
    int fd;
    SSL *tls;
    const struct cancel *cancel;
    uint8_t plaintext[RECORD_BYTES];
};

// Returns an errno.
static int connect_to(const struct addrinfo *address, const struct cancel *cancel, int *out) {
    DEFER(fd_close) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        return errno;
    }
    int cause = ETIMEDOUT;
    if (cancel_poll(cancel, fd, POLLOUT, TRANSPORT_CONNECT_TIMEOUT_MS) > 0) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (!cause) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        // A reply may take as long as the call's deadline, so only this notices a server that has vanished.
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_IDLE_S}, sizeof(int));
        *out = fd_take(&fd);
    }
    return cause;
}

static result open_socket(const struct authority *server, struct transport *transport, struct err *err) {
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%hu", server->port);
    DEFER(freeaddrinfop) struct addrinfo *addresses = NULL;
    // These names always mean this machine (RFC 6761, 6.3), which the C library does not know.
    struct slice name = slice_from_text(server->host);
    int status = getaddrinfo(slice_skip_suffix(&name, ".localhost") ? "localhost" : server->host, port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    REQUIRE(status == 0, err, ERR_CLOSED, "%s", gai_strerror(status));
    int cause = EHOSTUNREACH;
    for (const struct addrinfo *address = addresses; address && cause; address = address->ai_next) {
        cause = connect_to(address, transport->cancel, &transport->fd);
    }
    REQUIRE(!cause, err, ERR_CLOSED, "%s", strerror(cause));
    return OK;
}

static result add_roots(SSL_CTX *context, const char *ca_path, struct err *err) {
    DEFER(buf_free) struct buf roots = buf_with_limit(CERTS_FILE_MAX_BYTES);
    TRY(ca_path ? certs_read(ca_path, &roots, err) : certs_read_system(&roots, err));
    for (struct slice rest = buf_slice(&roots); rest.len;) {
        DEFER(X509_freep) X509 *cert = certs_take(&rest);
        REQUIRE(cert && X509_STORE_add_cert(SSL_CTX_get_cert_store(context), cert), err, ERR_MALFORMED,
                "a trusted certificate is damaged");
    }
    return OK;
}

static bool expect_name(SSL *tls, const struct authority *server) {
    if (server->is_address) {
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), server->host);
    }
    return SSL_set1_host(tls, server->host);
}

static result prepare_tls(struct transport *transport, const struct authority *server,
                          const struct transport_options *options, struct err *err) {
    DEFER(SSL_CTX_freep) SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    REQUIRE(context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION), err, ERR_INTERNAL, "cannot set up TLS");
    SSL_CTX_set_options(context, SSL_OP_CLEANSE_PLAINTEXT);
    if (options->checks_certificate) {
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
        // An operator's CA may be an intermediate.
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
        TRY(add_roots(context, options->ca_path, err));
    }
    transport->tls = SSL_new(context);
    REQUIRE_MEMORY(transport->tls, err);
    SSL_set_bio(transport->tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    REQUIRE_MEMORY(SSL_get_rbio(transport->tls) && SSL_get_wbio(transport->tls), err);
    REQUIRE(expect_name(transport->tls, server) &&
                (!options->sni || SSL_set_tlsext_host_name(transport->tls, options->sni)),
            err, ERR_INTERNAL, "cannot set up TLS");
    return OK;
}

static result send_records(struct transport *transport, struct err *err) {
    BIO *outgoing = SSL_get_wbio(transport->tls);
    char *data = NULL;
    long pending = BIO_get_mem_data(outgoing, &data);
    for (struct slice rest = slice_new(data, (size_t)pending); rest.len;) {
        ssize_t len = send(transport->fd, rest.data, rest.len, MSG_NOSIGNAL);
        REQUIRE(len >= 0 || (errno == EAGAIN &&
                             cancel_poll(transport->cancel, transport->fd, POLLOUT, TRANSPORT_WAIT_FOREVER) > 0),
                err, ERR_CLOSED, "the connection broke: %s", strerror(errno));
        slice_take_up_to(&rest, len < 0 ? 0 : (size_t)len);
    }
    (void)BIO_reset(outgoing);
    return OK;
}

static result receive_records(struct transport *transport, int timeout_ms, bool *is_silent, struct err *err) {
    int ready = cancel_poll(transport->cancel, transport->fd, POLLIN, timeout_ms);
    REQUIRE(ready >= 0, err, ERR_CLOSED, "the connection broke: %s", strerror(errno));
    *is_silent = !ready;
    if (*is_silent) {
        return OK;
    }
    uint8_t records[RECORD_BYTES];
    ssize_t len = recv(transport->fd, records, sizeof records, 0);
    REQUIRE(len >= 0, err, ERR_CLOSED, "the connection broke: %s", strerror(errno));
    REQUIRE(len > 0, err, ERR_CLOSED, "the server closed the connection");
    REQUIRE_MEMORY(BIO_write(SSL_get_rbio(transport->tls), records, (int)len) == len, err);
    return OK;
}

// Succeeds if all that an unfinished step of OpenSSL's needs is more input.
static result check_tls(const struct transport *transport, int status, struct err *err) {
    int kind = SSL_get_error(transport->tls, status);
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    if (kind == SSL_ERROR_WANT_READ) {
        return OK;
    }
    REQUIRE(kind != SSL_ERROR_ZERO_RETURN, err, ERR_CLOSED, "the server closed the connection");
    bool is_checked = SSL_get_verify_mode(transport->tls) != SSL_VERIFY_NONE;
    long verdict = is_checked ? SSL_get_verify_result(transport->tls) : X509_V_OK;
    REQUIRE(verdict != X509_V_ERR_HOSTNAME_MISMATCH && verdict != X509_V_ERR_IP_ADDRESS_MISMATCH, err, ERR_TLS,
            "its certificate is not for this name; the operator can add it with `serve --server-name`");
    REQUIRE(verdict == X509_V_OK, err, ERR_TLS,
            "its certificate is not trusted (%s): it is from another CA, or out of date",
            X509_verify_cert_error_string(verdict));
    return FAIL(err, ERR_TLS, "TLS failed: %s", reason ? reason : "no reason given");
}

static result shake_hands(struct transport *transport, struct err *err) {
    ERR_clear_error();
    for (int status = SSL_connect(transport->tls); status != 1; status = SSL_connect(transport->tls)) {
        bool is_silent = false;
        TRY(check_tls(transport, status, err));
        TRY(send_records(transport, err));
        TRY(receive_records(transport, TRANSPORT_CONNECT_TIMEOUT_MS, &is_silent, err));
        REQUIRE(!is_silent, err, ERR_CLOSED, "no answer to the handshake in %d s", TRANSPORT_CONNECT_TIMEOUT_MS / 1000);
    }
    return send_records(transport, err);
}

result transport_open(const struct authority *server, const struct transport_options *options, struct transport **out,
                      struct err *err) {
    DEFER(transport_closep) struct transport *transport = calloc(1, sizeof *transport);
    REQUIRE_MEMORY(transport, err);
    transport->fd = -1;
    transport->cancel = options->cancel;
    TRY(prepare_tls(transport, server, options, err));
    TRY_CTX(open_socket(server, transport, err), err, "cannot reach %s port %hu", server->host, server->port);
    TRY_CTX(shake_hands(transport, err), err, "cannot talk to %s port %hu", server->host, server->port);
    *out = TAKE(transport);
    return OK;
}

// A client must send it, and need not wait for the server's (RFC 9112, 9.8). Nothing is lost if it finds no room.
static void send_close_notify(const struct transport *transport) {
    BIO *outgoing = SSL_get_wbio(transport->tls);
    // What is pending may be a record that has partly gone.
    if (BIO_ctrl_pending(outgoing) == 0 && SSL_shutdown(transport->tls) >= 0) {
        char *data = NULL;
        long len = BIO_get_mem_data(outgoing, &data);
        send(transport->fd, data, (size_t)len, MSG_NOSIGNAL);
    }
    ERR_clear_error();
}

void transport_close(struct transport *transport) {
    if (transport->tls && SSL_is_init_finished(transport->tls)) {
        send_close_notify(transport);
    }
    SSL_free(transport->tls);
    fd_close(&transport->fd);
    free(transport);
}

SSL *transport_tls(const struct transport *transport) {
    return transport->tls;
}

result transport_send(struct transport *transport, struct slice bytes, struct err *err) {
    while (bytes.len) {
        struct slice record = slice_take_up_to(&bytes, RECORD_BYTES);
        REQUIRE(SSL_write(transport->tls, record.data, (int)record.len) > 0, err, ERR_CLOSED,
                "the connection has ended");
        TRY(send_records(transport, err));
    }
    return OK;
}

result transport_receive(struct transport *transport, int timeout_ms, struct slice *out, struct err *err) {
    *out = (struct slice){0};
    for (bool is_silent = false; !is_silent;) {
        ERR_clear_error();
        int len = SSL_read(transport->tls, transport->plaintext, sizeof transport->plaintext);
        if (len > 0) {
            *out = slice_new(transport->plaintext, (size_t)len);
            return OK;
        }
        TRY(check_tls(transport, len, err));
        TRY(receive_records(transport, timeout_ms, &is_silent, err));
    }
    return OK;
}
