#include "enclave/trust/envelope.h"

#include "unit.h"

#define PLAIN "a tenant's own words"

static const struct key key = {{1}};
static struct buf sealed = {.limit = KIB};
static struct buf opened = {.limit = KIB};

static void seal(struct slice plain) {
    EXPECT_OK(crypto_init(unit_err));
    buf_clear(&sealed);
    EXPECT_OK(envelope_seal(&key, "note", plain, &sealed, unit_err));
}

TEST(envelope_opens_to_what_was_sealed) {
    const char *texts[] = {"", PLAIN, "x"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        seal(slice_from_text(texts[i]));
        EXPECT_OK(envelope_open(&key, "note", buf_slice(&sealed), &opened, unit_err));
        EXPECT_SLICE(buf_slice(&opened), texts[i]);
    }
}

TEST(envelope_shows_neither_its_text_nor_that_it_repeats_another) {
    seal(SLICE(PLAIN));
    DEFER(buf_free) struct buf first = buf_move(&sealed);
    seal(SLICE(PLAIN));
    for (size_t at = 0; at + 8 <= first.len; at++) {
        assert_null(memmem(sealed.data, sealed.len, first.data + at, 8));
        assert_null(memmem(PLAIN, strlen(PLAIN), first.data + at, 8));
    }
}

TEST(envelope_is_refused_and_yields_no_text_with_any_bit_changed) {
    seal(SLICE(PLAIN));
    for (size_t bit = 0; bit < 8 * sealed.len; bit++) {
        sealed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        EXPECT_ERR(envelope_open(&key, "note", buf_slice(&sealed), &opened, unit_err), ERR_HOST, "does not open");
        assert_null(memmem(opened.data, opened.len, "tenant", 6));
        sealed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}

TEST(envelope_is_refused_at_any_other_length) {
    seal(SLICE(PLAIN));
    size_t whole = sealed.len;
    buf_put_u8(&sealed, 0);
    for (size_t len = 0; len <= sealed.len; len++) {
        EXPECT_ERR(envelope_open(&key, "note", slice_new(sealed.data, len), &opened, unit_err),
                   len == whole ? ERR_NONE : ERR_HOST, "");
    }
}

TEST(envelope_is_refused_under_another_key_or_purpose) {
    seal(SLICE(PLAIN));
    EXPECT_ERR(envelope_open(&(struct key){{2}}, "note", buf_slice(&sealed), &opened, unit_err), ERR_HOST, "");
    EXPECT_ERR(envelope_open(&key, "notes", buf_slice(&sealed), &opened, unit_err), ERR_HOST, "is not a notes");
}

TEST(envelope_that_does_not_fit_leaves_no_plaintext_in_the_buffer) {
    EXPECT_OK(crypto_init(unit_err));
    DEFER(buf_free) struct buf small = buf_with_limit(32 + strlen(PLAIN));
    EXPECT_ERR(envelope_seal(&key, "note", SLICE(PLAIN), &small, unit_err), ERR_LIMIT, "a sealed message");
    assert_int_equal(small.len, 0);
}
