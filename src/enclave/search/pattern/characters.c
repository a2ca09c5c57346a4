#include "enclave/search/pattern/characters.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

// For an escape or a member that is a whole class.
#define NO_CHARACTER UINT32_MAX
#define HEX_DIGITS_MAX 6

static result finish(struct expr_pool *pool, struct charset *set, bool ignores_case, bool is_negated,
                     const struct expr **out, struct err *err) {
    if (ignores_case) {
        charset_fold(set);
    }
    struct charset in_line = {0};
    static const struct range lf = {'\n', '\n'};
    if (is_negated) {
        charset_add(set, '\n', '\n');
        charset_add_except(&in_line, ranges_everything(), charset_ranges(set));
    } else {
        charset_add_except(&in_line, charset_ranges(set), (struct ranges){&lf, 1});
    }
    REQUIRE(!set->has_overflowed && !in_line.has_overflowed, err, ERR_LIMIT,
            "a class has more than the limit of %d ranges", CHARSET_RANGES_MAX);
    *out = expr_set(pool, charset_ranges(&in_line));
    return OK;
}

static result take_hex(struct slice *in, uint32_t *character, struct err *err) {
    struct slice digits = {0};
    bool is_valid = slice_skip_prefix(in, "{") ? slice_split(*in, '}', &digits, in) : slice_take(in, 2, &digits);
    is_valid = is_valid && digits.len && digits.len <= HEX_DIGITS_MAX;
    *character = 0;
    for (uint8_t digit = 0; is_valid && slice_take_u8(&digits, &digit);) {
        is_valid = isxdigit(digit);
        *character = *character * 16 + (digit & 0xFU) + (digit > '9' ? 9 : 0);
    }
    REQUIRE(is_valid && unicode_is_scalar(*character), err, ERR_MALFORMED,
            "\\x needs the number of a character, as in \\x41 or \\x{20AC}");
    return OK;
}

static bool add_shorthand(struct charset *set, uint32_t letter) {
    static const char *const names[] = {['d'] = "digit", ['s'] = "space", ['w'] = "word"};
    uint32_t lower = letter | 0x20;
    struct charset class = {0};
    if (lower >= COUNT_OF(names) || !names[lower] || !charset_add_class(&class, slice_from_text(names[lower]))) {
        return false;
    }
    if (letter == lower) {
        charset_add_all(set, charset_ranges(&class));
    } else {
        charset_add_except(set, ranges_everything(), charset_ranges(&class));
    }
    return true;
}

// After the backslash. A class goes into `set`.
static result take_escape(struct slice *in, struct charset *set, uint32_t *character, struct err *err) {
    static const uint8_t controls[128] = {
        ['a'] = '\a', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    uint32_t letter = 0;
    REQUIRE(utf8_take(in, &letter), err, ERR_MALFORMED, "a backslash has no character after it");
    *character = letter;
    if (letter >= 0x80 || !isalnum((int)letter)) {
        return OK;
    }
    if (letter == 'x') {
        return take_hex(in, character, err);
    }
    if (controls[letter] || add_shorthand(set, letter)) {
        *character = controls[letter] ? controls[letter] : NO_CHARACTER;
        return OK;
    }
    REQUIRE(!strchr("123456789kg", (int)letter), err, ERR_UNSUPPORTED, "back-references such as \\%c are not supported",
            (char)letter);
    REQUIRE(!strchr("pP", (int)letter), err, ERR_UNSUPPORTED,
            "Unicode properties (\\p) are not supported; try \\w or a class such as [[:upper:]]");
    return FAIL(err, ERR_MALFORMED, "\\%c is not a known escape", (char)letter);
}

static result take_member(struct slice *in, struct charset *set, uint32_t *character, struct err *err) {
    REQUIRE(in->len, err, ERR_MALFORMED, "a [ is not closed");
    if (slice_skip_prefix(in, "[:")) {
        struct slice name = slice_take_field(in, ':');
        REQUIRE(slice_skip_prefix(in, "]"), err, ERR_MALFORMED, "a [: is not closed by :]");
        REQUIRE(charset_add_class(set, name), err, ERR_MALFORMED, "there is no class [:%s:]", PRINTABLE(name));
        *character = NO_CHARACTER;
        return OK;
    }
    if (slice_skip_prefix(in, "\\")) {
        return take_escape(in, set, character, err);
    }
    struct slice ahead = *in;
    bool is_collating = ahead.len > 4 && (slice_skip_prefix(&ahead, "[=") || slice_skip_prefix(&ahead, "[.")) &&
                        ahead.data[1] == in->data[1] && ahead.data[2] == ']';
    REQUIRE(!is_collating, err, ERR_UNSUPPORTED, "[=x=] and [.x.] are not supported");
    REQUIRE(utf8_take(in, character), err, ERR_MALFORMED, "a class holds a byte that is not UTF-8");
    return OK;
}

static result add_range(struct slice *in, struct charset *set, struct err *err) {
    uint32_t first = 0;
    TRY(take_member(in, set, &first, err));
    if (first == NO_CHARACTER) {
        return OK;
    }
    uint32_t last = first;
    if (in->len > 1 && in->data[1] != ']' && slice_skip_prefix(in, "-")) {
        TRY(take_member(in, set, &last, err));
        REQUIRE(last != NO_CHARACTER, err, ERR_MALFORMED, "a range ends in a class");
        REQUIRE(first <= last, err, ERR_MALFORMED, "a range ends before it starts");
    }
    charset_add(set, first, last);
    return OK;
}

// After the [ and any ^. A ] in the first place is a member.
static result add_members(struct slice *in, struct charset *set, struct err *err) {
    struct slice inside = *in;
    do {
        TRY(add_range(in, set, err));
    } while (!slice_skip_prefix(in, "]"));
    inside.len -= in->len;
    bool is_bare_name = slice_skip_prefix(&inside, ":") && slice_skip_suffix(&inside, ":]") && inside.len > 1;
    REQUIRE(!is_bare_name, err, ERR_MALFORMED, "a class needs two pairs of brackets, as in [[:space:]]");
    return OK;
}

result characters_parse_literal(struct expr_pool *pool, struct slice *in, bool ignores_case, const struct expr **out,
                                struct err *err) {
    uint32_t character = 0;
    if (!utf8_take(in, &character)) {
        *out = expr_byte(pool, slice_take_up_to(in, 1).data[0]);
        return OK;
    }
    struct charset set = {0};
    charset_add(&set, character, character);
    return finish(pool, &set, ignores_case, false, out, err);
}

result characters_parse(struct expr_pool *pool, struct slice *in, bool ignores_case, const struct expr **out,
                        struct err *err) {
    struct charset set = {0};
    if (slice_skip_prefix(in, ".")) {
        return finish(pool, &set, false, true, out, err);
    }
    if (slice_skip_prefix(in, "[")) {
        bool is_negated = slice_skip_prefix(in, "^");
        TRY(add_members(in, &set, err));
        return finish(pool, &set, ignores_case, is_negated, out, err);
    }
    if (!slice_skip_prefix(in, "\\")) {
        return characters_parse_literal(pool, in, ignores_case, out, err);
    }
    uint32_t character = 0;
    TRY(take_escape(in, &set, &character, err));
    REQUIRE(character != '\n', err, ERR_UNSUPPORTED, "a match lies within one line, so it cannot hold \\n");
    if (character != NO_CHARACTER) {
        charset_add(&set, character, character);
    }
    return finish(pool, &set, ignores_case && character != NO_CHARACTER, false, out, err);
}
