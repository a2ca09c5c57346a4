#include "host/log.h"

#include "local/text.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define LINE_MAX_BYTES 1024
#define RARE_INTERVAL_S 60

static _Atomic uint64_t lost_lines;

// A pipe that polls as writable takes PIPE_BUF bytes, which is more than a line, without blocking.
static bool try_write(const char *line) {
    char text[LINE_MAX_BYTES + sizeof "cloister: \n"];
    int len = snprintf(text, sizeof text, "cloister: %s\n", line);
    struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&log, 1, 0) != 0 && write(STDERR_FILENO, text, (size_t)len) == len;
}

void log_line(const char *format, ...) {
    char line[LINE_MAX_BYTES];
    uint64_t lost = atomic_exchange(&lost_lines, 0);
    if (lost) {
        (void)snprintf(line, sizeof line, "lines lost because this log was full: %" PRIu64, lost);
        lost = try_write(line) ? 0 : lost;
    }
    va_list args;
    va_start(args, format);
    (void)vsnprintf(line, sizeof line, format, args);
    va_end(args);
    DEFER(buf_free) struct buf safe = buf_with_limit(sizeof "\\u0000" * LINE_MAX_BYTES);
    text_put_safe(&safe, slice_from_text(line));
    // Without memory, the format still says what has happened.
    struct slice shown = safe.failure || !safe.len ? slice_from_text(format) : buf_slice(&safe);
    (void)snprintf(line, sizeof line, "%.*s", (int)shown.len, (const char *)shown.data);
    lost_lines += lost + !try_write(line);
}

bool log_is_due(_Atomic uint64_t *quiet_until_s) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_s = (uint64_t)now.tv_sec;
    uint64_t until_s = *quiet_until_s;
    return now_s >= until_s && atomic_compare_exchange_strong(quiet_until_s, &until_s, now_s + RARE_INTERVAL_S);
}
