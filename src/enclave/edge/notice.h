// A line for the operator's log. The host reads it, so it must hold nothing of a tenant's.
#pragma once

#include "base/defs.h"

void notice(const char *format, ...) PRINTF(1, 2);
