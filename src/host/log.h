// The host's messages to its operator, on standard error. Any thread may write them.
#pragma once

#include "base/defs.h"

#include <stdatomic.h>

// One line, with whatever could steer a terminal escaped.
// Never waits for a reader that is behind. Lines that cannot be written are counted, and the next one says how many.
void log_line(const char *format, ...) PRINTF(1, 2);

// For what clients can cause again and again: each place that uses this logs at most once a minute.
#define LOG_RARELY(...)                                                                                                \
    do {                                                                                                               \
        static _Atomic uint64_t quiet_until_s;                                                                         \
        if (log_is_due(&quiet_until_s)) {                                                                              \
            log_line(__VA_ARGS__);                                                                                     \
        }                                                                                                              \
    } while (0)

bool log_is_due(_Atomic uint64_t *quiet_until_s);
