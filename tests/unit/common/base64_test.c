#include "wire/base64.h"

#include "unit.h"

static const struct {
    const char *bytes;
    const char *spellings[2];
} examples[] = {
    {"", {"", ""}},
    {"\xfb", {"+w==", "-w"}},
    {"\xff\xff", {"//8=", "__8"}},
    {"abc", {"YWJj", "YWJj"}},
    {"abcd", {"YWJjZA==", "YWJjZA"}},
};

TEST(base64_writes_and_reads_both_forms) {
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        for (enum base64_form form = BASE64_STANDARD; form <= BASE64_URL; form++) {
            DEFER(buf_free) struct buf text = buf_with_limit(KIB);
            DEFER(buf_free) struct buf bytes = buf_with_limit(KIB);
            base64_encode(form, slice_from_text(examples[i].bytes), &text);
            assert_true(slice_is(buf_slice(&text), examples[i].spellings[form]));
            assert_true(base64_decode(form, buf_slice(&text), &bytes));
            assert_true(slice_is(buf_slice(&bytes), examples[i].bytes));
        }
    }
}

TEST(base64_refuses_every_other_spelling) {
    static const char *const wrong[][7] = {
        [BASE64_STANDARD] = {"YQ", "YR==", "Y===", "====", "YQ==YQ==", "-w==", "YW J"},
        [BASE64_URL] = {"YQ==", "YR", "Y", "YWJjA", "+w", "YW\nJ", "YW\xffJ"},
    };
    for (enum base64_form form = BASE64_STANDARD; form <= BASE64_URL; form++) {
        for (size_t i = 0; i < COUNT_OF(wrong[form]); i++) {
            DEFER(buf_free) struct buf bytes = buf_with_limit(KIB);
            assert_false(base64_decode(form, slice_from_text(wrong[form][i]), &bytes));
        }
    }
}
