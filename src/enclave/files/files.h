// An app's files, as its calls share them. docs/files.md gives their behaviour and their stored format.
//
// All calls of an app see one tree of files, through one journal. They take turns: each operation has the files to
// itself, so it needs no further lock, and no other call sees it half done.
#pragma once

#include "enclave/files/journal.h"
#include "enclave/task/lock.h"

#define FILES_FORGED "the stored state has a forged file"

struct volume;

// One call's use of the files. Set `data` and `account`, which are the app's, and leave the rest zero. It may not be
// moved.
struct files_user {
    const struct app_data *data;
    struct account *account;
    struct volume *volume;
    struct journal_writer writer;
    struct buf piece;  // what a stream read last
};

// Before anything that tells the world that the call's work is done: makes its edits so far durable. It waits only if
// there are some.
RESULT files_sync(struct files_user *user, struct err *err);
// When the call has ended, however it did, and has dropped its holds. Returns once its edits are durable, whatever its
// deadline, and fails if any were lost.
RESULT files_leave(struct files_user *user, struct err *err);

// What an operation can be refused for, numbered as `error-code` of wasi:filesystem is.
enum file_error {
    FILE_BAD_DESCRIPTOR = 3,
    FILE_QUOTA = 6,
    FILE_EXISTS = 7,
    FILE_TOO_LARGE = 8,
    FILE_INVALID = 12,
    FILE_IO = 13,
    FILE_IS_DIRECTORY = 14,
    FILE_LOOP = 15,
    FILE_NAME_TOO_LONG = 18,
    FILE_NO_ENTRY = 20,
    FILE_NO_MEMORY = 22,
    FILE_NO_SPACE = 23,
    FILE_NOT_DIRECTORY = 24,
    FILE_NOT_EMPTY = 25,
    FILE_OVERFLOW = 30,
    FILE_NOT_PERMITTED = 31,
};

// An operation under way. DEFER(files_end) struct files files = {0}. It may not be moved.
//
// Every function in this folder that takes one and an `err` takes steps and may wait.
struct files {
    struct files_user *user;
    struct journal *journal;
    struct lock_turn turn;
    enum file_error refusal;  // goes with ERR_DENIED
};

#define FILES_REQUIRE(condition, files, err, error)                                                                    \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            (files)->refusal = (error);                                                                                \
            return FAIL(err, ERR_DENIED, "a file operation was refused");                                              \
        }                                                                                                              \
    } while (0)

// Waits for the turn. A user whose edits were lost gets no more turns.
RESULT files_begin(struct files *files, struct files_user *user, struct err *err);
// Abandons whatever is only staged.
void files_end(struct files *files);
// Applies what has been staged, as one edit.
RESULT files_apply(struct files *files, struct err *err);

// What to tell the guest about a failed operation. It fails if the call must end instead: at tampering, a trap or its
// deadline.
RESULT files_explain(const struct files *files, result outcome, enum file_error *error, struct err *err);

// Keeps a file's contents after its last name has gone. Zeroed memory holds nothing. It may not be moved.
struct file_hold {
    struct tree_node node;
    struct volume *volume;
};

void file_hold_begin(struct file_hold *hold, const struct files *files, uint64_t id);
// The root never goes, so this takes no turn and touches nothing. Many guests ask for the root and never use it.
struct file_hold file_hold_root(void);
// Never waits: the next operation deletes what nobody holds any more.
void file_hold_end(struct file_hold *hold);

static inline uint64_t file_hold_id(const struct file_hold *hold) {
    return hold->node.key;
}

struct inode;
// Stages the loss of one of a file's names. With the last one the file goes, at once or when it is no longer held.
RESULT files_drop_link(struct files *files, struct inode *inode, struct err *err);
