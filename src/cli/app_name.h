// The name that an app gets from its file.
#pragma once

#include "base/defs.h"

#define APP_NAME_MAX_BYTES 63

struct app_name {
    char text[APP_NAME_MAX_BYTES + 1];
};

// Without folder or extension, in lower case, with a hyphen for each run of what a name may not hold.
// Empty if nothing is left.
struct app_name app_name_from_path(const char *path);
