// Fetches a price and signs it. The key is made in the enclave and sealed there, and not even this code can read it.
// The setting `source` names a service that answers SOURCE/PAIR/spot with {"data":{"amount":"1.23", ...}}.
// Each call has a fresh instance, so nothing needs freeing.
#include "price_feed.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define ALGORITHM PRIVASYS_ENCLAVE_OS_CRYPTO_SIGN_ALGORITHM_ECDSA_P256_SHA256
#define AMOUNT_KEY "\"amount\""

typedef price_feed_string_t string_t;

static string_t key_name = {(uint8_t *)"prices", sizeof "prices" - 1};

static bool fail(string_t *err, const char *message) {
    price_feed_string_dup(err, message);
    return false;
}

static char *text_of(const uint8_t *bytes, size_t len) {
    return strndup((const char *)bytes, len);
}

// Any other failure to load the key must not lead to replacing it.
static bool is_missing(const string_t *err) {
    return strcmp(text_of(err->ptr, err->len), "no persisted key with that name") == 0;
}

bool exports_price_feed_public_key(price_feed_list_u8_t *ret, string_t *err) {
    bool has_key = privasys_enclave_os_keystore_load_key(&key_name, err) ||
                   (is_missing(err) && privasys_enclave_os_keystore_generate_signing_key(&key_name, ALGORITHM, err) &&
                    privasys_enclave_os_keystore_persist_key(&key_name, err));
    return has_key && privasys_enclave_os_keystore_export_public_key(&key_name, ret, err);
}

static bool make_url(const char *pair, char **url, string_t *err) {
    if (!*pair || pair[strspn(pair, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-")]) {
        return fail(err, "a pair is written like BTC-USD");
    }
    string_t name;
    price_feed_string_set(&name, "source");
    price_feed_option_string_t source;
    if (!wasi_config_store_get(&name, &source, &(wasi_config_store_error_t){0}) || !source.is_some) {
        return fail(err, "deploy with --set source=URL");
    }
    return asprintf(url, "%s/%s/spot", text_of(source.val.ptr, source.val.len), pair) > 0 || fail(err, "out of memory");
}

static bool fetch_amount(const char *url, char amount[32], string_t *err) {
    privasys_enclave_os_https_request_t request = {.method = PRIVASYS_ENCLAVE_OS_HTTPS_METHOD_GET};
    privasys_enclave_os_https_response_t response;
    price_feed_string_set(&request.url, url);
    if (!privasys_enclave_os_https_fetch(&request, &response, err)) {
        return false;
    }
    const char *found = strstr(text_of(response.body.ptr, response.body.len), AMOUNT_KEY);
    char end = 0;
    bool has_price = response.status == 200 && found &&
                     sscanf(found, AMOUNT_KEY " : \"%31[0-9.]%c", amount, &end) == 2 && end == '"';
    return has_price || fail(err, "the source has no price for this pair");
}

bool exports_price_feed_price(string_t *pair, price_feed_signed_price_t *ret, string_t *err) {
    if (!privasys_enclave_os_keystore_load_key(&key_name, err)) {
        return is_missing(err) ? fail(err, "the feed has no key yet: call public-key") : false;
    }
    const char *name = text_of(pair->ptr, pair->len);
    char *url = NULL;
    char amount[32];
    char *statement = NULL;
    if (!make_url(name, &url, err) || !fetch_amount(url, amount, err)) {
        return false;
    }
    if (asprintf(&statement, "%s %s %lld %s", name, amount, (long long)time(NULL), url) < 0) {
        return fail(err, "out of memory");
    }
    price_feed_string_set(&ret->statement, statement);
    price_feed_list_u8_t bytes = {ret->statement.ptr, ret->statement.len};
    return privasys_enclave_os_crypto_sign(&key_name, ALGORITHM, &bytes, &ret->signature, err);
}
