#include "enclave/attest/dependencies.h"

#include "enclave/task/task.h"

#include <stdlib.h>

#define DAMAGED "the dependency set is cut short, or a list in it is longer than the limit of %d"
#define CLAIM_COST_NS (5 * NS_PER_US)
#define OID_MAX_BYTES 127

// Items of one or two strings each.
struct items {
    uint32_t count;
    struct slice items[DEPENDENCIES_LIST_MAX][2];
};

struct entry {
    struct slice app_id;
    struct items measurements;
    struct items claims;
    struct slice commitment;
};

static bool take_count(struct slice *in, uint32_t *out) {
    bool has_one = slice_take_u32(in, out);
    *out = __builtin_bswap32(*out);
    return has_one;
}

static bool take_string(struct slice *in, struct slice *out) {
    uint32_t len = 0;
    return take_count(in, &len) && slice_take(in, len, out);
}

static bool take_items(struct slice *in, bool are_pairs, struct items *out) {
    bool is_whole = take_count(in, &out->count) && out->count <= DEPENDENCIES_LIST_MAX;
    for (uint32_t i = 0; is_whole && i < out->count; i++) {
        is_whole = take_string(in, &out->items[i][0]) && (!are_pairs || take_string(in, &out->items[i][1]));
    }
    return is_whole;
}

static bool take_entry(struct slice *in, struct entry *out) {
    *out = (struct entry){0};
    return take_string(in, &out->app_id) && take_items(in, false, &out->measurements) &&
           take_items(in, true, &out->claims) && take_string(in, &out->commitment);
}

static void put_string(struct buf *out, struct slice text) {
    buf_put_u32(out, __builtin_bswap32((uint32_t)text.len));
    buf_put(out, text);
}

static int compare_items(const void *a, const void *b) {
    const struct slice *left = a;
    const struct slice *right = b;
    int order = slice_compare(left[0], right[0]);
    return order ? order : slice_compare(left[1], right[1]);
}

static void begin_sorted(struct items *list, struct buf *out) {
    qsort(list->items, list->count, sizeof *list->items, compare_items);
    buf_put_u32(out, __builtin_bswap32(list->count));
}

static void put_items(struct items *list, bool are_pairs, struct buf *out) {
    begin_sorted(list, out);
    for (uint32_t i = 0; i < list->count; i++) {
        put_string(out, list->items[i][0]);
        if (are_pairs) {
            put_string(out, list->items[i][1]);
        }
    }
}

// Gives each entry's app id, and all its bytes.
static result split(struct slice set, struct items *entries, struct err *err) {
    REQUIRE(take_count(&set, &entries->count) && entries->count <= DEPENDENCIES_LIST_MAX, err, ERR_MALFORMED, DAMAGED,
            DEPENDENCIES_LIST_MAX);
    for (uint32_t i = 0; i < entries->count; i++) {
        struct slice start = set;
        struct entry entry;
        REQUIRE(take_entry(&set, &entry), err, ERR_MALFORMED, DAMAGED, DEPENDENCIES_LIST_MAX);
        entries->items[i][0] = entry.app_id;
        entries->items[i][1] = slice_take_up_to(&start, start.len - set.len);
    }
    REQUIRE(!set.len, err, ERR_MALFORMED, "%zu stray bytes follow the dependency set", set.len);
    return OK;
}

result dependencies_sort(struct slice set, struct buf *out, struct err *err) {
    struct items entries = {0};
    TRY(set.len ? split(set, &entries, err) : OK);
    if (entries.count) {
        begin_sorted(&entries, out);
    }
    for (uint32_t i = 0; i < entries.count; i++) {
        struct entry entry;
        ASSERT(take_entry(&entries.items[i][1], &entry));
        put_string(out, entry.app_id);
        put_items(&entry.measurements, false, out);
        put_items(&entry.claims, true, out);
        put_string(out, entry.commitment);
    }
    return buf_finish(out, "the dependency set", err);
}

// In hex of either case, with or without dashes.
static bool spells(struct slice text, struct slice bytes) {
    for (uint8_t byte = 0, spelt = 0; slice_take_u8(&bytes, &byte);) {
        slice_skip_prefix(&text, "-");
        if (!slice_to_bytes_from_hex(slice_take_up_to(&text, 2), &spelt, 1) || spelt != byte) {
            return false;
        }
    }
    return !text.len;
}

static bool is_measurement_of(struct slice text, const struct quote *quote) {
    if (!slice_is(slice_take_field(&text, ':'), tee_name(quote->tee)) ||
        !spells(slice_take_field(&text, ':'), quote->measurement)) {
        return false;
    }
    if (quote->tee == TEE_SGX) {
        return !text.len;
    }
    struct slice first = slice_take_field(&text, ':');
    return spells(first, quote->td.rtmr[1]) && spells(text, quote->td.rtmr[2]);
}

static result check_entry(const struct entry *entry, const X509 *leaf, const struct quote *quote, struct err *err) {
    bool is_listed = false;
    for (uint32_t i = 0; i < entry->measurements.count; i++) {
        is_listed = is_listed || is_measurement_of(entry->measurements.items[i][0], quote);
    }
    REQUIRE(is_listed, err, ERR_DENIED, "its measurement is not among those of the app's dependency set");
    for (uint32_t i = 0; i < entry->claims.count; i++) {
        const struct slice *claim = entry->claims.items[i];
        char oid[OID_MAX_BYTES + 1];
        struct slice value;
        task_spend(CLAIM_COST_NS);
        REQUIRE(
            slice_to_text(claim[0], oid, sizeof oid) && ratls_claim(leaf, oid, &value) && slice_equal(value, claim[1]),
            err, ERR_DENIED, "its certificate lacks the value of %s in the app's dependency set", PRINTABLE(claim[0]));
    }
    return OK;
}

result dependencies_check(struct slice set, const X509 *leaf, const struct quote *quote, struct err *err) {
    struct items entries = {0};
    struct slice id = {0};
    TRY(set.len && ratls_claim(leaf, OID_APP_ID, &id) ? split(set, &entries, err) : OK);
    for (uint32_t i = 0; i < entries.count; i++) {
        struct entry entry;
        ASSERT(take_entry(&entries.items[i][1], &entry));
        TRY(spells(entry.app_id, id) ? check_entry(&entry, leaf, quote, err) : OK);
    }
    return OK;
}
