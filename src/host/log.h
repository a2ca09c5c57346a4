// The host's messages to its operator, on standard error. Any thread may write them. docs/monitoring.md lists the
// events. None may hold anything of a tenant's.
#pragma once

#include "base/err.h"

#include <stdatomic.h>

enum log_format {
    LOG_TEXT,  // the message alone
    LOG_JSON,
};

enum log_level {
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
};

struct log_field {
    const char *name;
    const char *text;  // short, or NULL for a number
    uint64_t number;
};

#define LOG_FIELDS(...) ((const struct log_field[]){__VA_ARGS__, {0}})

RESULT log_format_parse(const char *name, enum log_format *out, struct err *err);
// Call it while no other thread runs.
void log_set_format(enum log_format chosen);
bool log_is_json(void);

// One line, with whatever could steer a terminal escaped. `event` is a fixed word, and `fields` may be NULL.
// Never waits for a reader that is behind. Lines that cannot be written are counted, and the next one says how many.
void log_event(enum log_level level, const char *event, const struct log_field *fields, const char *format, ...)
    PRINTF(4, 5);

// For what clients can cause again and again: each place that uses this logs at most once a minute.
#define LOG_RARELY(...)                                                                                                \
    do {                                                                                                               \
        static _Atomic uint64_t quiet_until_s;                                                                         \
        if (log_is_due(&quiet_until_s)) {                                                                              \
            log_event(__VA_ARGS__);                                                                                    \
        }                                                                                                              \
    } while (0)

bool log_is_due(_Atomic uint64_t *quiet_until_s);
