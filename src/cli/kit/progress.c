#include "cli/kit/progress.h"

#include "cli/kit/units.h"
#include "local/monotonic.h"

#include <stdio.h>
#include <unistd.h>

#define REDRAW_MS 100
#define BAR "##############################"
#define BAR_WIDTH ((int)sizeof BAR - 1)
#define CLEAR_REST "\033[K"

void progress_add(struct progress *progress, uint64_t bytes) {
    progress->done_bytes += bytes;
    uint64_t now_ms = monotonic_ms();
    if (now_ms - progress->drawn_ms < REDRAW_MS || !isatty(STDERR_FILENO)) {
        return;
    }
    progress->drawn_ms = now_ms;
    struct quantity_text done = quantity_format(QUANTITY_SIZE, progress->done_bytes);
    if (!progress->total_bytes) {
        (void)fprintf(stderr, "\r%s" CLEAR_REST, done.text);
        return;
    }
    int percent = (int)(min_u64(progress->done_bytes, progress->total_bytes) * 100 / progress->total_bytes);
    (void)fprintf(stderr, "\r[%-*.*s] %3d%%  %s of %s" CLEAR_REST, BAR_WIDTH, percent * BAR_WIDTH / 100, BAR, percent,
                  done.text, quantity_format(QUANTITY_SIZE, progress->total_bytes).text);
}

void progress_hide(struct progress *progress) {
    if (progress->drawn_ms) {
        (void)fputs("\r" CLEAR_REST, stderr);
        progress->drawn_ms = 0;
    }
}
