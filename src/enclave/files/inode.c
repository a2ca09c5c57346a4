#include "enclave/files/inode.h"

#include "enclave/clock/clock.h"

uint64_t inode_new_id(void) {
    uint64_t id = 0;
    while (id <= INODE_ROOT) {
        crypto_random(&id, sizeof id);
    }
    return id;
}

uint64_t inode_now_ns(void) {
    return clock_wall_ns() / NS_PER_MS * NS_PER_MS;
}

struct inode inode_new(enum file_type type) {
    uint64_t now_ns = inode_now_ns();
    return (struct inode){.id = inode_new_id(),
                          .type = type,
                          .links = 1,
                          .content = inode_new_id(),
                          .accessed_ns = now_ns,
                          .modified_ns = now_ns};
}

static struct slice key_of(const struct files *files, uint64_t id, struct store_key *room) {
    return app_data_key(files->journal->data, APP_DATA_INODE, SLICE_OF(id), room);
}

// Its size never changes, so a tenant at its disk limit can still cut and rename files. A later version may add to it.
struct stored_inode {
    uint64_t type, links, size, content, parent, accessed_ns, modified_ns, changed_ns, has_stale_blocks;
};

result inode_get(struct files *files, uint64_t id, struct inode *out, struct err *err) {
    struct store_key room;
    DEFER(journal_entry_end) struct journal_entry entry = {0};
    TRY(journal_find(files->journal, key_of(files, id, &room), &entry, err));
    if (!entry.exists) {
        // The root is stored with its first change. Any other is missing only if the edit that made it was lost.
        FILES_REQUIRE(id == INODE_ROOT, files, err, FILE_IO);
        *out = (struct inode){.id = id, .type = FILE_DIRECTORY, .links = 1};
        return OK;
    }
    struct stored_inode stored;
    REQUIRE(slice_take_copy(&entry.value, &stored, sizeof stored) && file_type_is_known(stored.type) &&
                stored.size <= FILE_MAX_BYTES,
            err, ERR_HOST, FILES_FORGED);
    *out = (struct inode){id,
                          (enum file_type)stored.type,
                          stored.links,
                          stored.size,
                          stored.content,
                          stored.parent,
                          stored.accessed_ns,
                          stored.modified_ns,
                          stored.changed_ns,
                          stored.has_stale_blocks != 0};
    return OK;
}

result inode_put(struct files *files, struct inode *inode, struct err *err) {
    inode->changed_ns = inode_now_ns();
    struct stored_inode stored = {inode->type,        inode->links,      inode->size,
                                  inode->content,     inode->parent,     inode->accessed_ns,
                                  inode->modified_ns, inode->changed_ns, inode->has_stale_blocks};
    struct store_key room;
    return journal_put(files->journal, key_of(files, inode->id, &room), SLICE_OF(stored), err);
}

result inode_delete(struct files *files, uint64_t id, struct err *err) {
    struct store_key room;
    return journal_delete(files->journal, key_of(files, id, &room), err);
}
