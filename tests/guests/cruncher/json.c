#include "json.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const char *const words[] = {[JSON_NULL] = "null", [JSON_FALSE] = "false", [JSON_TRUE] = "true"};
static const char escaped[] = "\"\\\b\f\n\r\t/";
static const char escapes[] = "\"\\bfnrt/";
static const char hex_digits[] = "0123456789abcdef";

struct reader {
    const char *at;
    const char *end;
};

static void require(bool is_true) {
    if (!is_true) {
        abort();
    }
}

static void *resize(void *block, size_t bytes) {
    void *resized = realloc(block, bytes);
    require(resized);
    return resized;
}

static void put(struct text *out, const char *bytes, size_t len) {
    if (out->len + len >= out->capacity) {
        out->capacity = 2 * (out->len + len) + 1;
        out->bytes = resize(out->bytes, out->capacity);
    }
    memcpy(out->bytes + out->len, bytes, len);
    out->len += len;
}

static bool is_plain(char letter) {
    return letter != '"' && letter != '\\' && (unsigned char)letter >= ' ';
}

static char next(struct reader *in) {
    require(in->at < in->end);
    return *in->at++;
}

static void skip_space(struct reader *in) {
    while (in->at < in->end && (*in->at == ' ' || *in->at == '\n' || *in->at == '\r' || *in->at == '\t')) {
        in->at++;
    }
}

static bool take(struct reader *in, char letter) {
    skip_space(in);
    bool is_there = in->at < in->end && *in->at == letter;
    in->at += is_there;
    return is_there;
}

static char read_escape(struct reader *in) {
    char letter = next(in);
    if (letter == 'u') {
        char digits[] = {next(in), next(in), next(in), next(in), 0};
        char *end = NULL;
        unsigned long code = strtoul(digits, &end, 16);
        require(!*end && code < 0x80);
        return (char)code;
    }
    const char *found = memchr(escapes, letter, sizeof escapes - 1);
    require(found);
    return escaped[found - escapes];
}

static struct json read_string(struct reader *in) {
    struct json value = {.kind = JSON_STRING};
    while (true) {
        const char *start = in->at;
        while (in->at < in->end && is_plain(*in->at)) {
            in->at++;
        }
        put(&value.string, start, (size_t)(in->at - start));
        char letter = next(in);
        if (letter == '"') {
            return value;
        }
        require(letter == '\\');
        letter = read_escape(in);
        put(&value.string, &letter, 1);
    }
}

static struct json read_number(struct reader *in) {
    int sign = take(in, '-') ? -1 : 1;
    const char *start = in->at;
    int64_t number = 0;
    while (in->at < in->end && *in->at >= '0' && *in->at <= '9') {
        require(in->at - start < 18);
        number = 10 * number + (*in->at++ - '0');
    }
    require(in->at > start);
    return (struct json){.kind = JSON_NUMBER, .number = sign * number};
}

static struct json read_word(struct reader *in, enum json_kind kind) {
    for (const char *letter = words[kind] + 1; *letter; letter++) {
        require(next(in) == *letter);
    }
    return (struct json){.kind = kind};
}

static struct json read_value(struct reader *in);

static struct json read_items(struct reader *in, enum json_kind kind, char closer) {
    struct json value = {.kind = kind};
    size_t capacity = 0;
    while (!take(in, closer)) {
        require(!value.count || take(in, ','));
        if (value.count == capacity) {
            capacity = capacity ? 2 * capacity : 4;
            value.items = resize(value.items, capacity * sizeof *value.items);
        }
        if (kind == JSON_OBJECT) {
            require(take(in, '"'));
            value.items[value.count++] = read_string(in);
            require(take(in, ':'));
        }
        value.items[value.count++] = read_value(in);
    }
    return value;
}

static struct json read_value(struct reader *in) {
    skip_space(in);
    switch (next(in)) {
    case '"':
        return read_string(in);
    case '[':
        return read_items(in, JSON_ARRAY, ']');
    case '{':
        return read_items(in, JSON_OBJECT, '}');
    case 'n':
        return read_word(in, JSON_NULL);
    case 'f':
        return read_word(in, JSON_FALSE);
    case 't':
        return read_word(in, JSON_TRUE);
    default:
        in->at--;
        return read_number(in);
    }
}

struct json json_parse(const char *bytes, size_t len) {
    struct reader in = {bytes, bytes + len};
    struct json value = read_value(&in);
    skip_space(&in);
    require(in.at == in.end);
    return value;
}

static void write_string(struct text string, struct text *out) {
    put(out, "\"", 1);
    size_t start = 0;
    for (size_t i = 0; i < string.len; i++) {
        char letter = string.bytes[i];
        if (is_plain(letter)) {
            continue;
        }
        put(out, string.bytes + start, i - start);
        start = i + 1;
        const char *found = memchr(escaped, letter, sizeof escaped - 1);
        if (found) {
            put(out, (char[]){'\\', escapes[found - escaped]}, 2);
        } else {
            put(out, (char[]){'\\', 'u', '0', '0', hex_digits[letter / 16], hex_digits[letter % 16]}, 6);
        }
    }
    put(out, string.bytes + start, string.len - start);
    put(out, "\"", 1);
}

static void write_number(int64_t number, struct text *out) {
    char digits[20];
    size_t at = sizeof digits;
    int64_t rest = llabs(number);
    do {
        digits[--at] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) {
        digits[--at] = '-';
    }
    put(out, digits + at, sizeof digits - at);
}

static void write_items(const struct json *value, struct text *out) {
    bool is_object = value->kind == JSON_OBJECT;
    put(out, is_object ? "{" : "[", 1);
    for (size_t i = 0; i < value->count; i++) {
        if (i) {
            put(out, is_object && i % 2 ? ":" : ",", 1);
        }
        json_write(&value->items[i], out);
    }
    put(out, is_object ? "}" : "]", 1);
}

void json_write(const struct json *value, struct text *out) {
    switch (value->kind) {
    case JSON_NUMBER:
        write_number(value->number, out);
        break;
    case JSON_STRING:
        write_string(value->string, out);
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        write_items(value, out);
        break;
    default:
        put(out, words[value->kind], strlen(words[value->kind]));
    }
}

void json_free(struct json *value) {
    for (size_t i = 0; i < value->count; i++) {
        json_free(&value->items[i]);
    }
    free(value->items);
    free(value->string.bytes);
}
