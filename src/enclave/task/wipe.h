// Runs the arena's queue of large freed runs.
#pragma once

// Wipes all that is queued, in steps, on the current task's time. Call it after freeing something large, so that
// whoever used the memory pays for wiping it. Whatever nobody wipes, the loop does, a slice at a time.
void wipe_freed_memory(void);
