#include "enclave/store/edit.h"

#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

#define DRAFT_MAX_BYTES (2 * (NODE_TARGET_BYTES + NODE_KEY_MAX_BYTES + NODE_VALUE_MAX_BYTES))
#define LEVEL_COST_NS 1000

struct draft {
    struct tree_node node;
    struct buf entries;  // none once the node has been dropped
    uint8_t level;
    bool is_written;
    struct page_ref before;  // with id 0 for a new page
    struct page_ref after;
};

// From the top to a leaf. `offset` is where the key belongs in each node.
struct path {
    size_t depth;
    struct {
        struct draft *draft;
        size_t offset;
    } steps[NODE_LEVELS_MAX];
};

static struct draft *first_draft(const struct edit *edit) {
    return TREE_ENTRY_OF(tree_first(&edit->drafts), struct draft, node);
}

static struct draft *next_draft(const struct edit *edit, const struct draft *draft) {
    return TREE_ENTRY_OF(tree_next(&edit->drafts, &draft->node), struct draft, node);
}

static struct draft *find_draft(const struct edit *edit, uint64_t id) {
    return TREE_ENTRY_OF(tree_find(&edit->drafts, id), struct draft, node);
}

void edit_free(struct edit *edit) {
    for (struct draft *draft; (draft = first_draft(edit));) {
        tree_remove(&edit->drafts, &draft->node);
        buf_free(&draft->entries);
        free(draft);
    }
    buf_free(&edit->kept_blobs);
    buf_free(&edit->forgotten_blobs);
}

static bool blob_of(const struct node_entry *entry, struct blob_ref *out) {
    struct slice value = entry->value;
    return entry->has_blob && blob_ref_take(&value, out);
}

uint64_t edit_cost_bytes(const struct node_entry *entry) {
    struct blob_ref blob;
    return node_entry_bytes(entry) + (blob_of(entry, &blob) ? blob.size : 0);
}

static result draft_new(struct edit *edit, uint64_t id, struct page contents, struct draft **out, struct err *err) {
    struct draft *draft = *out = malloc(sizeof *draft);
    REQUIRE_MEMORY(draft, err);
    *draft = (struct draft){
        .node.key = id, .entries = buf_with_limit(DRAFT_MAX_BYTES), .level = contents.level, .after.id = id};
    tree_insert(&edit->drafts, &draft->node);
    buf_put(&draft->entries, contents.entries);
    edit->draft_bytes += max_u64(contents.entries.len, NODE_TARGET_BYTES);
    return buf_finish(&draft->entries, "a page", err);
}

static uint64_t new_page_id(struct edit *edit) {
    edit->root.last_page_id = max_u64(edit->root.last_page_id + 1, FIRST_TREE_PAGE);
    return edit->root.last_page_id;
}

static result draft_of(struct edit *edit, const struct page_ref *ref, struct draft **out, struct err *err) {
    *out = find_draft(edit, ref->id);
    if (*out) {
        return OK;
    }
    DEFER(page_releasep) const struct page *page = NULL;
    TRY(page_load(edit->pager, ref, &page, err));
    TRY(draft_new(edit, ref->id, *page, out, err));
    (*out)->before = *ref;
    return OK;
}

static struct node_entry entry_at(struct slice entries) {
    struct node_entry entry = {0};
    return node_take_entry(&entries, &entry) ? entry : (struct node_entry){0};
}

static struct slice from_offset(const struct draft *draft, size_t offset) {
    struct slice entries = buf_slice(&draft->entries);
    slice_take_up_to(&entries, offset);
    return entries;
}

void edit_found_end(struct edit_found *found) {
    page_releasep(&found->held);
    *found = (struct edit_found){0};
}

result edit_find(struct edit *edit, struct slice key, struct edit_found *out, struct err *err) {
    unsigned above = NODE_LEVELS_MAX;
    for (struct page_ref ref = edit->root.top; ref.id;) {
        edit_found_end(out);
        const struct draft *draft = find_draft(edit, ref.id);
        TRY(draft ? OK : page_load(edit->pager, &ref, &out->held, err));
        struct page page = draft ? (struct page){buf_slice(&draft->entries), draft->level} : *out->held;
        TRY(node_step_down(&above, page.level, err));
        struct slice rest = (page.level ? node_from_child : node_from_key)(page.entries, key);
        out->entry = entry_at(rest);
        out->exists = !page.level && rest.len && slice_equal(out->entry.key, key);
        ref = page.level ? node_child(&out->entry) : (struct page_ref){0};
        TRY(task_step(LEVEL_COST_NS, err));
    }
    return OK;
}

static result descend(struct edit *edit, struct slice key, struct path *path, struct err *err) {
    struct draft *draft = NULL;
    if (!edit->root.top.id) {
        edit->root.top.id = new_page_id(edit);
        TRY(draft_new(edit, edit->root.top.id, (struct page){0}, &draft, err));
    }
    unsigned above = NODE_LEVELS_MAX;
    for (struct page_ref ref = edit->root.top;;) {
        TRY(draft_of(edit, &ref, &draft, err));
        TRY(node_step_down(&above, draft->level, err));
        struct slice rest = (draft->level ? node_from_child : node_from_key)(buf_slice(&draft->entries), key);
        path->steps[path->depth].draft = draft;
        path->steps[path->depth++].offset = draft->entries.len - rest.len;
        if (!draft->level) {
            return OK;
        }
        struct node_entry entry = entry_at(rest);
        ref = node_child(&entry);
    }
}

static result link_child(struct draft *parent, size_t offset, struct slice key, uint64_t id, size_t *end,
                         struct err *err) {
    struct page_ref ref = {.id = id};
    struct node_entry entry = {key, SLICE_OF(ref)};
    node_splice(&parent->entries, offset, 0, &entry);
    *end = offset + node_entry_bytes(&entry);
    return buf_finish(&parent->entries, "a page", err);
}

// Cuts pieces off the right of `draft` for as long as it is too large, and links them into `parent` at `offset`.
static result split(struct edit *edit, struct draft *draft, bool grows_at_end, struct draft *parent, size_t offset,
                    struct err *err) {
    for (size_t cut; (cut = node_split_offset(buf_slice(&draft->entries), !draft->level, grows_at_end));) {
        struct draft *right = NULL;
        TRY(draft_new(edit, new_page_id(edit), (struct page){from_offset(draft, cut), draft->level}, &right, err));
        struct slice separator = node_separator(buf_slice(&draft->entries), cut, !draft->level);
        TRY(link_child(parent, offset, separator, right->node.key, &offset, err));
        buf_shorten(&draft->entries, draft->entries.len - cut);
        draft = right;
    }
    return OK;
}

static result split_top(struct edit *edit, struct draft *top, bool grows_at_end, struct err *err) {
    while (node_split_offset(buf_slice(&top->entries), !top->level, grows_at_end)) {
        struct draft *parent = NULL;
        size_t offset = 0;
        TRY(draft_new(edit, new_page_id(edit), (struct page){.level = top->level + 1}, &parent, err));
        TRY(link_child(parent, 0, SLICE(""), top->node.key, &offset, err));
        TRY(split(edit, top, grows_at_end, parent, offset, err));
        edit->root.top = (struct page_ref){.id = parent->node.key};
        top = parent;
    }
    return OK;
}

// Pages shrink with their contents, so nodes are never merged. An empty one goes, and so does a top with one child.
static void shorten_top(struct edit *edit) {
    for (struct draft *top; (top = find_draft(edit, edit->root.top.id));) {
        struct node_entry first = entry_at(buf_slice(&top->entries));
        if (top->entries.len && (!top->level || node_entry_bytes(&first) < top->entries.len)) {
            return;
        }
        edit->root.top = top->entries.len ? node_child(&first) : (struct page_ref){0};
        buf_clear(&top->entries);
    }
}

static result rebalance(struct edit *edit, const struct path *path, bool grows_at_end, struct err *err) {
    for (size_t i = path->depth - 1; i > 0; i--) {
        struct draft *parent = path->steps[i - 1].draft;
        size_t offset = path->steps[i - 1].offset;
        struct node_entry link = entry_at(from_offset(parent, offset));
        size_t end = offset + node_entry_bytes(&link);
        bool is_last = end == parent->entries.len;
        if (path->steps[i].draft->entries.len) {
            TRY(split(edit, path->steps[i].draft, grows_at_end, parent, end, err));
        } else {
            node_splice(&parent->entries, offset, end - offset, NULL);
        }
        grows_at_end = grows_at_end && is_last;
    }
    TRY(split_top(edit, path->steps[0].draft, grows_at_end, err));
    shorten_top(edit);
    return OK;
}

static result note_blob(struct buf *names, const struct node_entry *entry, struct err *err) {
    struct blob_ref blob;
    names->limit = MIB;
    if (blob_of(entry, &blob)) {
        buf_put(names, SLICE_OF(blob.name));
    }
    return buf_finish(names, "the list of blobs", err);
}

result edit_set(struct edit *edit, struct slice key, const struct node_entry *entry, struct err *err) {
    struct path path = {0};
    TRY(descend(edit, key, &path, err));
    struct draft *leaf = path.steps[path.depth - 1].draft;
    size_t offset = path.steps[path.depth - 1].offset;
    bool is_at_end = offset == leaf->entries.len;
    struct node_entry old = entry_at(from_offset(leaf, offset));
    bool has_old = !is_at_end && slice_equal(old.key, key);
    if (has_old) {
        edit->root.used_bytes -= edit_cost_bytes(&old);
        TRY(note_blob(&edit->forgotten_blobs, &old, err));
    }
    if (entry) {
        edit->root.used_bytes += edit_cost_bytes(entry);
        TRY(note_blob(&edit->kept_blobs, entry, err));
    }
    if (has_old || entry) {
        node_splice(&leaf->entries, offset, has_old ? node_entry_bytes(&old) : 0, entry);
    }
    TRY(buf_finish(&leaf->entries, "a page", err));
    TRY(rebalance(edit, &path, is_at_end, err));
    return task_step(path.depth * LEVEL_COST_NS, err);
}

// A parent holds its children's tags, so they are sealed first.
static result write_draft(struct edit *edit, struct draft *draft, struct disk_changes *changes, struct err *err) {
    struct node_entry entry;
    for (struct slice rest = buf_slice(&draft->entries); draft->level && node_take_entry(&rest, &entry);) {
        struct draft *child = find_draft(edit, node_child(&entry).id);
        if (child) {
            REQUIRE(child->level < draft->level && !child->is_written, err, ERR_HOST, NODE_FORGED);
            child->is_written = true;
            TRY(write_draft(edit, child, changes, err));
            memcpy(draft->entries.data + (entry.value.data - draft->entries.data), &child->after, sizeof child->after);
        }
    }
    return page_write(edit->pager, &(struct page){buf_slice(&draft->entries), draft->level}, changes, &draft->after,
                      err);
}

static result write_blobs(const struct buf *names, bool are_kept, struct disk_changes *changes, struct err *err) {
    struct blob_name name;
    for (struct slice rest = buf_slice(names); slice_take_copy(&rest, &name, sizeof name);) {
        TRY(disk_keep_blob(changes, &name, are_kept, err));
    }
    return OK;
}

result edit_write(struct edit *edit, struct disk_changes *changes, struct err *err) {
    struct draft *top = find_draft(edit, edit->root.top.id);
    if (top) {
        TRY(write_draft(edit, top, changes, err));
        edit->root.top = top->after;
    }
    for (const struct draft *draft = first_draft(edit); draft; draft = next_draft(edit, draft)) {
        TRY(draft->entries.len || !draft->before.id ? OK : disk_drop_page(changes, draft->before.id, err));
    }
    TRY(write_blobs(&edit->kept_blobs, true, changes, err));
    return write_blobs(&edit->forgotten_blobs, false, changes, err);
}

void edit_remember(struct edit *edit) {
    for (const struct draft *draft = first_draft(edit); draft; draft = next_draft(edit, draft)) {
        if (draft->entries.len) {
            page_remember(edit->pager, &(struct page){buf_slice(&draft->entries), draft->level}, &draft->after);
            task_pause(LEVEL_COST_NS);
        }
    }
}

void edit_clean_up(struct edit *edit) {
    for (const struct draft *draft = first_draft(edit); draft; draft = next_draft(edit, draft)) {
        page_forget(edit->pager, &draft->before);
        task_pause(LEVEL_COST_NS);
    }
    struct blob_name name;
    for (struct slice rest = buf_slice(&edit->forgotten_blobs); slice_take_copy(&rest, &name, sizeof name);) {
        blob_delete(&name);
    }
}
