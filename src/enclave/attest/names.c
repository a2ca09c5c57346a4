#include "enclave/attest/names.h"

#include "wire/url.h"

#include <openssl/x509v3.h>
#include <stdio.h>

#define NAMES_MAX_BYTES (4 * KIB)

DEFINE_FREEP(GENERAL_NAMES, GENERAL_NAMES_free)

static struct buf own_names = {.limit = NAMES_MAX_BYTES};

result names_init(struct slice names, struct err *err) {
    buf_clear(&own_names);
    buf_put(&own_names, names);
    while (names.len) {
        struct slice name = slice_take_field(&names, '\n');
        REQUIRE(name.len && name.len <= URL_HOST_MAX_BYTES && !slice_contains(name, '\0'), err, ERR_MALFORMED,
                "'%s' cannot be a server name", PRINTABLE(name));
    }
    return buf_finish(&own_names, "the list of server names", err);
}

bool names_is_own(struct slice server_name) {
    for (struct slice rest = buf_slice(&own_names); rest.len;) {
        if (slice_equal_nocase(slice_take_field(&rest, '\n'), server_name)) {
            return true;
        }
    }
    return false;
}

struct slice names_app_of(struct slice server_name) {
    struct slice domain = server_name;
    struct slice app = slice_take_field(&domain, '.');
    bool is_ours = app.len == server_name.len;
    for (struct slice rest = buf_slice(&own_names); rest.len;) {
        struct slice name = slice_take_field(&rest, '\n');
        slice_skip_prefix(&name, "*.");
        is_ours = is_ours || slice_equal_nocase(name, domain);
    }
    return is_ours && !names_is_own(server_name) ? app : (struct slice){0};
}

static bool is_address(const char *text) {
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(text);
    bool is_parsed = address;
    ASN1_OCTET_STRING_free(address);
    return is_parsed;
}

static bool push(GENERAL_NAMES *list, int type, const char *text) {
    GENERAL_NAME *entry = a2i_GENERAL_NAME(NULL, NULL, NULL, type, text, 0);
    if (entry && sk_GENERAL_NAME_push(list, entry)) {
        return true;
    }
    GENERAL_NAME_free(entry);
    return false;
}

static bool push_with_app(GENERAL_NAMES *list, struct slice name, struct slice app) {
    char text[URL_HOST_MAX_BYTES + 1];
    ASSERT(slice_to_text(name, text, sizeof text));
    if (is_address(text)) {
        return push(list, GEN_IPADD, text);
    }
    // A wildcard covers the app's name already.
    if (!app.len || slice_skip_prefix(&name, "*.") || app.len + 1 + name.len > URL_HOST_MAX_BYTES) {
        return push(list, GEN_DNS, text);
    }
    char longer[sizeof text];
    return push(list, GEN_DNS, text) &&
           snprintf(longer, sizeof longer, "%.*s.%.*s", (int)app.len, app.data, (int)name.len, name.data) > 0 &&
           push(list, GEN_DNS, longer);
}

bool names_add_to(X509 *leaf, struct slice app, struct slice host) {
    DEFER(GENERAL_NAMES_freep) GENERAL_NAMES *list = GENERAL_NAMES_new();
    char bare[URL_HOST_MAX_BYTES + 1];
    bool is_built = list && (!app.len || (slice_to_text(app, bare, sizeof bare) && push(list, GEN_DNS, bare)));
    is_built = is_built && (!host.len || push_with_app(list, host, SLICE("")));
    for (struct slice rest = buf_slice(&own_names); is_built && rest.len;) {
        is_built = push_with_app(list, slice_take_field(&rest, '\n'), app);
    }
    return is_built && X509_add1_ext_i2d(leaf, NID_subject_alt_name, list, 0, X509V3_ADD_DEFAULT) == 1;
}
