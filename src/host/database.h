// Where sealed pages are kept: a small transactional interface, over SQLite. One thread at a time uses a connection.
#pragma once

#include "abi/messages.h"
#include "base/buf.h"

struct database;

// Makes the file if it is missing. ERR_UNSUPPORTED if a later version wrote it.
RESULT database_open(const char *path, struct database **out, struct err *err);
void database_close(struct database *database);
DEFINE_FREEP(struct database, database_close)

// Fills the empty file `to` with one state of `from`, which a server may be using.
RESULT database_copy(const char *from, const char *to, struct err *err);

// Reads between these two see one state. Changes between them are durable together once database_end says ABI_OK.
// `status` is that of the work so far: unless it is ABI_OK the changes are undone, and it is returned.
enum abi_status database_begin(struct database *database);
enum abi_status database_end(struct database *database, enum abi_status status);

// ABI_NO_SUCH_PAGE or ABI_NO_SUCH_SPACE if it is missing.
enum abi_status database_read(struct database *database, uint64_t space, uint64_t page, struct buf *out);
enum abi_status database_keeps_blob(struct database *database, struct slice name, bool *is_kept);
// Appends the names of the blobs that a space keeps.
enum abi_status database_list_blobs(struct database *database, uint64_t space, struct buf *names);
enum abi_status database_list_all_blobs(struct database *database, struct buf *names);
enum abi_status database_apply(struct database *database, uint64_t space, const struct abi_change *change,
                               struct slice bytes);

// In units of its own, with the changes so far.
int64_t database_size(struct database *database);
// Whether so much is unused that database_tidy is worth its time.
bool database_has_spare_room(struct database *database);
// Gives unused space back to the file system, and leaves no old page in the log. It waits for all who are reading.
void database_tidy(struct database *database);
