#include "host/backup.h"

#include "host/blob_hold.h"
#include "host/blobs.h"
#include "host/data_folder.h"
#include "host/database.h"
#include "host/replica.h"
#include "local/data_files.h"
#include "local/text.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define LIST_FILE "SHA256SUMS"
#define DRAFT ".draft"
// Room for 40 million blobs.
#define LIST_MAX_BYTES (4 * GIB)

static const char *const key_files[] = {DATA_TOKEN_FILE, DATA_CA_FILE, DATA_CA_KEY_FILE, DATA_CA_SET_ASIDE_FILE};

struct blob_path {
    char text[sizeof DATA_BLOBS_FOLDER + BLOBS_NAME_BYTES];
};

static void list_file(struct buf *list, const struct checksum *checksum, const char *name) {
    buf_put_hex(list, SLICE_OF(*checksum));
    buf_printf(list, "  %s\n", name);
}

static result copy_file(const char *folder, const char *name, struct replica *replica, const char *new_name,
                        struct checksum *out, struct err *err) {
    struct path path;
    DEFER(fd_close) int fd = -1;
    TRY(path_join(&path, folder, name, err));
    TRY(file_open(path.text, &fd, err));
    return replica_add(replica, new_name, fd, out, err);
}

// A server with a CA of the operator's own lacks some of these.
static result copy_keys(const char *folder, struct replica *replica, struct buf *list, struct err *err) {
    for (size_t i = 0; i < COUNT_OF(key_files); i++) {
        struct checksum checksum;
        result copied = copy_file(folder, key_files[i], replica, key_files[i], &checksum, err);
        if (!failed(copied)) {
            list_file(list, &checksum, key_files[i]);
        }
        TRY(copied.code == ERR_NOT_FOUND && strcmp(key_files[i], DATA_TOKEN_FILE) != 0 ? OK : copied);
    }
    return OK;
}

static result copy_database(const char *from, const char *folder, struct buf *blob_names, struct err *err) {
    struct path path;
    TRY(path_join(&path, folder, DATA_DATABASE_FILE, err));
    // SQLite gives its other files the mode of this one.
    TRY(file_create(path.text, SLICE(""), FILE_MODE_SECRET, err));
    TRY(database_copy(from, path.text, err));
    DEFER(database_closep) struct database *copy = NULL;
    TRY(database_open(path.text, &copy, err));
    REQUIRE(database_list_all_blobs(copy, blob_names) == ABI_OK, err, ERR_IO, "cannot read the list of blobs in %s",
            path.text);
    return OK;
}

static result copy_blobs(const struct blob_hold *hold, struct slice names, struct replica *replica, struct buf *list,
                         struct backup_summary *summary, struct err *err) {
    for (uint8_t bytes[ABI_BLOB_NAME_BYTES]; slice_take_copy(&names, bytes, sizeof bytes);) {
        struct blob_path path = {DATA_BLOBS_FOLDER "/"};
        char *name = path.text + sizeof DATA_BLOBS_FOLDER;
        blobs_spell(bytes, name);
        DEFER(fd_close) int fd = blob_hold_open(hold, name);
        // One lost file must not keep all the rest from ever being saved.
        if (fd < 0 && errno == ENOENT) {
            summary->missing_blobs++;
            continue;
        }
        REQUIRE(fd >= 0, err, ERR_IO, "cannot read %s: %s", path.text, strerror(errno));
        struct checksum checksum;
        TRY(replica_add(replica, path.text, fd, &checksum, err));
        list_file(list, &checksum, path.text);
        summary->blobs++;
    }
    return OK;
}

static result copy_state(const char *data_folder, const char *database, struct replica *replica, struct buf *list,
                         struct backup_summary *summary, struct err *err) {
    struct path blobs;
    TRY(path_join(&blobs, data_folder, DATA_BLOBS_FOLDER, err));
    DEFER(blob_hold_end) struct blob_hold hold = {-1};
    TRY(blob_hold_begin(&hold, blobs.text, err));
    DEFER(buf_free) struct buf names = buf_with_limit(LIST_MAX_BYTES);
    TRY(copy_database(database, replica->path, &names, err));
    TRY(copy_blobs(&hold, buf_slice(&names), replica, list, summary, err));
    struct checksum checksum;
    TRY(replica_adopt(replica, DATA_DATABASE_FILE, &checksum, err));
    // It comes last, so that a list which has been cut short is noticed.
    list_file(list, &checksum, DATA_DATABASE_FILE);
    return OK;
}

result backup_make(const char *data_folder, const char *to, bool with_keys, struct backup_summary *out,
                   struct err *err) {
    *out = (struct backup_summary){.has_admin_token = with_keys};
    struct path path;
    TRY(path_join(&path, data_folder, DATA_DATABASE_FILE, err));
    REQUIRE(access(path.text, R_OK) == 0 || errno != EACCES, err, ERR_DENIED,
            "cannot read %s; run this as the server's user", path.text);
    REQUIRE(file_has_contents(path.text), err, ERR_NOT_FOUND,
            "no server keeps its state in %s; name the folder with --data", data_folder);
    DEFER(replica_end) struct replica replica = {.fd = -1};
    DEFER(buf_free) struct buf list = buf_with_limit(LIST_MAX_BYTES);
    TRY(replica_begin(&replica, to, err));
    TRY(with_keys ? copy_keys(data_folder, &replica, &list, err) : OK);
    TRY(copy_state(data_folder, path.text, &replica, &list, out, err));
    TRY(buf_finish(&list, "the list of files", err));
    TRY(path_join(&path, to, LIST_FILE DRAFT, err));
    TRY(file_create(path.text, buf_slice(&list), FILE_MODE_SECRET, err));
    out->bytes = replica.bytes;
    return replica_finish(&replica, LIST_FILE DRAFT, LIST_FILE, err);
}

static bool is_key_file(struct slice name) {
    size_t i = 0;
    while (i < COUNT_OF(key_files) && !slice_is(name, key_files[i])) {
        i++;
    }
    return i < COUNT_OF(key_files);
}

static bool is_blob(struct slice name) {
    uint8_t bytes[ABI_BLOB_NAME_BYTES];
    return slice_skip_prefix(&name, DATA_BLOBS_FOLDER "/") && slice_to_bytes_from_hex(name, bytes, sizeof bytes);
}

struct restoring {
    const char *from;
    bool skips_keys;
    struct replica *replica;
    struct backup_summary *summary;
    bool has_database;
};

// Only names that a backup can have are taken, so that a list can point nowhere else.
static result restore_line(struct restoring *restoring, struct slice line, struct err *err) {
    struct checksum listed;
    struct blob_path path;
    bool has_checksum = slice_to_bytes_from_hex(slice_take_field(&line, ' '), listed.bytes, sizeof listed);
    struct slice name = slice_trim(line);
    bool is_database = slice_is(name, DATA_DATABASE_FILE);
    REQUIRE(has_checksum && (is_database || is_blob(name) || is_key_file(name)) &&
                slice_to_text(name, path.text, sizeof path.text),
            err, ERR_MALFORMED, LIST_FILE " has a line that no backup has");
    if (restoring->skips_keys && is_key_file(name)) {
        return OK;
    }
    struct checksum found;
    TRY(copy_file(restoring->from, path.text, restoring->replica, is_database ? DATA_DATABASE_FILE DRAFT : path.text,
                  &found, err));
    REQUIRE(slice_equal(SLICE_OF(found), SLICE_OF(listed)), err, ERR_MALFORMED,
            "%s has changed since the backup was made", path.text);
    restoring->has_database |= is_database;
    restoring->summary->blobs += is_blob(name);
    restoring->summary->has_admin_token |= slice_is(name, DATA_TOKEN_FILE);
    return OK;
}

static result restore_list(struct restoring *restoring, struct slice list, struct err *err) {
    while (list.len) {
        struct slice line = slice_trim(slice_take_field(&list, '\n'));
        TRY(line.len ? restore_line(restoring, line, err) : OK);
    }
    REQUIRE(restoring->has_database, err, ERR_MALFORMED, LIST_FILE " has been cut short");
    return OK;
}

static result restore_keys(const char *folder, struct replica *replica, struct backup_summary *summary,
                           struct err *err) {
    DEFER(buf_free) struct buf unused = buf_with_limit(KIB);
    TRY_CTX(copy_keys(folder, replica, &unused, err), err, "--keys");
    result copied =
        copy_file(folder, DATA_SIMULATED_KEY_FILE, replica, DATA_SIMULATED_KEY_FILE, &(struct checksum){0}, err);
    summary->has_admin_token = true;
    summary->has_sealing_key = !failed(copied);
    return copied.code == ERR_NOT_FOUND ? OK : copied;
}

result backup_restore(const char *from, const char *keys_folder, const char *to, struct backup_summary *out,
                      struct err *err) {
    *out = (struct backup_summary){0};
    struct path path;
    DEFER(buf_free) struct buf list = buf_with_limit(LIST_MAX_BYTES);
    TRY(path_join(&path, from, LIST_FILE, err));
    result read = file_read(path.text, &list, err);
    REQUIRE(read.code != ERR_NOT_FOUND, err, ERR_NOT_FOUND,
            "%s is not a finished backup, since it has no " LIST_FILE "; name a folder that `cloister backup` wrote",
            from);
    TRY(read);
    TRY_CTX(text_decode(&list, err), err, "%s", path.text);
    DEFER(replica_end) struct replica replica = {.fd = -1};
    TRY(replica_begin(&replica, to, err));
    TRY(keys_folder ? restore_keys(keys_folder, &replica, out, err) : OK);
    struct restoring restoring = {from, keys_folder != NULL, &replica, out};
    result restored = restore_list(&restoring, buf_slice(&list), err);
    REQUIRE(restored.code != ERR_MALFORMED && restored.code != ERR_NOT_FOUND, err, ERR_MALFORMED,
            "the backup is damaged: %s; use another copy of it", err->message);
    TRY(restored);
    out->bytes = replica.bytes;
    return replica_finish(&replica, DATA_DATABASE_FILE DRAFT, DATA_DATABASE_FILE, err);
}
