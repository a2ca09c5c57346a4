#include "host/database.h"

#include "host/log.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>

#define FORMAT_VERSION 1
#define BUSY_TIMEOUT_MS 5000
// Free pages up to this many are left for the next writes.
#define SPARE_PAGES_MAX 256
// Rows up to this size can share one of SQLite's pages.
#define SMALL_ROW_MAX_BYTES (2 * KIB)
#define SQL_NUMBER(number) #number
#define SQL_CONSTANT(name) SQL_NUMBER(name)

static const char settings[] = "PRAGMA page_size = 4096; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                               "PRAGMA journal_size_limit = 4194304; PRAGMA secure_delete = ON;"
                               "PRAGMA cache_size = -16384; PRAGMA trusted_schema = OFF;";

// A page is found through `places`, so that rewriting it touches its own row alone.
static const char schema[] = "PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
                             "CREATE TABLE pages (space INTEGER NOT NULL, page INTEGER NOT NULL, bytes BLOB NOT NULL);"
                             "CREATE UNIQUE INDEX places ON pages (space, page);"
                             "CREATE TABLE blobs (name BLOB PRIMARY KEY, space INTEGER NOT NULL) WITHOUT ROWID;"
                             "PRAGMA user_version = " SQL_CONSTANT(FORMAT_VERSION) "; COMMIT;";

// It starts with the kinds of change, in their order.
enum statement {
    SQL_PUT_PAGE = ABI_CHANGE_PUT_PAGE,
    SQL_DROP_PAGE,
    SQL_KEEP_BLOB,
    SQL_FORGET_BLOB,
    SQL_DROP_SPACE,
    SQL_DROP_SPACES_BLOBS,
    SQL_DROP_LARGER_PAGE,
    SQL_BEGIN,
    SQL_COMMIT,
    SQL_READ_PAGE,
    SQL_HAS_SPACE,
    SQL_HAS_BLOB,
    SQL_LIST_BLOBS,
    SQL_LIST_ALL_BLOBS,
    SQL_COUNT,
};

_Static_assert((int)SQL_DROP_SPACE == (int)ABI_CHANGE_DROP_SPACE, "each kind of change has its statement");

// ?1 is a space, ?2 a page or another space, and ?3 bytes.
static const char *const texts[SQL_COUNT] = {
    [SQL_PUT_PAGE] = "INSERT INTO pages VALUES (?1, ?2, ?3) ON CONFLICT (space, page) DO UPDATE SET bytes = ?3",
    [SQL_DROP_PAGE] = "DELETE FROM pages WHERE space = ?1 AND page = ?2",
    [SQL_KEEP_BLOB] = "INSERT OR REPLACE INTO blobs VALUES (?3, ?1)",
    [SQL_FORGET_BLOB] = "DELETE FROM blobs WHERE name = ?3",
    [SQL_DROP_SPACE] = "DELETE FROM pages WHERE space = ?2",
    [SQL_DROP_SPACES_BLOBS] = "DELETE FROM blobs WHERE space = ?2",
    [SQL_DROP_LARGER_PAGE] = "DELETE FROM pages WHERE space = ?1 AND page = ?2 AND length(bytes) > length(?3)",
    [SQL_BEGIN] = "BEGIN",
    [SQL_COMMIT] = "COMMIT",
    [SQL_READ_PAGE] = "SELECT bytes FROM pages WHERE space = ?1 AND page = ?2",
    [SQL_HAS_SPACE] = "SELECT x'01' FROM pages WHERE space = ?1 LIMIT 1",
    [SQL_HAS_BLOB] = "SELECT x'01' FROM blobs WHERE name = ?3",
    [SQL_LIST_BLOBS] = "SELECT name FROM blobs WHERE space = ?1",
    [SQL_LIST_ALL_BLOBS] = "SELECT name FROM blobs",
};

struct database {
    sqlite3 *connection;
    sqlite3_stmt *statements[SQL_COUNT];
};

static int execute(const struct database *database, const char *sql) {
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL);
}

// -1 on failure.
static int64_t query_number(const struct database *database, const char *sql) {
    sqlite3_stmt *statement = NULL;
    bool has_row = sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) == SQLITE_OK &&
                   sqlite3_step(statement) == SQLITE_ROW;
    int64_t number = has_row ? sqlite3_column_int64(statement, 0) : -1;
    sqlite3_finalize(statement);
    return number;
}

static int prepare(struct database *database, bool is_new) {
    int code = is_new ? execute(database, schema) : SQLITE_OK;
    code = code ? code : execute(database, settings);
    for (enum statement i = SQL_PUT_PAGE; !code && i < SQL_COUNT; i++) {
        code = sqlite3_prepare_v3(database->connection, texts[i], -1, SQLITE_PREPARE_PERSISTENT,
                                  &database->statements[i], NULL);
    }
    return code;
}

result database_open(const char *path, struct database **out, struct err *err) {
    DEFER(database_closep) struct database *database = calloc(1, sizeof *database);
    REQUIRE_MEMORY(database, err);
    int code = sqlite3_open_v2(path, &database->connection,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    REQUIRE(!code, err, ERR_IO, "cannot open %s: %s", path, sqlite3_errstr(code));
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    int64_t version = query_number(database, "PRAGMA user_version");
    REQUIRE(version <= FORMAT_VERSION, err, ERR_UNSUPPORTED,
            "%s has format %lld, and this version of Cloister reads up to %d; upgrade Cloister", path,
            (long long)version, FORMAT_VERSION);
    REQUIRE(version >= 0 && prepare(database, !version) == SQLITE_OK, err, ERR_IO, "cannot open %s: %s", path,
            sqlite3_errmsg(database->connection));
    *out = TAKE(database);
    return OK;
}

void database_close(struct database *database) {
    for (size_t i = 0; i < SQL_COUNT; i++) {
        sqlite3_finalize(database->statements[i]);
    }
    sqlite3_close(database->connection);
    free(database);
}

DEFINE_FREEP(sqlite3, sqlite3_close)

result database_copy(const char *from, const char *to, struct err *err) {
    DEFER(sqlite3_closep) sqlite3 *source = NULL;
    DEFER(sqlite3_closep) sqlite3 *copy = NULL;
    int code = sqlite3_open_v2(from, &source, SQLITE_OPEN_READONLY, NULL);
    code = code ? code : sqlite3_open_v2(to, &copy, SQLITE_OPEN_READWRITE, NULL);
    code = code ? code : sqlite3_busy_timeout(source, BUSY_TIMEOUT_MS);
    sqlite3_backup *backup = code ? NULL : sqlite3_backup_init(copy, "main", source, "main");
    if (backup) {
        // In one step, and so in one transaction: with several, each of the server's writes would start it again.
        code = sqlite3_backup_step(backup, -1);
        sqlite3_backup_finish(backup);
    }
    REQUIRE(code == SQLITE_DONE, err, ERR_IO, "cannot copy %s to %s: %s", from, to,
            code ? sqlite3_errstr(code) : sqlite3_errmsg(copy));
    return OK;
}

static enum abi_status report(const struct database *database, int code) {
    // sqlite3_system_errno misses a write that fails during a commit.
    int cause = errno;
    LOG_RARELY(LOG_ERROR, "store_failed", NULL, "the store failed: %s", sqlite3_errmsg(database->connection));
    bool is_full =
        code == SQLITE_FULL || (code == SQLITE_IOERR && (cause == EFBIG || cause == EDQUOT || cause == ENOSPC));
    return is_full ? ABI_DISK_FULL : code == SQLITE_NOMEM ? ABI_NO_RESOURCES : ABI_FAILED;
}

struct arguments {
    uint64_t space;
    uint64_t id;
    struct slice bytes;
};

// Appends the one column of each row to `rows`, unless that is NULL.
static enum abi_status run(const struct database *database, enum statement which, struct arguments arguments,
                           struct buf *rows) {
    sqlite3_stmt *statement = database->statements[which];
    // Binding a parameter that the statement lacks does nothing.
    sqlite3_bind_int64(statement, 1, (int64_t)arguments.space);
    sqlite3_bind_int64(statement, 2, (int64_t)arguments.id);
    sqlite3_bind_blob(statement, 3, arguments.bytes.data, (int)arguments.bytes.len, SQLITE_STATIC);
    errno = 0;
    int code = sqlite3_step(statement);
    for (; code == SQLITE_ROW && rows; code = sqlite3_step(statement)) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        buf_put(rows, slice_new(bytes, (size_t)sqlite3_column_bytes(statement, 0)));
    }
    enum abi_status status = code == SQLITE_DONE ? ABI_OK : report(database, code);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status == ABI_OK && rows && rows->failure ? ABI_FAILED : status;
}

static enum abi_status exists(const struct database *database, enum statement which, struct arguments arguments,
                              bool *out) {
    DEFER(buf_free) struct buf row = buf_with_limit(1);
    enum abi_status status = run(database, which, arguments, &row);
    *out = row.len;
    return status;
}

enum abi_status database_begin(struct database *database) {
    return run(database, SQL_BEGIN, (struct arguments){0}, NULL);
}

enum abi_status database_end(struct database *database, enum abi_status status) {
    status = status == ABI_OK ? run(database, SQL_COMMIT, (struct arguments){0}, NULL) : status;
    // SQLite rolls back by itself after some failures, and not after others.
    if (!sqlite3_get_autocommit(database->connection)) {
        execute(database, "ROLLBACK");
    }
    return status;
}

enum abi_status database_read(struct database *database, uint64_t space, uint64_t page, struct buf *out) {
    enum abi_status status = run(database, SQL_READ_PAGE, (struct arguments){space, page}, out);
    if (status != ABI_OK || out->len) {
        return status;
    }
    bool has_space = false;
    status = exists(database, SQL_HAS_SPACE, (struct arguments){space}, &has_space);
    return status != ABI_OK ? status : has_space ? ABI_NO_SUCH_PAGE : ABI_NO_SUCH_SPACE;
}

enum abi_status database_keeps_blob(struct database *database, struct slice name, bool *is_kept) {
    return exists(database, SQL_HAS_BLOB, (struct arguments){.bytes = name}, is_kept);
}

enum abi_status database_list_blobs(struct database *database, uint64_t space, struct buf *names) {
    return run(database, SQL_LIST_BLOBS, (struct arguments){space}, names);
}

enum abi_status database_list_all_blobs(struct database *database, struct buf *names) {
    return run(database, SQL_LIST_ALL_BLOBS, (struct arguments){0}, names);
}

enum abi_status database_apply(struct database *database, uint64_t space, const struct abi_change *change,
                               struct slice bytes) {
    if (change->kind < ABI_CHANGE_PUT_PAGE || change->kind > ABI_CHANGE_DROP_SPACE) {
        return ABI_FAILED;
    }
    struct arguments arguments = {space, change->id, bytes};
    // SQLite packs its pages when a row is deleted, but leaves a gap when one shrinks.
    bool may_shrink = change->kind == ABI_CHANGE_PUT_PAGE && bytes.len <= SMALL_ROW_MAX_BYTES;
    enum abi_status status = may_shrink ? run(database, SQL_DROP_LARGER_PAGE, arguments, NULL) : ABI_OK;
    status = status == ABI_OK ? run(database, (enum statement)change->kind, arguments, NULL) : status;
    return status == ABI_OK && change->kind == ABI_CHANGE_DROP_SPACE
               ? run(database, SQL_DROP_SPACES_BLOBS, arguments, NULL)
               : status;
}

int64_t database_size(struct database *database) {
    return query_number(database, "PRAGMA page_count");
}

bool database_has_spare_room(struct database *database) {
    return query_number(database, "PRAGMA freelist_count") > SPARE_PAGES_MAX;
}

// All of this can be left for the next time, so failures are not reported.
void database_tidy(struct database *database) {
    if (database_has_spare_room(database)) {
        execute(database, "PRAGMA incremental_vacuum");
    }
    execute(database, "PRAGMA wal_checkpoint(TRUNCATE)");
}
