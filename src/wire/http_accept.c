#include "wire/http_accept.h"

#include "wire/http_parser.h"

#define FULL_WEIGHT 1000

enum fit {
    FIT_NONE,
    FIT_ANY_TYPE,
    FIT_ANY_SUBTYPE,
    FIT_EXACT,
};

static enum fit fit_of(struct slice range, struct slice media_type) {
    if (slice_equal_nocase(range, media_type)) {
        return FIT_EXACT;
    }
    if (!slice_skip_suffix(&range, "/*")) {
        return FIT_NONE;
    }
    if (slice_is(range, "*")) {
        return FIT_ANY_TYPE;
    }
    return slice_equal_nocase(range, slice_take_field(&media_type, '/')) ? FIT_ANY_SUBTYPE : FIT_NONE;
}

// Java's client writes `.2`. What is no number counts as zero.
static unsigned parse_weight(struct slice text) {
    unsigned weight = slice_is(slice_take_field(&text, '.'), "1") ? FULL_WEIGHT : 0;
    uint8_t digit = 0;
    for (unsigned place = FULL_WEIGHT / 10; place && slice_take_u8(&text, &digit) && digit >= '0' && digit <= '9';
         place /= 10) {
        weight += place * (unsigned)(digit - '0');
    }
    return (unsigned)min_u64(weight, FULL_WEIGHT);
}

static unsigned weight_of(struct slice parameters) {
    while (parameters.len) {
        struct slice value = slice_take_field(&parameters, ';');
        if (slice_is_nocase(slice_trim(slice_take_field(&value, '=')), "q")) {
            return parse_weight(slice_trim(value));
        }
    }
    return FULL_WEIGHT;
}

unsigned http_accept_weight(struct slice headers, const char *media_type) {
    enum fit best = FIT_NONE;
    unsigned weight = 0;
    bool has_ranges = false;
    for (struct slice name, ranges; http_headers_take(&headers, &name, &ranges);) {
        for (bool is_accept = slice_is_nocase(name, "accept"); is_accept && ranges.len; has_ranges = true) {
            struct slice parameters = slice_take_field(&ranges, ',');
            enum fit fit = fit_of(slice_trim(slice_take_field(&parameters, ';')), slice_from_text(media_type));
            if (fit != FIT_NONE && fit >= best) {
                weight = (unsigned)max_u64(fit == best ? weight : 0, weight_of(parameters));
                best = fit;
            }
        }
    }
    return has_ranges ? weight : FULL_WEIGHT;
}
