#include "enclave/search/pattern/print.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

#define CONTINUATION "[\x80-\xbf]"
#define STRING_NS_PER_KIB 2
#define REGEX_NS_PER_KIB 1000
#define STATE_NS_PER_KIB 20

// Vectorscan limits an expression's length, so bytes that cannot be operators go as they are.
static void put_byte(struct buf *out, unsigned value) {
    uint8_t byte = (uint8_t)value;
    if (byte >= 0x80 || isalnum(byte)) {
        buf_put_u8(out, byte);
        return;
    }
    buf_put_text(out, "\\x");
    buf_put_hex(out, SLICE_OF(byte));
}

static void put_class(struct buf *out, const bool bytes[256]) {
    buf_put_u8(out, '[');
    for (unsigned byte = 0; byte < 256; byte++) {
        bool continues = byte && bytes[byte - 1];
        if (bytes[byte] && !(continues && byte < 255 && bytes[byte + 1])) {
            buf_put_text(out, continues ? "-" : "");
            put_byte(out, byte);
        }
    }
    buf_put_u8(out, ']');
}

// The characters whose UTF-8 starts with certain bytes.
struct branch {
    uint32_t base;      // the bits that those bytes give
    unsigned rest;      // how many bytes follow
    struct range span;  // without overlong forms. It may be empty.
};

static struct branch branch_within(struct range outer, uint32_t bits, unsigned rest) {
    uint32_t first = bits << 6 * rest;
    uint32_t last = first + (1U << 6 * rest) - 1;
    return (struct branch){bits, rest, {(uint32_t)max_u64(first, outer.first), (uint32_t)min_u64(last, outer.last)}};
}

// `parent` is NULL for a first byte.
static struct branch branch_at(const struct branch *parent, unsigned byte) {
    static const struct range by_rest[] = {{0, 0x7F}, {0x80, 0x7FF}, {0x800, 0xFFFF}, {0x10000, 0x10FFFF}};
    if (((byte & 0xC0) == 0x80) != (parent != NULL) || byte >= 0xF8) {
        return (struct branch){.span = {1, 0}};
    }
    if (parent) {
        return branch_within(parent->span, parent->base << 6 | (byte & 0x3F), parent->rest - 1);
    }
    unsigned rest = (unsigned)(byte >= 0xC0) + (unsigned)(byte >= 0xE0) + (unsigned)(byte >= 0xF0);
    return branch_within(by_rest[rest], rest ? byte & 0x3FU >> rest : byte, rest);
}

// A set with CHAR_INVALID is for marked text, where every other sequence is whole. There it is enough to match as much
// of a character as tells it apart, and then any continuation bytes, which takes far fewer states.
static bool is_open(struct ranges set) {
    return ranges_overlap(set, CHAR_INVALID, CHAR_INVALID);
}

static void put_branches(struct buf *out, struct ranges set, const struct branch *parent) {
    bool whole[UTF8_MAX_BYTES][256] = {0};
    bool has_whole[UTF8_MAX_BYTES] = {0};
    const char *separator = "(?:";
    for (unsigned byte = 0; byte < 256; byte++) {
        struct branch branch = branch_at(parent, byte);
        enum overlap overlap = !parent && byte >= 0xC0 && is_open(set) ? OVERLAP_ALL : OVERLAP_NONE;
        if (branch.span.first <= branch.span.last) {
            overlap = ranges_overlap(set, branch.span.first, branch.span.last);
        }
        if (overlap == OVERLAP_ALL) {
            unsigned rest = is_open(set) ? 0 : branch.rest;
            whole[rest][byte] = has_whole[rest] = true;
        } else if (overlap == OVERLAP_SOME) {
            buf_put_text(out, separator);
            separator = "|";
            put_byte(out, byte);
            put_branches(out, set, &branch);
        }
    }
    for (unsigned rest = 0; rest < UTF8_MAX_BYTES; rest++) {
        if (has_whole[rest]) {
            buf_put_text(out, separator);
            separator = "|";
            put_class(out, whole[rest]);
            for (unsigned i = 0; i < rest; i++) {
                buf_put_text(out, CONTINUATION);
            }
        }
    }
    buf_put_u8(out, ')');
}

// A class of bytes, if the set has all or nothing beyond ASCII.
static void put_bytewise(struct buf *out, struct ranges set) {
    bool bytes[256];
    for (unsigned byte = 0; byte < 256; byte++) {
        bytes[byte] = byte < 0x80 ? ranges_overlap(set, byte, byte) != OVERLAP_NONE : is_open(set);
    }
    put_class(out, bytes);
}

static bool is_one_character(struct ranges set) {
    return set.count == 1 && set.items[0].first == set.items[0].last && unicode_is_scalar(set.items[0].first);
}

static void put_set(struct printer *printer, struct ranges set) {
    if (is_one_character(set)) {
        uint8_t bytes[UTF8_MAX_BYTES];
        size_t len = utf8_encode(set.items[0].first, bytes);
        for (size_t i = 0; i < len; i++) {
            put_byte(&printer->text, bytes[i]);
        }
    } else if (!ranges_overlap(set, 0x80, CHAR_INVALID)) {
        put_bytewise(&printer->text, set);
    } else {
        put_branches(&printer->text, set, NULL);
        buf_put_text(&printer->text, is_open(set) ? CONTINUATION "*" : "");
        printer->wants_marks |= is_open(set);
    }
}

// A CR may be part of the line's end, so a set does not match it unless it is all that was asked for.
static void put_set_without_cr(struct printer *printer, struct ranges set) {
    static const struct range cr = {'\r', '\r'};
    if (is_one_character(set) || !ranges_overlap(set, '\r', '\r')) {
        put_set(printer, set);
        return;
    }
    struct charset rest = {0};
    charset_add_except(&rest, set, (struct ranges){&cr, 1});
    printer->text.failure = rest.has_overflowed ? ERR_LIMIT : printer->text.failure;
    put_set(printer, charset_ranges(&rest));
}

static void put_expr(struct printer *printer, const struct expr *expr);

static void put_counted(struct printer *printer, const struct expr *body, uint32_t min, uint32_t max) {
    buf_put_text(&printer->text, "(?:");
    put_expr(printer, body);
    if (max == UNBOUNDED) {
        buf_printf(&printer->text, "){%u,}", min);
    } else {
        buf_printf(&printer->text, "){%u,%u}", min, max);
    }
}

static void put_repeat(struct printer *printer, const struct expr *expr) {
    const struct expr *body = expr->left;
    if (expr->max != UNBOUNDED || body->kind != EXPR_SET ||
        ranges_overlap(body->set, 0x80, CHAR_INVALID) != OVERLAP_ALL) {
        put_counted(printer, body, expr->min, expr->max);
        return;
    }
    // Any number of any characters is any number of bytes. Taking in the CR of a line's end changes nothing here.
    if (expr->min) {
        put_counted(printer, body, expr->min, expr->min);
    }
    put_bytewise(&printer->text, body->set);
    buf_put_u8(&printer->text, '*');
}

static void put_expr(struct printer *printer, const struct expr *expr) {
    if (printer->text.failure) {
        return;
    }
    switch (expr->kind) {
    case EXPR_PLACE:
        break;
    case EXPR_SET:
        put_set_without_cr(printer, expr->set);
        break;
    case EXPR_BYTE:
        put_byte(&printer->text, expr->byte);
        printer->has_invalid_bytes = true;
        break;
    case EXPR_CONCAT:
        put_expr(printer, expr->left);
        put_expr(printer, expr->right);
        break;
    case EXPR_EITHER:
        buf_put_text(&printer->text, "(?:");
        put_expr(printer, expr->left);
        buf_put_u8(&printer->text, '|');
        put_expr(printer, expr->right);
        buf_put_u8(&printer->text, ')');
        break;
    case EXPR_REPEAT:
        put_repeat(printer, expr);
        break;
    }
}

static struct charset neighbours_set(unsigned neighbours) {
    static const struct range lf = {'\n', '\n'};
    struct charset set = {0};
    if (neighbours & NEIGHBOUR_OTHER) {
        charset_add_except(&set, ranges_non_word(), (struct ranges){&lf, 1});
    }
    if (neighbours & NEIGHBOUR_WORD) {
        charset_add_all(&set, ranges_word());
    }
    if (neighbours & NEIGHBOUR_EDGE) {
        charset_add(&set, '\n', '\n');
    }
    return set;
}

static void put_following(struct printer *printer, unsigned neighbours) {
    // No boundary allows a non-word character after it and not the line's end, so a CR may count as either.
    bool needs_crlf = (neighbours & NEIGHBOUR_NON_WORD) == NEIGHBOUR_EDGE;
    struct charset set = neighbours_set(neighbours);
    buf_put_text(&printer->text, needs_crlf ? "(?:\\r\\n|" : "(?:");
    put_set(printer, charset_ranges(&set));
    buf_put_u8(&printer->text, ')');
}

static void end_expression(struct printer *printer, uint64_t cost_ns_per_kib) {
    buf_put_u8(&printer->text, 0);
    printer->count++;
    printer->cost_ns_per_kib += cost_ns_per_kib;
}

static bool is_one_letter(struct ranges set) {
    if (is_one_character(set)) {
        return true;
    }
    struct charset cases = {0};
    charset_add(&cases, set.items[0].first, set.items[0].first);
    charset_fold(&cases);
    return cases.count == set.count && memcmp(cases.items, set.items, set.count * sizeof set.items[0]) == 0;
}

// Roughly how many states can be live at once. A plain string, in one case or any, has none.
static uint64_t count_states(const struct expr *expr) {
    if (!expr) {
        return 0;
    }
    if (expr->kind == EXPR_SET) {
        return is_one_letter(expr->set) ? 0 : 1;
    }
    if (expr->kind == EXPR_REPEAT) {
        uint64_t rounds = expr->max == UNBOUNDED ? expr->min + 1 : expr->max;
        return min_u64(rounds * max_u64(count_states(expr->left), expr->left->nodes / 2 + 1), EXPR_NODES_MAX);
    }
    return count_states(expr->left) + count_states(expr->right) + (expr->kind == EXPR_EITHER ? 1 : 0);
}

// Vectorscan takes many small expressions better than one large choice.
static void put_body(struct printer *printer, unsigned before, const struct expr *body, unsigned after) {
    if (body->kind == EXPR_EITHER) {
        put_body(printer, before, body->left, after);
        put_body(printer, before, body->right, after);
        return;
    }
    if (before != NEIGHBOUR_ANY) {
        struct charset set = neighbours_set(before);
        put_set(printer, charset_ranges(&set));
    }
    put_expr(printer, body);
    if (after != NEIGHBOUR_ANY) {
        put_following(printer, after);
    }
    uint64_t states = count_states(body);
    end_expression(printer, states ? REGEX_NS_PER_KIB + states * STATE_NS_PER_KIB : STRING_NS_PER_KIB);
}

static bool is_in_every_line(unsigned places) {
    unsigned start = places_between(NEIGHBOUR_EDGE, NEIGHBOUR_ANY);
    unsigned end = places_between(NEIGHBOUR_ANY, NEIGHBOUR_EDGE);
    return (places & start) == start || (places & end) == end;
}

static void put_places(struct printer *printer, unsigned places) {
    for (unsigned before = 1; places; before *= 2, places >>= 3) {
        if (places & NEIGHBOUR_ANY) {
            struct charset set = neighbours_set(before);
            put_set_without_cr(printer, charset_ranges(&set));
            put_following(printer, places & NEIGHBOUR_ANY);
            end_expression(printer, REGEX_NS_PER_KIB);
        }
    }
}

void printer_add(struct printer *printer, const struct guarded *pattern) {
    if (is_in_every_line(pattern->empty_at)) {
        put_byte(&printer->text, '\n');
        end_expression(printer, STRING_NS_PER_KIB);
        return;
    }
    put_places(printer, pattern->empty_at);
    for (unsigned before = 1; before <= NEIGHBOUR_ANY; before++) {
        for (unsigned after = 1; after <= NEIGHBOUR_ANY; after++) {
            if (pattern->bodies[before][after]) {
                put_body(printer, before, pattern->bodies[before][after], after);
            }
        }
    }
}
