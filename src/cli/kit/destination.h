// The server that a command line names.
#pragma once

#include "cli/kit/args.h"
#include "client/destination.h"

// `url` is that of `login`, and otherwise NULL. `app` is the app whose own leaf the command wants, or NULL.
RESULT destination_find(const struct args *args, const char *url, const char *app, struct destination *out,
                        struct err *err);
