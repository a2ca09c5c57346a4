#include "enclave/attest/caller.h"

#include "wire/json_write.h"

#define ENTRY_MAX_BYTES (2 * QUOTE_MRENCLAVE_BYTES + 2 * RATLS_HASH_BYTES + 2)

struct entry {
    uint8_t mrenclave[QUOTE_MRENCLAVE_BYTES];
    uint8_t code_hash[RATLS_HASH_BYTES];
    bool has_code_hash;
};

static bool entry_parse(struct slice text, struct entry *out) {
    out->has_code_hash = slice_contains(text, ':');
    return slice_to_bytes_from_hex(slice_take_field(&text, ':'), out->mrenclave, sizeof out->mrenclave) &&
           (!out->has_code_hash || slice_to_bytes_from_hex(text, out->code_hash, sizeof out->code_hash));
}

void caller_list_free(struct caller_list *list) {
    buf_free(&list->entries);
    list->count = 0;
}

result caller_list_add(struct caller_list *list, struct slice entry, struct err *err) {
    struct entry parsed;
    REQUIRE(entry_parse(slice_trim(entry), &parsed), err, ERR_MALFORMED,
            "'%s' is not MRENCLAVE or MRENCLAVE:CODE_HASH, each of 64 hex digits", PRINTABLE(entry));
    REQUIRE(list->count < CALLER_LIST_MAX, err, ERR_MALFORMED, "there are more callers than the limit of %d",
            CALLER_LIST_MAX);
    list->count++;
    list->entries.limit = (size_t)CALLER_LIST_MAX * ENTRY_MAX_BYTES;
    buf_put_hex(&list->entries, SLICE_OF(parsed.mrenclave));
    if (parsed.has_code_hash) {
        buf_put_u8(&list->entries, ':');
        buf_put_hex(&list->entries, SLICE_OF(parsed.code_hash));
    }
    buf_put_u8(&list->entries, '\n');
    return buf_finish(&list->entries, "the list of callers", err);
}

result caller_list_add_all(struct caller_list *list, struct slice entries, struct err *err) {
    while (entries.len) {
        TRY(caller_list_add(list, slice_take_field(&entries, '\n'), err));
    }
    return OK;
}

bool caller_list_matches(const struct caller_list *list, struct slice mrenclave, struct slice code_hash) {
    for (struct slice rest = buf_slice(&list->entries); rest.len;) {
        struct entry entry;
        if (entry_parse(slice_take_field(&rest, '\n'), &entry) && slice_equal(mrenclave, SLICE_OF(entry.mrenclave)) &&
            (!entry.has_code_hash || slice_equal(code_hash, SLICE_OF(entry.code_hash)))) {
            return true;
        }
    }
    return false;
}

void caller_list_put_json(const struct caller_list *list, struct buf *out) {
    json_open(out, '[');
    for (struct slice rest = buf_slice(&list->entries); rest.len;) {
        json_string(out, slice_take_field(&rest, '\n'));
    }
    json_close(out, ']');
}
