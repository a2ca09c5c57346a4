#include "enclave/egress/host_list.h"

#include "wire/json_write.h"

#include <string.h>

#define PATTERN_MAX_BYTES (sizeof "*.[]:65535\n" + URL_HOST_MAX_BYTES)

void host_list_free(struct host_list *list) {
    buf_free(&list->patterns);
    list->count = 0;
}

static bool contains(const struct host_list *list, struct slice pattern) {
    for (struct slice rest = buf_slice(&list->patterns); rest.len;) {
        if (slice_equal(slice_take_field(&rest, '\n'), pattern)) {
            return true;
        }
    }
    return false;
}

static result add(struct host_list *list, const char *wildcard, const struct authority *authority, struct err *err) {
    DEFER(buf_free) struct buf pattern = buf_with_limit(PATTERN_MAX_BYTES);
    buf_printf(&pattern, strchr(authority->host, ':') ? "%s[%s]" : "%s%s", wildcard, authority->host);
    if (authority->port) {
        buf_printf(&pattern, ":%u", authority->port);
    }
    TRY(buf_finish(&pattern, "a host", err));
    if (contains(list, buf_slice(&pattern))) {
        return OK;
    }
    REQUIRE(list->count < HOST_LIST_MAX, err, ERR_LIMIT, "there are more hosts than the limit of %d", HOST_LIST_MAX);
    list->patterns.limit = HOST_LIST_MAX * PATTERN_MAX_BYTES;
    REQUIRE_MEMORY(buf_reserve(&list->patterns, pattern.len + 1), err);
    buf_put(&list->patterns, buf_slice(&pattern));
    buf_put_u8(&list->patterns, '\n');
    list->count++;
    return OK;
}

static result parse_destination(struct slice text, struct authority *out, struct err *err) {
    REQUIRE(!slice_contains(text, '/'), err, ERR_MALFORMED, "leave out the scheme and the path");
    return authority_parse(text, out, err);
}

static result parse_pattern(struct slice text, const char **wildcard, struct authority *out, struct err *err) {
    if (slice_is(text, "*")) {
        *wildcard = "*";
        return OK;
    }
    if (slice_skip_prefix(&text, "*:")) {
        uint64_t port = 0;
        REQUIRE(slice_to_u64(text, &port) && port >= 1 && port <= UINT16_MAX, err, ERR_MALFORMED,
                "the port is not a number from 1 to 65535");
        *wildcard = "*";
        out->port = (uint16_t)port;
        return OK;
    }
    *wildcard = slice_skip_prefix(&text, "*.") ? "*." : "";
    REQUIRE(!slice_contains(text, '*'), err, ERR_MALFORMED, "a * stands alone, or first, as in *.example.com");
    TRY(parse_destination(text, out, err));
    REQUIRE(!**wildcard || !out->is_address, err, ERR_MALFORMED, "an IP address takes no wildcard");
    return OK;
}

result host_list_add_pattern(struct host_list *list, struct slice pattern, struct err *err) {
    const char *wildcard = "";
    struct authority authority = {0};
    TRY_CTX(parse_pattern(pattern, &wildcard, &authority, err), err, "'%s' is not a host pattern", PRINTABLE(pattern));
    return add(list, wildcard, &authority, err);
}

result host_list_add_exact(struct host_list *list, struct slice destination, struct err *err) {
    struct authority authority;
    TRY_CTX(parse_destination(destination, &authority, err), err, "'%s' is not HOST:PORT", PRINTABLE(destination));
    REQUIRE(authority.port, err, ERR_MALFORMED, "'%s' is not HOST:PORT: the port is missing", PRINTABLE(destination));
    return add(list, "", &authority, err);
}

static bool matches(struct slice pattern, const struct authority *destination) {
    struct slice host;
    struct slice digits;
    uint64_t port = 0;
    // What follows the last colon of an IPv6 address ends in a bracket, so it is no number.
    if (!slice_split_last(pattern, ':', &host, &digits) || !slice_to_u64(digits, &port)) {
        host = pattern;
    } else if (port != destination->port) {
        return false;
    }
    if (!slice_skip_prefix(&host, "*")) {
        slice_skip_prefix(&host, "[");
        slice_skip_suffix(&host, "]");
        return slice_is(host, destination->host);
    }
    // `host` is now empty, or a domain with its leading dot.
    struct slice name = slice_from_text(destination->host);
    slice_take_up_to(&name, name.len - min_u64(name.len, host.len));
    return !host.len || (!destination->is_address && slice_equal(name, host));
}

result host_list_add_all(struct host_list *list, struct slice patterns, struct err *err) {
    while (patterns.len) {
        TRY(host_list_add_pattern(list, slice_take_field(&patterns, '\n'), err));
    }
    return OK;
}

bool host_list_matches(const struct host_list *list, const struct authority *destination) {
    for (struct slice rest = buf_slice(&list->patterns); rest.len;) {
        if (matches(slice_take_field(&rest, '\n'), destination)) {
            return true;
        }
    }
    return false;
}

void host_list_put_json(const struct host_list *list, struct buf *out) {
    json_open(out, '[');
    for (struct slice rest = buf_slice(&list->patterns); rest.len;) {
        json_string(out, slice_take_field(&rest, '\n'));
    }
    json_close(out, ']');
}
