// A file that gets its name only once it is whole.
#pragma once

#include "local/file.h"

struct draft {
    int folder;
    int fd;
    const char *path;    // for messages
    const char *name;    // in `folder`, or NULL if the bytes go straight to a device or a pipe
    char temporary[48];  // empty while it has no name at all
    struct path resolved;
};

#define DRAFT_NONE {.folder = -1, .fd = -1}

// For a path that the user gave. It borrows the text.
RESULT draft_open(struct draft *draft, const char *path, struct err *err);
// For a name that someone else chose: it makes the folders on the way, follows no link, and never leaves `folder`.
RESULT draft_open_inside(struct draft *draft, const char *folder, const char *name, struct err *err);
RESULT draft_write(struct draft *draft, struct slice bytes, struct err *err);
RESULT draft_commit(struct draft *draft, struct err *err);
// Leaves nothing of a draft that was not committed.
void draft_close(struct draft *draft);
