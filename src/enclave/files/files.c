#include "enclave/files/files.h"

#include "enclave/edge/request.h"
#include "enclave/files/content.h"

#include <stdlib.h>
#include <string.h>

// It exists while any call uses the app's files, and keeps nothing that is needed after that.
struct volume {
    struct tree_node node;
    size_t users;
    struct lock lock;
    struct journal journal;
    struct tree holds;
    // An orphan is a file that lost its last name while it was held. Each has a note in the store, to outlast a crash.
    bool has_orphans;
    bool is_reaping_due;
};

static struct tree volumes;

static result join(struct files_user *user, struct err *err) {
    struct volume *volume = TREE_ENTRY_OF(tree_find(&volumes, (uintptr_t)user->data), struct volume, node);
    if (!volume) {
        volume = malloc(sizeof *volume);
        REQUIRE_MEMORY(volume, err);
        *volume = (struct volume){
            .node.key = (uintptr_t)user->data, .journal = {user->data, user->account}, .is_reaping_due = true};
        tree_insert(&volumes, &volume->node);
    }
    volume->users++;
    user->volume = volume;
    return OK;
}

static void part(struct files_user *user) {
    struct volume *volume = TAKE(user->volume);
    buf_free(&user->piece);
    if (!--volume->users) {
        journal_free(&volume->journal);
        tree_remove(&volumes, &volume->node);
        free(volume);
    }
}

void file_hold_begin(struct file_hold *hold, const struct files *files, uint64_t id) {
    *hold = (struct file_hold){.node.key = id, .volume = files->user->volume};
    tree_insert(&hold->volume->holds, &hold->node);
}

struct file_hold file_hold_root(void) {
    return (struct file_hold){.node.key = INODE_ROOT};
}

void file_hold_end(struct file_hold *hold) {
    struct volume *volume = TAKE(hold->volume);
    if (volume) {
        tree_remove(&volume->holds, &hold->node);
        volume->is_reaping_due |= volume->has_orphans && !tree_find(&volume->holds, hold->node.key);
    }
}

static struct slice orphan_key(const struct files *files, uint64_t id, struct store_key *room) {
    return app_data_key(files->journal->data, APP_DATA_ORPHAN, SLICE_OF(id), room);
}

static result destroy(struct files *files, struct inode *inode, struct err *err) {
    TRY(content_discard(files, inode, err));
    return inode_delete(files, inode->id, err);
}

result files_drop_link(struct files *files, struct inode *inode, struct err *err) {
    struct volume *volume = files->user->volume;
    inode->links--;
    if (!inode->links && !tree_find(&volume->holds, inode->id)) {
        return destroy(files, inode, err);
    }
    if (!inode->links) {
        struct store_key room;
        // Its holder may let go while this operation waits.
        volume->has_orphans = true;
        TRY(journal_put(files->journal, orphan_key(files, inode->id, &room), SLICE(""), err));
    }
    return inode_put(files, inode, err);
}

static result reap_one(struct files *files, uint64_t id, struct slice note, struct err *err) {
    struct inode inode;
    TRY(inode_get(files, id, &inode, err));
    TRY(destroy(files, &inode, err));
    TRY(journal_delete(files->journal, note, err));
    return journal_apply(files->journal, NULL, err);
}

static result reap_orphans(struct files *files, struct err *err) {
    struct volume *volume = files->user->volume;
    struct store_key prefix_room;
    struct store_key room;
    struct slice prefix = app_data_key(files->journal->data, APP_DATA_ORPHAN, SLICE(""), &prefix_room);
    bool is_any_left = false;
    volume->is_reaping_due = false;
    for (struct slice note = prefix;;) {
        DEFER(journal_entry_end) struct journal_entry next = {0};
        TRY(journal_find_after(files->journal, prefix, note, &next, err));
        if (!next.exists) {
            volume->has_orphans = is_any_left;
            return OK;
        }
        note = store_key_join(&room, next.key, SLICE(""));
        struct slice name = app_data_name(note);
        uint64_t id = 0;
        REQUIRE(slice_take_u64(&name, &id), err, ERR_HOST, FILES_FORGED);
        bool is_held = tree_find(&volume->holds, id) != NULL;
        is_any_left |= is_held;
        TRY(is_held ? OK : reap_one(files, id, note, err));
    }
}

static result take_turn(struct files *files, struct files_user *user, struct err *err) {
    TRY(lock_acquire(&user->volume->lock, &files->turn, err));
    files->user = user;
    files->journal = &user->volume->journal;
    if (user->volume->is_reaping_due) {
        // An orphan that cannot be deleted now keeps its note, and is no reason to refuse anything else.
        ignore(reap_orphans(files, err));
        journal_abandon(files->journal);
    }
    return OK;
}

static result check_nothing_lost(const struct files_user *user, struct err *err) {
    REQUIRE(!user->writer.has_lost_edits, err, user->writer.cause.code, "cannot store the app's files: %s",
            user->writer.cause.message);
    return OK;
}

result files_begin(struct files *files, struct files_user *user, struct err *err) {
    TRY(user->volume ? OK : join(user, err));
    TRY(take_turn(files, user, err));
    return check_nothing_lost(user, err);
}

void files_end(struct files *files) {
    if (files->journal) {
        journal_abandon(TAKE(files->journal));
    }
    lock_release(&files->turn);
}

result files_apply(struct files *files, struct err *err) {
    return journal_apply(files->journal, &files->user->writer, err);
}

result files_sync(struct files_user *user, struct err *err) {
    if (!user->writer.node.owner) {
        return check_nothing_lost(user, err);
    }
    DEFER(files_end) struct files files = {0};
    TRY(files_begin(&files, user, err));
    TRY_CTX(journal_flush(files.journal, err), err, "cannot store the app's files");
    return OK;
}

// Without the turn the journal cannot be taken back, and the edits go with the next flush, if there is one.
static void lose_edits(struct files_user *user, const struct files *files, const struct err *cause) {
    if (files->journal) {
        journal_lose(files->journal, cause);
    } else {
        list_remove(&user->writer.node);
        user->writer = (struct journal_writer){.has_lost_edits = true, .cause = *cause};
    }
}

static void settle(struct files_user *user) {
    // Nobody else may come to flush, so this goes on past the call's deadline.
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.deadline_ns = NO_DEADLINE});
    DEFER(files_end) struct files files = {0};
    struct err err;
    result settled = take_turn(&files, user, &err);
    if (!failed(settled) && (user->writer.node.owner || !files.journal->writers.count)) {
        settled = journal_flush(files.journal, &err);
    }
    if (failed(settled) && user->writer.node.owner) {
        lose_edits(user, &files, &err);
    }
}

result files_leave(struct files_user *user, struct err *err) {
    if (!user->volume) {
        return OK;
    }
    TASK_ACTIVITY(ACTIVITY_STORE);
    const struct journal *journal = &user->volume->journal;
    if (user->writer.node.owner || user->volume->is_reaping_due ||
        (journal->applied.by_key.count && !journal->writers.count)) {
        settle(user);
    }
    part(user);
    return check_nothing_lost(user, err);
}

result files_explain(const struct files *files, result outcome, enum file_error *error, struct err *err) {
    switch (outcome.code) {
    case ERR_DENIED:
        *error = files->refusal;
        break;
    case ERR_LIMIT:
        *error = FILE_QUOTA;
        break;
    case ERR_MEMORY:
        *error = FILE_NO_MEMORY;
        break;
    case ERR_IO:
        *error = strstr(err->message, abi_status_text(ABI_DISK_FULL)) ? FILE_NO_SPACE : FILE_IO;
        break;
    case ERR_NOT_FOUND:
    case ERR_CONFLICT:
        *error = FILE_IO;
        break;
    default:
        return outcome;
    }
    // A guest is not told that its own call is over.
    return task_step(0, err);
}
