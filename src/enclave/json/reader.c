#include "enclave/json/reader.h"

#include "enclave/task/task.h"

#include <string.h>

#define END_OF_TEXT (-1)
#define VALUE_COST_NS 15
#define SCAN_STEP_BYTES (4 * KIB)

const char *json_kind_name(enum json_kind kind) {
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_BOOL] = "a boolean", [JSON_NUMBER] = "a number",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "an array", [JSON_OBJECT] = "an object",
    };
    return names[kind];
}

static int current(const struct json_reader *reader) {
    return reader->offset < reader->document.len ? reader->document.data[reader->offset] : END_OF_TEXT;
}

static bool accept(struct json_reader *reader, int byte) {
    bool is_there = current(reader) == byte;
    reader->offset += is_there;
    return is_there;
}

static struct slice rest_of(const struct json_reader *reader) {
    return slice_new(reader->document.data + reader->offset, reader->document.len - reader->offset);
}

static struct slice read_since(const struct json_reader *reader, size_t start) {
    return slice_new(reader->document.data + start, reader->offset - start);
}

static RESULT refuse(const struct json_reader *reader, const char *cause, struct err *err) {
    REQUIRE(current(reader) != END_OF_TEXT, err, ERR_MALFORMED, "it is cut short at byte %zu", reader->offset);
    return FAIL(err, ERR_MALFORMED, "%s at byte %zu", cause, reader->offset);
}

static bool is_space(int byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static bool is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static inline RESULT skip_space(struct json_reader *reader, struct err *err) {
    while (is_space(current(reader))) {
        if (++reader->offset % SCAN_STEP_BYTES == 0) {
            TRY(task_step(SCAN_STEP_BYTES, err));
        }
    }
    return OK;
}

result json_reader_new(struct slice document, struct json_reader *reader, struct err *err) {
    struct slice text = document;
    slice_skip_prefix(&text, "\xEF\xBB\xBF");
    *reader = (struct json_reader){.document = document, .offset = document.len - text.len};
    TRY(skip_space(reader, err));
    if (current(reader) == END_OF_TEXT) {
        *reader = (struct json_reader){.document = SLICE("{}")};
    }
    return OK;
}

result json_peek(struct json_reader *reader, enum json_kind *kind, struct err *err) {
    TRY(task_step(VALUE_COST_NS, err));
    TRY(skip_space(reader, err));
    int byte = current(reader);
    if (is_digit(byte) || byte == '-') {
        *kind = JSON_NUMBER;
    } else if (byte == '"') {
        *kind = JSON_STRING;
    } else if (byte == '{') {
        *kind = JSON_OBJECT;
    } else if (byte == '[') {
        *kind = JSON_ARRAY;
    } else if (byte == 't' || byte == 'f') {
        *kind = JSON_BOOL;
    } else if (byte == 'n') {
        *kind = JSON_NULL;
    } else {
        return refuse(reader, "expected a value", err);
    }
    return OK;
}

result json_take_literal(struct json_reader *reader, bool *value, struct err *err) {
    struct slice rest = rest_of(reader);
    *value = slice_skip_prefix(&rest, "true");
    if (!*value && !slice_skip_prefix(&rest, "false") && !slice_skip_prefix(&rest, "null")) {
        return refuse(reader, "expected a value", err);
    }
    reader->offset = reader->document.len - rest.len;
    return OK;
}

// Stops at `end`, so that a number too long is refused without being read.
static inline RESULT skip_digits(struct json_reader *reader, size_t end, struct err *err) {
    if (!is_digit(current(reader))) {
        return refuse(reader, "expected a digit", err);
    }
    while (reader->offset <= end && is_digit(current(reader))) {
        reader->offset++;
    }
    REQUIRE(reader->offset <= end, err, ERR_MALFORMED, "a number has more than %d characters at byte %zu",
            JSON_NUMBER_MAX_BYTES, end);
    return OK;
}

result json_take_number(struct json_reader *reader, struct slice *text, struct err *err) {
    size_t start = reader->offset;
    size_t end = start + JSON_NUMBER_MAX_BYTES;
    accept(reader, '-');
    if (!accept(reader, '0')) {
        TRY(skip_digits(reader, end, err));
    }
    if (accept(reader, '.')) {
        TRY(skip_digits(reader, end, err));
    }
    if (accept(reader, 'e') || accept(reader, 'E')) {
        reader->offset += current(reader) == '+' || current(reader) == '-';
        TRY(skip_digits(reader, end, err));
    }
    *text = read_since(reader, start);
    return text->len > VALUE_COST_NS ? task_step(text->len, err) : OK;
}

static bool take_utf16_unit(struct slice *in, uint32_t *unit) {
    struct slice digits;
    uint8_t bytes[2];
    if (!slice_skip_prefix(in, "\\u") || !slice_take(in, 2 * sizeof bytes, &digits) ||
        !slice_to_bytes_from_hex(digits, bytes, sizeof bytes)) {
        return false;
    }
    *unit = (uint32_t)bytes[0] << 8 | bytes[1];
    return true;
}

// `in` starts with a backslash.
static bool take_escape(struct slice *in, uint32_t *scalar) {
    static const uint8_t meanings[UINT8_MAX + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    if (in->len >= 2 && meanings[in->data[1]]) {
        *scalar = meanings[slice_take_up_to(in, 2).data[1]];
        return true;
    }
    if (!take_utf16_unit(in, scalar)) {
        return false;
    }
    uint32_t low = 0;
    if ((*scalar & 0xFC00) == 0xD800 && take_utf16_unit(in, &low) && (low & 0xFC00) == 0xDC00) {
        *scalar = 0x10000 + ((*scalar & 0x3FF) << 10 | (low & 0x3FF));
    }
    return unicode_is_scalar(*scalar);
}

// True unless one of the eight bytes is a control character, a quote, a backslash or beyond ASCII. Subtracting sets the
// top bit of a byte that was too small; a borrow can spoil other bytes only once the answer is already false.
static bool word_is_plain(uint64_t word) {
    const uint64_t each = 0x0101010101010101;
    uint64_t tops = word | (word - each * ' ') | ((word ^ each * '"') - each) | ((word ^ each * '\\') - each);
    return (tops & each * 0x80) == 0;
}

// How many bytes at the front are ASCII and stand for themselves.
static size_t count_plain(struct slice text, size_t most) {
    size_t end = min_u64(text.len, most);
    size_t count = 0;
    for (uint64_t word = 0; end - count >= sizeof word; count += sizeof word) {
        memcpy(&word, text.data + count, sizeof word);
        if (!word_is_plain(word)) {
            break;
        }
    }
    while (count < end && text.data[count] >= ' ' && text.data[count] < 0x80 && text.data[count] != '"' &&
           text.data[count] != '\\') {
        count++;
    }
    return count;
}

// Passes one character of a string, and adds its length as UTF-8 to `len`.
static RESULT pass_character(struct json_reader *reader, size_t *len, struct err *err) {
    if (current(reader) < ' ') {
        return refuse(reader, "a string holds an unescaped control character", err);
    }
    struct slice rest = rest_of(reader);
    uint32_t scalar = 0;
    if (current(reader) == '\\') {
        if (!take_escape(&rest, &scalar)) {
            return refuse(reader, "a string holds a bad escape or half a surrogate pair", err);
        }
    } else if (!utf8_take(&rest, &scalar)) {
        return refuse(reader, "a string is not valid UTF-8", err);
    }
    uint8_t bytes[UTF8_MAX_BYTES];
    *len += utf8_encode(scalar, bytes);
    reader->offset = reader->document.len - rest.len;
    return OK;
}

result json_take_string(struct json_reader *reader, struct json_string *string, struct err *err) {
    ASSERT(current(reader) == '"');
    size_t start = ++reader->offset;
    string->len = 0;
    while (current(reader) != '"') {
        size_t plain = count_plain(rest_of(reader), SCAN_STEP_BYTES);
        reader->offset += plain;
        string->len += plain;
        if (!plain) {
            TRY(pass_character(reader, &string->len, err));
        }
        TRY(task_step(VALUE_COST_NS + plain / 4, err));
    }
    string->raw = read_since(reader, start);
    reader->offset++;
    return OK;
}

result json_enter(struct json_reader *reader, struct err *err) {
    ASSERT(current(reader) == '[' || current(reader) == '{');
    REQUIRE(reader->depth < JSON_DEPTH_MAX, err, ERR_MALFORMED, "it nests more than %d deep at byte %zu",
            JSON_DEPTH_MAX, reader->offset);
    reader->offset++;
    reader->depth++;
    reader->is_first = true;
    return OK;
}

static inline RESULT next_item(struct json_reader *reader, char closer, bool *found, struct err *err) {
    TRY(skip_space(reader, err));
    *found = !accept(reader, closer);
    if (!*found) {
        reader->depth--;
    } else if (!reader->is_first && !accept(reader, ',')) {
        return refuse(reader, closer == ']' ? "expected ',' or ']'" : "expected ',' or '}'", err);
    }
    reader->is_first = false;
    return OK;
}

result json_next_element(struct json_reader *reader, bool *found, struct err *err) {
    return next_item(reader, ']', found, err);
}

result json_next_member(struct json_reader *reader, struct json_string *key, bool *found, struct err *err) {
    TRY(next_item(reader, '}', found, err));
    if (!*found) {
        return OK;
    }
    TRY(skip_space(reader, err));
    if (current(reader) != '"') {
        return refuse(reader, "expected a key in double quotes", err);
    }
    TRY(json_take_string(reader, key, err));
    TRY(skip_space(reader, err));
    return accept(reader, ':') ? OK : refuse(reader, "expected ':'", err);
}

static RESULT skip_elements(struct json_reader *reader, size_t *count, struct err *err) {
    for (*count = 0;; ++*count) {
        bool found = false;
        TRY(json_next_element(reader, &found, err));
        if (!found) {
            return OK;
        }
        TRY(json_skip(reader, err));
    }
}

static RESULT skip_members(struct json_reader *reader, struct err *err) {
    for (;;) {
        struct json_string key;
        bool found = false;
        TRY(json_next_member(reader, &key, &found, err));
        if (!found) {
            return OK;
        }
        TRY(json_skip(reader, err));
    }
}

result json_count_elements(struct json_reader reader, size_t *count, struct err *err) {
    return skip_elements(&reader, count, err);
}

result json_skip(struct json_reader *reader, struct err *err) {
    enum json_kind kind = JSON_NULL;
    TRY(json_peek(reader, &kind, err));
    switch (kind) {
    case JSON_NUMBER:
        return json_take_number(reader, &(struct slice){0}, err);
    case JSON_STRING:
        return json_take_string(reader, &(struct json_string){0}, err);
    case JSON_ARRAY:
        TRY(json_enter(reader, err));
        return skip_elements(reader, &(size_t){0}, err);
    case JSON_OBJECT:
        TRY(json_enter(reader, err));
        return skip_members(reader, err);
    default:
        return json_take_literal(reader, &(bool){false}, err);
    }
}

static RESULT skip_document(struct slice document, struct err *err) {
    struct json_reader reader;
    TRY(json_reader_new(document, &reader, err));
    TRY(json_skip(&reader, err));
    TRY(skip_space(&reader, err));
    return current(&reader) == END_OF_TEXT ? OK : refuse(&reader, "more text follows the value", err);
}

result json_check(struct slice document, struct err *err) {
    result outcome = skip_document(document, err);
    if (outcome.code == ERR_MALFORMED) {
        err_prefix(err, "the body is not valid JSON");
    }
    return outcome;
}

// Takes a character from a string that has been checked, and returns its length.
static size_t take_character(struct slice *raw, uint8_t out[UTF8_MAX_BYTES]) {
    uint32_t scalar = 0;
    bool is_valid = raw->data[0] == '\\' ? take_escape(raw, &scalar) : utf8_take(raw, &scalar);
    ASSERT(is_valid);
    return utf8_encode(scalar, out);
}

struct slice json_string_take(struct json_string *string, uint8_t *out, size_t size) {
    size_t used = 0;
    while (string->raw.len) {
        struct slice rest = string->raw;
        uint8_t character[UTF8_MAX_BYTES];
        struct slice piece = slice_take_up_to(&rest, count_plain(rest, size - used));
        if (!piece.len) {
            piece = slice_new(character, take_character(&rest, character));
        }
        if (piece.len > size - used) {
            break;
        }
        memcpy(out + used, piece.data, piece.len);
        used += piece.len;
        string->raw = rest;
    }
    string->len -= used;
    return slice_new(out, used);
}

bool json_string_equals(struct json_string string, struct slice text) {
    if (string.len != text.len) {
        return false;
    }
    if (json_string_is_plain(string)) {
        return slice_equal(string.raw, text);
    }
    while (string.len) {
        uint8_t room[32];
        struct slice piece = json_string_take(&string, room, sizeof room);
        if (!slice_equal(piece, slice_take_up_to(&text, piece.len))) {
            return false;
        }
    }
    return true;
}
