#include "host/log.h"

#include "local/monotonic.h"
#include "local/text.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MESSAGE_MAX_BYTES 1024
#define RARE_INTERVAL_S 60

struct entry {
    enum log_level level;
    const char *event;
    const struct log_field *fields;
    struct slice message;
};

static enum log_format log_format;
static _Atomic uint64_t lost_lines;

result log_format_parse(const char *name, enum log_format *out, struct err *err) {
    struct slice word = slice_from_text(name);
    REQUIRE(slice_is_nocase(word, "text") || slice_is_nocase(word, "json"), err, ERR_MALFORMED,
            "'%s' is not text or json", PRINTABLE(word));
    *out = slice_is_nocase(word, "json") ? LOG_JSON : LOG_TEXT;
    return OK;
}

void log_set_format(enum log_format chosen) {
    log_format = chosen;
}

bool log_is_json(void) {
    return log_format == LOG_JSON;
}

static void put_time(struct buf *out) {
    struct timespec now;
    struct tm parts = {0};
    char seconds[sizeof "2000-01-01T00:00:00"] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &parts);
    bool fits = strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &parts);
    json_key(out, "time");
    buf_printf(out, "\"%s.%03uZ\"", fits ? seconds : "", (unsigned)((uint64_t)now.tv_nsec / NS_PER_MS));
}

static void put_json(struct buf *out, const struct entry *entry) {
    static const char *const levels[] = {[LOG_INFO] = "info", [LOG_WARNING] = "warning", [LOG_ERROR] = "error"};
    json_open(out, '{');
    put_time(out);
    json_member_text(out, "level", levels[entry->level]);
    json_member_text(out, "event", entry->event);
    json_key(out, "message");
    json_string(out, entry->message);
    for (const struct log_field *field = entry->fields; field && field->name; field++) {
        if (field->text) {
            json_member_text(out, field->name, field->text);
        } else {
            json_member_u64(out, field->name, field->number);
        }
    }
    json_close(out, '}');
}

// False if it does not fit.
static bool put_line(struct buf *line, const struct entry *entry) {
    DEFER(buf_free) struct buf raw = buf_with_limit(line->limit);
    if (log_is_json()) {
        put_json(&raw, entry);
    } else {
        buf_put_text(&raw, "cloister: ");
        buf_put(&raw, entry->message);
    }
    buf_clear(line);
    text_put_safe(line, buf_slice(&raw));
    buf_put_u8(line, '\n');
    return !raw.failure && !line->failure;
}

// A pipe that polls as writable takes PIPE_BUF bytes without blocking, and keeps them together.
static bool try_write(struct entry entry) {
    DEFER(buf_free) struct buf line = buf_with_limit(PIPE_BUF);
    for (; !put_line(&line, &entry); entry.message.len /= 2) {
        if (!entry.message.len) {
            return false;
        }
    }
    struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&log, 1, 0) != 0 && write(STDERR_FILENO, line.data, line.len) == (ssize_t)line.len;
}

// Returns how many are still to be reported.
static uint64_t report_lost(uint64_t lost) {
    char message[MESSAGE_MAX_BYTES];
    (void)snprintf(message, sizeof message, "lines lost because this log was full: %" PRIu64, lost);
    struct entry entry = {LOG_WARNING, "lines_lost", LOG_FIELDS({"lines", .number = lost}), slice_from_text(message)};
    return try_write(entry) ? 0 : lost;
}

void log_event(enum log_level level, const char *event, const struct log_field *fields, const char *format, ...) {
    uint64_t lost = atomic_exchange(&lost_lines, 0);
    lost = lost ? report_lost(lost) : 0;
    char message[MESSAGE_MAX_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    lost_lines += lost + !try_write((struct entry){level, event, fields, slice_from_text(message)});
}

bool log_is_due(_Atomic uint64_t *quiet_until_s) {
    uint64_t now_s = monotonic_ms() / 1000;
    uint64_t until_s = *quiet_until_s;
    return now_s >= until_s && atomic_compare_exchange_strong(quiet_until_s, &until_s, now_s + RARE_INTERVAL_S);
}
