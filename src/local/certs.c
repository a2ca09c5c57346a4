#include "local/certs.h"

#include "local/file.h"
#include "local/text.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>

static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

X509 *certs_take(struct slice *der) {
    const uint8_t *end = der->data;
    X509 *cert = der->len ? d2i_X509(NULL, &end, (long)der->len) : NULL;
    if (cert) {
        slice_take_up_to(der, (size_t)(end - der->data));
    }
    ERR_clear_error();
    return cert;
}

static bool holds_only_certs(struct slice der) {
    do {
        DEFER(X509_freep) X509 *cert = certs_take(&der);
        if (!cert) {
            return false;
        }
    } while (der.len);
    return true;
}

// OpenSSL passes over a block that is indented, or that follows a byte order mark because two files were joined.
static void put_clean_lines(BIO *out, struct slice text) {
    while (text.len) {
        struct slice lines = slice_take_field(&text, '\n');
        while (lines.len) {
            struct slice line = slice_take_field(&lines, '\r');
            slice_skip_prefix(&line, "\xEF\xBB\xBF");
            line = slice_trim(line);
            if (line.len) {
                BIO_write(out, line.data, (int)line.len);
                BIO_write(out, "\n", 1);
            }
        }
    }
}

static result open_pem(struct buf *contents, BIO **pem, struct err *err) {
    TRY(text_decode(contents, err));
    *pem = BIO_new(BIO_s_mem());
    REQUIRE_MEMORY(*pem, err);
    put_clean_lines(*pem, buf_slice(contents));
    return OK;
}

static result decode_pem(struct buf *contents, struct buf *der, struct err *err) {
    DEFER(BIO_freep) BIO *pem = NULL;
    TRY(open_pem(contents, &pem, err));
    size_t start = der->len;
    uint8_t *block = NULL;
    long len = 0;
    while (PEM_bytes_read_bio(&block, &len, NULL, PEM_STRING_X509, pem, NULL, "")) {
        buf_put(der, slice_new(block, (size_t)len));
        OPENSSL_free(block);
    }
    bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    TRY(buf_finish(der, "the list of certificates", err));
    REQUIRE(is_at_end, err, ERR_MALFORMED, "a certificate is damaged or cut short");
    REQUIRE(der->len > start, err, ERR_MALFORMED, "no certificate found; expected PEM (BEGIN CERTIFICATE) or DER");
    return OK;
}

result certs_read(const char *path, struct buf *der, struct err *err) {
    DEFER(buf_free) struct buf contents = buf_with_limit(CERTS_FILE_MAX_BYTES);
    TRY(file_read(path, &contents, err));
    if (!holds_only_certs(buf_slice(&contents))) {
        DEFER(buf_free) struct buf text = buf_move(&contents);
        TRY_CTX(decode_pem(&text, &contents, err), err, "%s", path);
        REQUIRE(holds_only_certs(buf_slice(&contents)), err, ERR_MALFORMED, "%s: a certificate is damaged", path);
    }
    buf_put(der, buf_slice(&contents));
    return buf_finish(der, "the list of certificates", err);
}

static const char *find_system_bundle(void) {
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && *chosen) {
        return chosen;
    }
    for (size_t i = 0; i < COUNT_OF(system_bundles); i++) {
        if (file_exists(system_bundles[i])) {
            return system_bundles[i];
        }
    }
    return system_bundles[0];
}

// These are not parsed here, which would take longer than all the rest of a start.
result certs_read_system(struct buf *der, struct err *err) {
    const char *path = find_system_bundle();
    DEFER(buf_free) struct buf contents = buf_with_limit(CERTS_FILE_MAX_BYTES);
    TRY(file_read(path, &contents, err));
    TRY_CTX(decode_pem(&contents, der, err), err, "%s", path);
    return OK;
}

result certs_read_key(const char *path, EVP_PKEY **key, struct err *err) {
    DEFER(buf_free) struct buf contents = buf_with_limit(CERTS_FILE_MAX_BYTES);
    DEFER(BIO_freep) BIO *pem = NULL;
    TRY(file_read(path, &contents, err));
    const uint8_t *der = contents.data;
    *key = contents.len ? d2i_AutoPrivateKey(NULL, &der, (long)contents.len) : NULL;
    ERR_clear_error();
    if (*key) {
        return OK;
    }
    TRY_CTX(open_pem(&contents, &pem, err), err, "%s", path);
    // The empty password keeps OpenSSL from asking for one on the terminal.
    *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
    ERR_clear_error();
    REQUIRE(*key, err, ERR_MALFORMED, "%s holds no PEM or DER private key without a password", path);
    return OK;
}
