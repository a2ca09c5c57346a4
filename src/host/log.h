// The host's messages to its operator, on standard error.
#pragma once

#include "base/defs.h"

void log_line(const char *format, ...) PRINTF(1, 2);
