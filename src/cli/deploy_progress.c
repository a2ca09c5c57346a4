#include "cli/deploy_progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static const struct {
    const char *name;
    const char *text;
} stages[] = {
    {"queued", "Waiting for the compiler"},
    {"checking", "Checking the component"},
    {"compiling", "Compiling"},
    {"storing", "Storing the app"},
};

static void show_upload(struct client_watcher *watcher, uint64_t sent_bytes, uint64_t all_bytes) {
    struct progress *upload = &CONTAINER_OF(watcher, struct deploy_progress, watcher)->upload;
    upload->total_bytes = all_bytes;
    progress_add(upload, sent_bytes - upload->done_bytes);
}

// Only our own words reach the terminal, and a stage that a later server adds is passed over.
static void show_stage(struct client_watcher *watcher, struct slice stage) {
    struct slice name = slice_take_field(&stage, ' ');
    uint64_t number = 0;
    uint64_t count = 0;
    bool has_count = slice_to_u64(slice_take_field(&stage, '/'), &number) && slice_to_u64(stage, &count);
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (!slice_is(name, stages[i].name)) {
            continue;
        }
        CONTAINER_OF(watcher, struct deploy_progress, watcher)->shows_stage = true;
        (void)fprintf(stderr, CLEAR_LINE "%s", stages[i].text);
        if (has_count) {
            (void)fprintf(stderr, " module %" PRIu64 " of %" PRIu64, number, count);
        }
        (void)fputs("...", stderr);
    }
}

struct client_watcher *deploy_progress_begin(struct deploy_progress *progress) {
    progress->watcher = (struct client_watcher){show_upload, show_stage};
    return isatty(STDERR_FILENO) ? &progress->watcher : NULL;
}

void deploy_progress_end(struct deploy_progress *progress) {
    progress_hide(&progress->upload);
    if (progress->shows_stage) {
        (void)fputs(CLEAR_LINE, stderr);
    }
}
