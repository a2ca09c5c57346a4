// How far a deploy has come since its upload.
#pragma once

#include "base/defs.h"

enum progress_stage {
    PROGRESS_QUEUED,
    PROGRESS_CHECKING,
    PROGRESS_COMPILING,
    PROGRESS_STORING,
};

struct progress {
    enum progress_stage stage;
    // While compiling: which core module, from 1, of how many.
    unsigned number;
    unsigned count;
};

struct progress_listener {
    // It must not wait for long, since the compiler may be kept from other tenants meanwhile.
    void (*report)(void *context, struct progress progress);
    void *context;
};

static inline void progress_report(const struct progress_listener *listener, struct progress progress) {
    if (listener) {
        listener->report(listener->context, progress);
    }
}

// As in the HTTP API.
static inline const char *progress_stage_name(enum progress_stage stage) {
    static const char *const names[] = {"queued", "checking", "compiling", "storing"};
    return names[stage];
}
