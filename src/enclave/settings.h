// What the host says at start. It is the operator's choice, and is checked only for its form.
#pragma once

#include "abi/messages.h"
#include "base/buf.h"

struct settings {
    struct buf values[ABI_SETTING_COUNT];
    enum abi_role role;
    struct buf job;  // a compiler's
};

// Sleeps until the host has sent all the settings. `out` starts zeroed.
RESULT settings_receive(struct settings *out, struct err *err);
void settings_free(struct settings *settings);

struct slice settings_bytes(const struct settings *settings, enum abi_setting setting);
// A duration from 1 ms to a day. `name` is for the error.
RESULT settings_duration_ns(const struct settings *settings, enum abi_setting setting, const char *name, uint64_t *out,
                            struct err *err);
