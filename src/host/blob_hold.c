#include "host/blob_hold.h"

#include "local/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELD_FOLDER "held"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct held_name {
    char text[sizeof HELD_FOLDER "/" + NAME_MAX];
};

static struct held_name held_name(const char *name) {
    struct held_name held;
    (void)snprintf(held.text, sizeof held.text, HELD_FOLDER "/%s", name);
    return held;
}

// Call it with the lock. What cannot be deleted is left for the next time.
static void delete_held(int folder_fd) {
    DEFER(closedirp) DIR *held = folder_open_at(folder_fd, HELD_FOLDER);
    int held_fd = held ? dirfd(held) : -1;
    if (held_fd < 0) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(held));) {
        unlinkat(held_fd, entry->d_name, 0);
    }
    unlinkat(folder_fd, HELD_FOLDER, AT_REMOVEDIR);
}

bool blob_hold_is_free(int folder_fd) {
    // A lock belongs to the descriptor, so each thread needs its own. Without one, assume a backup.
    DEFER(fd_close) int fd = openat(folder_fd, ".", FOLDER_FLAGS);
    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) != 0) {
        return false;
    }
    delete_held(fd);
    // A child that is between fork and exec would keep the lock alive.
    flock(fd, LOCK_UN);
    return true;
}

// A blob is removed only after the commit that forgets it. So a backup that begins after this check has no use for it.
bool blob_hold_remove(int folder_fd, const char *name) {
    if (!blob_hold_is_free(folder_fd)) {
        mkdirat(folder_fd, HELD_FOLDER, S_IRWXU);
        if (renameat(folder_fd, name, folder_fd, held_name(name).text) == 0) {
            return true;
        }
    }
    // Also if there was no room to keep it. The backup then says that it is missing.
    return unlinkat(folder_fd, name, 0) == 0 || errno == ENOENT;
}

result blob_hold_begin(struct blob_hold *hold, const char *folder, struct err *err) {
    DEFER(fd_close) int fd = open(folder, FOLDER_FLAGS);
    REQUIRE(fd >= 0 && flock(fd, LOCK_EX) == 0, err, ERR_IO, "cannot lock %s: %s", folder, strerror(errno));
    hold->folder_fd = fd_take(&fd);
    return OK;
}

// A blob moves only one way, so looking in this order cannot miss it.
int blob_hold_open(const struct blob_hold *hold, const char *name) {
    int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW;
    int fd = openat(hold->folder_fd, name, flags);
    return fd >= 0 || errno != ENOENT ? fd : openat(hold->folder_fd, held_name(name).text, flags);
}

void blob_hold_end(struct blob_hold *hold) {
    if (hold->folder_fd >= 0) {
        delete_held(hold->folder_fd);
        fd_close(&hold->folder_fd);
    }
}
