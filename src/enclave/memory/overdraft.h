// For a library call that cannot cope with a failed malloc. While an overdraft is open, a block that the heap refuses
// comes from the reserve instead. Whoever opened it must do little, never wait, and free all that it made if it was
// used.
#pragma once

#include "base/defs.h"

void overdraft_open(void);
// False if it was used.
bool overdraft_close(void);

// For malloc, once the heap has refused. NULL unless an overdraft is open.
void *overdraft_alloc(size_t bytes, size_t alignment);
