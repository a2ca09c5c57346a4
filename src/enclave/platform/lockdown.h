// The seccomp filter of the `sim` platform.
#pragma once

#include "base/err.h"

RESULT lockdown_apply(struct err *err);
