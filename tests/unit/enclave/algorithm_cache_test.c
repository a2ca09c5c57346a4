#include "unit.h"

#include <openssl/evp.h>

TEST(algorithm_cache_gives_the_named_digest_while_others_push_it_out) {
    static const struct {
        const char *name;
        int bytes;
    } digests[] = {{"SHA1", 20},     {"SHA224", 28},   {"SHA256", 32},     {"SHA384", 48},
                   {"SHA512", 64},   {"SHA3-224", 28}, {"SHA3-256", 32},   {"SHA3-384", 48},
                   {"SHA3-512", 64}, {"MD5", 16},      {"SHA512-256", 32}, {"BLAKE2B-512", 64}};
    for (int round = 0; round < 1000; round++) {
        size_t i = unit_random(COUNT_OF(digests));
        EVP_MD *digest = EVP_MD_fetch(NULL, digests[i].name, NULL);
        assert_true(digest && EVP_MD_is_a(digest, digests[i].name));
        uint8_t out[EVP_MAX_MD_SIZE];
        unsigned len = 0;
        assert_true(EVP_Digest("", 0, out, &len, digest, NULL));
        assert_int_equal(len, digests[i].bytes);
        EVP_MD_free(digest);
    }
}

TEST(algorithm_cache_does_not_answer_for_other_properties_or_unknown_names) {
    EVP_MD_free(EVP_MD_fetch(NULL, "SHA256", NULL));
    assert_null(EVP_MD_fetch(NULL, "SHA256", "provider=absent"));
    assert_null(EVP_MD_fetch(NULL, "", NULL));
    assert_null(EVP_MD_fetch(NULL, "SHA256, with a name that is too long to keep", NULL));
    assert_null(EVP_CIPHER_fetch(NULL, "SHA256", NULL));
}
