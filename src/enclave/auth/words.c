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
