// A guest needs a second fiber when an import calls back into it, as any that returns a string does. Reserving one for
// each call would cost a quarter of the calls that can wait at once. So an app with running calls reserves one for all
// of them, and those that can get no other take turns with it.
#pragma once

#include "base/err.h"

struct call;

// The last step of admitting a call. False if the call should wait.
MUST_USE bool spare_fiber_reserve(const struct call *call, size_t bytes);
// Waits until `bytes` more are prepaid on the call's runtime account. Fails as gate_pass does.
RESULT spare_fiber_await(struct call *call, size_t bytes, struct err *err);
// For each admitted call, once it no longer counts as running.
void spare_fiber_release(const struct call *call);
