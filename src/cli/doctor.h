// What `cloister doctor` says about a machine. No I/O.
#pragma once

#include "base/buf.h"
#include "host/sgx_needs.h"

// Both return whether the machine can run the platform, whose profile must be set.
bool doctor_put_text(struct buf *out, const struct sgx_machine *machine, const struct platform *platform);
bool doctor_put_json(struct buf *out, const struct sgx_machine *machine, const struct platform *platform);
