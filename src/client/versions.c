#include "client/versions.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define NAME_PART_BYTES 16
#define NUMBER_MAX_BYTES 32

static void put_hash(struct buf *out, const char *text) {
    uint8_t hash[SHA256_DIGEST_LENGTH];
    ASSERT(SHA256((const uint8_t *)text, strlen(text), hash));
    buf_put_hex(out, slice_new(hash, NAME_PART_BYTES));
}

result versions_open(const char *server, const char *token, struct versions *out, struct err *err) {
    struct path folder;
    TRY(file_user_folder("XDG_STATE_HOME", ".local/state", &folder, err));
    DEFER(buf_free) struct buf name = buf_with_limit(NAME_MAX);
    buf_put_text(&name, "version-");
    put_hash(&name, server);
    buf_put_text(&name, "-");
    put_hash(&name, token);
    buf_put_u8(&name, '\0');
    TRY(buf_finish(&name, "a file's name", err));
    TRY(path_join(&out->file, folder.text, (const char *)name.data, err));
    if (!file_exists(out->file.text)) {
        return OK;
    }
    char number[NUMBER_MAX_BYTES];
    TRY(file_read_word(out->file.text, number, sizeof number, err));
    REQUIRE(slice_to_u64(slice_from_text(number), &out->last), err, ERR_MALFORMED, "%s does not hold a number",
            out->file.text);
    return OK;
}

result versions_note(struct versions *versions, uint64_t version, struct err *err) {
    if (!versions->file.text[0] || version == versions->last) {
        return OK;
    }
    versions->last = version;
    char line[NUMBER_MAX_BYTES];
    (void)snprintf(line, sizeof line, "%" PRIu64 "\n", version);
    file_make_parents(versions->file);
    return file_replace(versions->file.text, slice_from_text(line), FILE_MODE_SECRET, err);
}
