#include "wire/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

static bool is_alphanumeric(uint8_t byte) {
    return byte < 0x80 && isalnum(byte);
}

static bool take_address(int family, struct authority *out) {
    struct in6_addr address;
    out->is_address =
        inet_pton(family, out->host, &address) == 1 && inet_ntop(family, &address, out->host, sizeof out->host);
    return out->is_address;
}

static result take_name(struct slice name, struct authority *out, struct err *err) {
    slice_skip_suffix(&name, ".");
    REQUIRE(name.len, err, ERR_MALFORMED, "the host is missing");
    REQUIRE(name.len <= URL_HOST_MAX_BYTES, err, ERR_LIMIT, "the host is longer than the limit of %d bytes",
            URL_HOST_MAX_BYTES);
    for (size_t i = 0; i < name.len; i++) {
        uint8_t byte = name.data[i];
        bool is_inner_dot = byte == '.' && i > 0 && i + 1 < name.len && name.data[i - 1] != '.';
        REQUIRE(is_alphanumeric(byte) || byte == '-' || byte == '_' || is_inner_dot, err, ERR_MALFORMED,
                "'%s' is not a valid host name (write an international one in its xn-- form)", PRINTABLE(name));
        out->host[i] = (char)tolower(byte);
    }
    take_address(AF_INET, out);
    return OK;
}

result authority_parse(struct slice text, struct authority *out, struct err *err) {
    *out = (struct authority){0};
    struct slice host = text;
    struct slice port = {0};
    bool has_port = false;
    if (slice_skip_prefix(&text, "[")) {
        bool is_closed = slice_split(text, ']', &host, &port);
        has_port = slice_skip_prefix(&port, ":");
        REQUIRE(is_closed && slice_to_text(host, out->host, sizeof out->host) && take_address(AF_INET6, out) &&
                    (has_port || !port.len),
                err, ERR_MALFORMED, "'[%s' is not a valid IPv6 address in brackets", PRINTABLE(text));
    } else {
        has_port = slice_split(text, ':', &host, &port);
        REQUIRE(!slice_contains(port, ':'), err, ERR_MALFORMED, "an IPv6 address needs brackets, as in [::1]:443");
        TRY(take_name(host, out, err));
    }
    uint64_t number = 0;
    REQUIRE(!has_port || (slice_to_u64(port, &number) && number >= 1 && number <= UINT16_MAX), err, ERR_MALFORMED,
            "the port '%s' is not a number from 1 to 65535", PRINTABLE(port));
    out->port = (uint16_t)number;
    return OK;
}

void authority_put(struct buf *out, const struct authority *authority) {
    bool needs_brackets = strchr(authority->host, ':');
    buf_put_text(out, needs_brackets ? "[" : "");
    buf_put_text(out, authority->host);
    buf_put_text(out, needs_brackets ? "]" : "");
    if (authority->port && authority->port != URL_DEFAULT_PORT) {
        buf_put_u8(out, ':');
        buf_put_decimal(out, authority->port);
    }
}

result url_parse(struct slice text, struct url *out, struct err *err) {
    REQUIRE(text.len <= URL_MAX_BYTES, err, ERR_LIMIT, "the URL is longer than the limit of %zu bytes", URL_MAX_BYTES);
    REQUIRE(slice_skip_prefix(&text, "https://"), err, ERR_UNSUPPORTED, "only https:// URLs are supported");
    for (size_t i = 0; i < text.len; i++) {
        // Any of these would let the URL end the request line and add its own.
        REQUIRE(text.data[i] > ' ' && text.data[i] != 0x7F, err, ERR_MALFORMED,
                "the URL holds a space, CR, LF or other control character; percent-encode it");
    }
    out->target = slice_take_field(&text, '#');
    size_t len = 0;
    while (len < out->target.len && out->target.data[len] != '/' && out->target.data[len] != '?') {
        len++;
    }
    struct slice authority = slice_take_up_to(&out->target, len);
    REQUIRE(!slice_contains(authority, '@'), err, ERR_UNSUPPORTED,
            "user info in a URL is not supported; send an Authorization header");
    TRY(authority_parse(authority, &out->authority, err));
    if (!out->authority.port) {
        out->authority.port = URL_DEFAULT_PORT;
    }
    return OK;
}

void url_put_encoded(struct buf *out, struct slice text, const char *keep) {
    for (uint8_t byte = 0; slice_take_u8(&text, &byte);) {
        if (is_alphanumeric(byte) || slice_contains(SLICE("-._~"), byte) ||
            slice_contains(slice_from_text(keep), byte)) {
            buf_put_u8(out, byte);
        } else {
            buf_printf(out, "%%%02X", byte);
        }
    }
}

bool url_decode(struct slice text, char *out, size_t size) {
    size_t len = 0;
    for (uint8_t byte = 0; slice_take_u8(&text, &byte); len++) {
        if ((byte == '%' && !slice_to_bytes_from_hex(slice_take_up_to(&text, 2), &byte, 1)) || !byte ||
            len + 1 >= size) {
            return false;
        }
        out[len] = (char)byte;
    }
    out[len] = '\0';
    return true;
}
