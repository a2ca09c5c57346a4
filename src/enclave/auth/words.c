#include "enclave/auth/words.h"

#include "enclave/task/task.h"
#include "wire/json_write.h"

bool words_contain(struct slice words, struct slice word) {
    task_spend(words.len);
    for (struct slice each; slice_take_prefixed(&words, &each);) {
        if (slice_equal(each, word)) {
            return true;
        }
    }
    return false;
}

bool words_overlap(struct slice a, struct slice b) {
    for (struct slice each; slice_take_prefixed(&a, &each);) {
        if (words_contain(b, each)) {
            return true;
        }
    }
    return false;
}

void words_add_string(struct buf *words, struct json_string string) {
    buf_put_u32(words, (uint32_t)string.len);
    lookup_put_string(words, string);
}

void words_put_json(struct slice words, struct buf *out) {
    json_open(out, '[');
    for (struct slice each; slice_take_prefixed(&words, &each);) {
        json_string(out, each);
    }
    json_close(out, ']');
}

result words_read_member(struct lookup object, const char *key, struct buf *out, struct err *err) {
    struct lookup array;
    struct lookup_walk walk;
    TRY(lookup_optional(object, key, JSON_ARRAY, &array, err));
    TRY(lookup_first(array, &walk, err));
    while (walk.has_item) {
        struct json_string word;
        REQUIRE(walk.item.kind == JSON_STRING, err, ERR_MALFORMED, "%s must hold only strings", key);
        TRY(lookup_string(walk.item, &word, err));
        TRY(lookup_append_prefixed(out, word, key, err));
        TRY(lookup_next(&walk, err));
    }
    return OK;
}
