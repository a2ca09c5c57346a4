// One run for each seed: a workload against a host in some mood, a power cut, and more work from what was stored.
#pragma once

#include "world.h"

// Call it from an idle server. It returns only in the processes that it forks, which go on as that server.
void seeds_run(uint64_t first, uint64_t last);
// Sets up the work for a server that has restarted.
void seeds_resume(void);
