#include "client/credentials.h"

#include "scratch.h"

#include <openssl/sha.h>
#include <sys/stat.h>

#define DIGITS "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define SECRET "cloister-secret-" DIGITS
// Computed from the formulas in docs/http-api.md, with Python's hmac and cryptography.
#define TOKEN                                                                                                          \
    "cloister-tenant-fe56aa73d4b6865eea9b34ede5a9887f740a053af0875db7f00c504d5e69747a"                                 \
    "134320b30cc60dcc5ea1e5dc18c346d303051e66fcc833b0bc66988451a4637e"

static struct token token;

static result read_from(struct slice contents) {
    DEFER(scratch_remove) struct scratch file = scratch_with(contents);
    return credentials_read_token(file.path, &token, unit_err);
}

TEST(credentials_derive_the_documented_token_however_the_secret_was_saved) {
    const struct slice saved[] = {
        SLICE(SECRET),
        SLICE("\xEF\xBB\xBF" SECRET "\r\n"),
        SLICE("\n  " SECRET " \n\n"),
        slice_new(u"\uFEFF" SECRET "\r\n", 2 * strlen("-" SECRET "\r\n")),
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        EXPECT_OK(read_from(saved[i]));
        assert_string_equal(token.text, TOKEN);
    }
}

TEST(credentials_pass_a_token_on_as_it_is) {
    EXPECT_OK(read_from(SLICE("an-admin-token\n")));
    assert_string_equal(token.text, "an-admin-token");
}

TEST(credentials_never_take_a_damaged_secret_for_a_token) {
    const char *damaged[] = {SECRET "0", "\"" SECRET "\"", "KEY=" SECRET, "CLOISTER-SECRET-" DIGITS};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        EXPECT_ERR(read_from(slice_from_text(damaged[i])), ERR_MALFORMED, "is damaged");
        assert_null(strstr(unit_err->message, DIGITS));
    }
}

TEST(credentials_refuse_a_file_that_is_not_one_word) {
    EXPECT_ERR(read_from(SLICE("\r\n")), ERR_MALFORMED, "is empty");
    EXPECT_ERR(read_from(SLICE("token\r\nHost: other")), ERR_MALFORMED, "one word");
}

TEST(credentials_create_a_private_secret_whose_id_is_the_hash_of_its_token) {
    DEFER(scratch_remove) struct scratch file = scratch_with(SLICE(""));
    struct tenant_id id;
    EXPECT_ERR(credentials_create(file.path, &id, unit_err), ERR_CONFLICT, "already exists");
    scratch_remove(&file);
    EXPECT_OK(credentials_create(file.path, &id, unit_err));
    struct stat status = {0};
    assert_int_equal(stat(file.path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    EXPECT_OK(credentials_read_token(file.path, &token, unit_err));
    uint8_t hash[TENANT_ID_BYTES];
    uint8_t id_bytes[TENANT_ID_BYTES];
    SHA256((const uint8_t *)token.text, strlen(token.text), hash);
    assert_true(slice_to_bytes_from_hex(slice_from_text(id.text), id_bytes, sizeof id_bytes));
    assert_memory_equal(id_bytes, hash, sizeof hash);
}

TEST(credentials_parse_an_id_and_do_not_repeat_a_secret_given_in_its_place) {
    struct tenant_id id;
    EXPECT_OK(credentials_parse_id(SLICE("000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F\r\n"), &id,
                                   unit_err));
    assert_string_equal(id.text, DIGITS);
    EXPECT_ERR(credentials_parse_id(SLICE(SECRET), &id, unit_err), ERR_MALFORMED, "not its secret");
    assert_null(strstr(unit_err->message, DIGITS));
}
