#include "cli/kit/units.h"

#include "base/slice.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define MAX_DIGITS 20

__extension__ typedef unsigned __int128 wide;

struct unit {
    const char *shown;      // NULL if it is only read
    const char *spellings;  // each followed by a space
    uint64_t factor;
};

// Each list goes from large to small.
static const struct unit count_units[] = {
    {NULL, "t ", 1000000000000}, {NULL, "g ", 1000000000}, {NULL, "m ", 1000000}, {NULL, "k ", 1000}, {"", " ", 1}, {0},
};

static const struct unit size_units[] = {
    {" TiB", "t tb ti tib ", 1024 * GIB}, {" GiB", "g gb gi gib ", GIB}, {" MiB", "m mb mi mib ", MIB},
    {" KiB", "k kb ki kib ", KIB},        {" B", " b byte bytes ", 1},   {0},
};

static const struct unit duration_units[] = {
    {NULL, "h hr hour hours ", 3600000},
    {NULL, "m min mins minute minutes ", 60000},
    {" s", " s sec secs second seconds ", 1000},
    {" ms", "ms msec millisecond milliseconds ", 1},
    {0},
};

static const struct {
    const struct unit *units;
    const char *description;
} quantities[] = {
    [QUANTITY_COUNT] = {count_units, "a whole number, such as 64, 5000000 or 5M"},
    [QUANTITY_SIZE] = {size_units, "a size, such as 512K, 40M or 1.5G"},
    [QUANTITY_DURATION] = {duration_units, "a duration, such as 500ms, 60s or 2m"},
};

struct decimal {
    wide digits;
    wide divisor;
    size_t digit_count;
};

static struct slice take_while(struct slice *in, int (*matches)(int)) {
    size_t len = 0;
    while (len < in->len && matches(in->data[len])) {
        len++;
    }
    return slice_take_up_to(in, len);
}

static size_t take_digits(struct slice *in, struct decimal *number) {
    struct slice digits = take_while(in, isdigit);
    for (size_t i = 0; i < digits.len; i++) {
        number->digits = number->digits * 10 + (wide)(digits.data[i] - '0');
    }
    number->digit_count += digits.len;
    return digits.len;
}

// A comma is taken only between groups of three in a count: in 1,500G it could as well be a decimal comma.
static bool take_decimal(struct slice *in, bool takes_commas, struct decimal *number) {
    *number = (struct decimal){.divisor = 1};
    take_digits(in, number);
    while (number->digit_count && (slice_skip_prefix(in, "_") || (takes_commas && slice_skip_prefix(in, ",")))) {
        if (take_digits(in, number) != 3) {
            return false;
        }
    }
    if (slice_skip_prefix(in, ".")) {
        for (size_t places = take_digits(in, number); places; places--) {
            number->divisor *= 10;
        }
    }
    return number->digit_count > 0 && number->digit_count <= MAX_DIGITS;
}

static bool take_exponent(struct slice *in, uint64_t *factor) {
    uint64_t exponent = 0;
    if (!slice_to_u64(take_while(in, isdigit), &exponent) || exponent >= MAX_DIGITS) {
        return false;
    }
    for (*factor = 1; exponent; exponent--) {
        *factor *= 10;
    }
    return true;
}

static bool find_factor(enum quantity quantity, struct slice name, uint64_t *factor) {
    for (const struct unit *unit = quantities[quantity].units; unit->factor; unit++) {
        for (struct slice spellings = slice_from_text(unit->spellings); spellings.len;) {
            if (slice_equal_nocase(slice_take_field(&spellings, ' '), name)) {
                *factor = unit->factor;
                return true;
            }
        }
    }
    return false;
}

// Takes one number with its unit. A value too large for 64 bits comes out as some such value.
// Only a number that stands alone may lack a unit: 1h30 could mean minutes or seconds.
static bool take_term(enum quantity quantity, bool is_first, struct slice *in, wide *value) {
    struct decimal number;
    bool is_count = quantity == QUANTITY_COUNT;
    if (!take_decimal(in, is_count && isdigit(in->data[in->len - 1]), &number)) {
        return false;
    }
    *in = slice_trim(*in);
    struct slice name = take_while(in, isalpha);
    uint64_t factor = 0;
    bool is_exponent = is_count && slice_is_nocase(name, "e");
    bool lacks_unit = !name.len && (in->len || !is_first);
    if (lacks_unit || !(is_exponent ? take_exponent(in, &factor) : find_factor(quantity, name, &factor))) {
        return false;
    }
    *in = slice_trim(*in);
    wide product = 0;
    if (__builtin_mul_overflow(number.digits, factor, &product) || product / number.divisor > UINT64_MAX) {
        *value = (wide)UINT64_MAX + 1;
        return true;
    }
    *value = product / number.divisor;
    return !is_count || product % number.divisor == 0;
}

result quantity_parse(enum quantity quantity, const char *text, uint64_t *out, struct err *err) {
    struct slice whole = slice_from_text(text);
    struct slice in = slice_trim(whole);
    wide total = 0;
    for (bool is_first = true; is_first || in.len; is_first = false) {
        wide term = 0;
        REQUIRE(in.len && take_term(quantity, is_first, &in, &term) && (!in.len || quantity == QUANTITY_DURATION), err,
                ERR_MALFORMED, "'%s' is not %s", PRINTABLE(whole), quantities[quantity].description);
        total += term;
    }
    REQUIRE(total <= UINT64_MAX, err, ERR_LIMIT, "'%s' is too large", PRINTABLE(whole));
    *out = (uint64_t)total;
    return OK;
}

struct quantity_text quantity_format(enum quantity quantity, uint64_t value) {
    const struct unit *unit = quantities[quantity].units;
    while (!unit->shown || (value < unit->factor && unit->factor > 1)) {
        unit++;
    }
    struct quantity_text out;
    uint64_t tenths = value % unit->factor * 10 / unit->factor;
    if (tenths) {
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 ".%c%s", value / unit->factor, (char)('0' + tenths),
                       unit->shown);
    } else {
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / unit->factor, unit->shown);
    }
    return out;
}

struct quantity_text time_format(uint64_t seconds) {
    struct quantity_text out;
    struct tm parts;
    bool is_known = gmtime_r(&(time_t){(time_t)seconds}, &parts) &&
                    strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M UTC", &parts);
    return is_known ? out : (struct quantity_text){"?"};
}
