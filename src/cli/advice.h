// What to do next after a refusal. The server's messages are for every kind of client, so they name no command.
#pragma once

#include "base/err.h"

// NULL if the message says all that there is to say.
const char *advice_for(const struct err *failure);
