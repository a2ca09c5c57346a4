// A file for one test, which is removed when its scope ends: DEFER(scratch_remove) struct scratch file = ...
#pragma once

#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

struct scratch {
    char path[sizeof "/tmp/cloister-unit-XXXXXX"];
};

static inline struct scratch scratch_with(struct slice contents) {
    struct scratch file = {"/tmp/cloister-unit-XXXXXX"};
    int fd = mkstemp(file.path);
    ASSERT(fd >= 0 && write(fd, contents.data, contents.len) == (ssize_t)contents.len && close(fd) == 0);
    return file;
}

static inline void scratch_remove(const struct scratch *file) {
    unlink(file->path);
}
