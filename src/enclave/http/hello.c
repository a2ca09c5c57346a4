#include "enclave/http/hello.h"

#include "enclave/attest/ca.h"
#include "enclave/task/task.h"
#include "wire/url.h"

// The one name type and the two lengths before a name (RFC 6066, 3).
#define NAME_HEADER_BYTES 5

// OpenSSL's callback cannot take steps, so it only notes the name here, and asks to be called again.
struct hello {
    uint8_t name[URL_HOST_MAX_BYTES];
    size_t name_len;
};

static SSL_CTX *context;
static hello_chooser *chooser;

// OpenSSL checks the extension's form later, and ends the handshake if it is wrong.
static void note_name(SSL *tls, struct hello *hello) {
    struct slice name = {0};
    SSL_client_hello_get0_ext(tls, TLSEXT_TYPE_server_name, &name.data, &name.len);
    slice_take_up_to(&name, NAME_HEADER_BYTES);
    slice_skip_suffix(&name, ".");
    hello->name_len = name.len <= sizeof hello->name ? name.len : 0;
    for (size_t i = 0; i < hello->name_len; i++) {
        hello->name[i] = name.data[i] >= 'A' && name.data[i] <= 'Z' ? name.data[i] - 'A' + 'a' : name.data[i];
    }
}

// The first choice stands, even if a second ClientHello names something else.
static int on_hello(SSL *tls, int *alert, void *unused) {  // NOLINT(readability-non-const-parameter): OpenSSL's type
    (void)alert, (void)unused;
    if (SSL_get_certificate(tls)) {
        return SSL_CLIENT_HELLO_SUCCESS;
    }
    note_name(tls, SSL_get_app_data(tls));
    return SSL_CLIENT_HELLO_RETRY;
}

// Unless the name is acknowledged, a resumed session of TLS 1.2 has forgotten it.
static int accept_name(SSL *tls, int *alert, void *unused) {  // NOLINT(readability-non-const-parameter): OpenSSL's type
    (void)tls, (void)alert, (void)unused;
    return SSL_TLSEXT_ERR_OK;
}

// Nothing rests on who signed a client's leaf. It counts only once a quote has vouched for its key.
static int accept_any_chain(X509_STORE_CTX *chain, void *unused) {
    (void)chain, (void)unused;
    return 1;
}

result hello_init(hello_chooser *choose, struct err *err) {
    chooser = choose;
    TRY(tls_context_new(TLS_server_method(), &context, err));
    if (!SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) || !SSL_CTX_set_num_tickets(context, 1)) {
        return crypto_failure(ERR_INTERNAL, "cannot set up TLS", err);
    }
    // Left to itself, a client may pick the group that costs us most.
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_client_hello_cb(context, on_hello, NULL);
    SSL_CTX_set_tlsext_servername_callback(context, accept_name);
    SSL_CTX_set_cert_verify_callback(context, accept_any_chain, NULL);
    SSL_CTX_set_max_cert_list(context, HELLO_CLIENT_CERTIFICATES_MAX_BYTES);
    return ca_add_chain(context, err);
}

result hello_begin(struct socket *socket, SSL **out, struct err *err) {
    TRY(tls_new(context, socket, out, err));
    SSL_set_accept_state(*out);
    return OK;
}

static void welcome_free(struct welcome *welcome) {
    leaf_free(&welcome->leaf);
    credential_dropp(&welcome->credential);
}

// Some senders of webhooks still speak only TLS 1.2. Attestation needs 1.3, but these connections have none.
static result apply_credential(SSL *tls, const struct credential *credential, struct slice name, struct err *err) {
    TRY(credential_present(credential, tls, err));
    // One certificate may cover the names of several apps, and a ticket must serve only its own.
    struct digest parts[] = {*credential_id(credential), {{0}}};
    struct digest id;
    TRY(crypto_hash(name, &parts[1], err));
    TRY(crypto_hash(SLICE_OF(parts), &id, err));
    bool is_set =
        SSL_set_session_id_context(tls, id.bytes, sizeof id) && SSL_set_min_proto_version(tls, TLS1_2_VERSION);
    return is_set ? OK : crypto_failure(ERR_INTERNAL, "cannot use the app's certificate", err);
}

static result apply(SSL *tls, const struct welcome *welcome, struct err *err) {
    const struct leaf *leaf = &welcome->leaf;
    // A resumed session shows no certificate, so a ticket must serve only where the same leaf would be shown.
    bool is_set = SSL_use_cert_and_key(tls, leaf->cert, leaf->key, NULL, 1) &&
                  SSL_set_session_id_context(tls, leaf->id.bytes, sizeof leaf->id);
    if (is_set && welcome->asks_for_certificate) {
        SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
        // A ticket would carry the client's certificate into a handshake that does not prove its key.
        is_set = SSL_set_num_tickets(tls, 0) && SSL_set1_client_sigalgs_list(tls, "ECDSA+SHA256");
    }
    return is_set ? OK : crypto_failure(ERR_INTERNAL, "cannot use the enclave's certificate", err);
}

result hello_continue(SSL *tls, struct binding *binding, enum tls_progress *progress, struct err *err) {
    struct hello hello = {0};
    REQUIRE_MEMORY(SSL_set_app_data(tls, &hello), err);
    result shaken = tls_handshake(tls, progress, err);
    SSL_set_app_data(tls, NULL);
    if (failed(shaken) || !SSL_want_client_hello_cb(tls)) {
        return shaken;
    }
    TASK_ACTIVITY(ACTIVITY_HANDSHAKE);
    DEFER(welcome_free) struct welcome welcome = {0};
    struct slice name = slice_new(hello.name, hello.name_len);
    TRY(chooser(name, binding, &welcome, err));
    TRY(welcome.credential ? apply_credential(tls, welcome.credential, name, err) : apply(tls, &welcome, err));
    return tls_handshake(tls, progress, err);
}
