// Wall-clock time, for certificates and guests. It is the host's word: see docs/security.md.
#pragma once

#include "base/defs.h"

// Nanoseconds since 1970, as of the start of this slice. It never goes back.
uint64_t clock_wall_ns(void);
