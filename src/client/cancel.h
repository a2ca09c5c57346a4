// A flag that one thread raises to end another's waits.
#pragma once

#include "base/err.h"

struct cancel {
    int fd;  // an eventfd; close it with fd_close
};

RESULT cancel_init(struct cancel *cancel, struct err *err);
// Safe in a signal handler.
void cancel_raise(const struct cancel *cancel);
// Returns whether it was raised.
bool cancel_lower(const struct cancel *cancel);

// As poll on one descriptor: 0 if the time passed first, and -1 with ECANCELED while the flag is raised.
// `cancel` may be NULL.
int cancel_poll(const struct cancel *cancel, int fd, short events, int timeout_ms);
