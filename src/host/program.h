// Other programs, run to their end. For start-up and commands: both calls block.
#pragma once

#include "local/file.h"

// Looks along PATH, and gives an absolute path.
MUST_USE bool program_find(const char *name, struct path *out);
// Runs `arguments`, which end with NULL, in `folder`. It shares our standard error; its output is dropped.
RESULT program_run(const char *folder, const char *const *arguments, struct err *err);
