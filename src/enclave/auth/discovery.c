#include "enclave/auth/discovery.h"

#include "enclave/egress/fetch.h"
#include "enclave/json/lookup.h"

#define STATUS_OK 200

static result get(struct egress *egress, struct slice url, struct buf *out, struct err *err) {
    DEFER(outgoing_free) struct outgoing request = {0};
    TRY(outgoing_begin(&request, "GET", url, NULL, err));
    TRY(outgoing_add_header(&request, SLICE("Accept"), SLICE("application/json"), err));
    // Fetches are far apart, so a kept connection would only be found dead.
    TRY(outgoing_add_header(&request, SLICE("Connection"), SLICE("close"), err));
    TRY(outgoing_end(&request, err));
    DEFER(fetched_free) struct fetched response = {0};
    *out = buf_with_limit(DISCOVERY_DOCUMENT_MAX_BYTES);
    TRY(fetch_small(egress, &request, SLICE(""), &response, out, err));
    REQUIRE(response.status == STATUS_OK, err, ERR_IO, "the answer has status %u", response.status);
    return OK;
}

static result discover(struct egress *egress, struct slice issuer, struct buf *jwks_uri, struct err *err) {
    DEFER(buf_free) struct buf url = buf_with_limit(URL_MAX_BYTES);
    struct slice base = issuer;
    slice_skip_suffix(&base, "/");
    buf_put(&url, base);
    buf_put_text(&url, "/.well-known/openid-configuration");
    TRY(buf_finish(&url, "the issuer's URL", err));
    DEFER(buf_free) struct buf text = {0};
    TRY(get(egress, buf_slice(&url), &text, err));
    struct lookup document;
    struct json_string string;
    TRY(lookup_checked_object(buf_slice(&text), "the document", &document, err));
    TRY(lookup_member_string(document, "issuer", &string, err));
    // OpenID Connect Discovery, 4.3.
    REQUIRE(!string.len || json_string_equals(string, issuer), err, ERR_MALFORMED, "it names another issuer, '%s'",
            PRINTABLE(string.raw));
    TRY(lookup_member_string(document, "jwks_uri", &string, err));
    REQUIRE(string.len, err, ERR_MALFORMED, "the document has no jwks_uri");
    lookup_put_string(jwks_uri, string);
    return buf_finish(jwks_uri, "jwks_uri", err);
}

result discovery_fetch_keys(struct egress *egress, struct slice issuer, struct slice jwks_uri, struct buf *out,
                            struct err *err) {
    DEFER(buf_free) struct buf discovered = buf_with_limit(URL_MAX_BYTES);
    if (!jwks_uri.len) {
        TRY_CTX(discover(egress, issuer, &discovered, err), err, "discovery");
    }
    return get(egress, jwks_uri.len ? jwks_uri : buf_slice(&discovered), out, err);
}
