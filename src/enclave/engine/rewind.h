// Putting a sandbox back as it was after instantiation, which costs far less than making another. The next call cannot
// tell the difference: see wasmtime/state.rs for what there is to put back.
#pragma once

#include "enclave/engine/image.h"
#include "enclave/engine/sandbox.h"

// Notes the state to come back to. False if there is no way back: a start function has called an import or been
// refused memory, so that another start might differ; or the guest can change its tables, or has several memories.
bool rewind_mark(struct sandbox *sandbox, const wasmtime_instance_t *instances, size_t count);
// The guest's memory, for image_new. Empty if it has none.
struct slice rewind_memory(const struct sandbox *sandbox);

// Whether it is marked, and its memory still lies in the run that it had then.
bool rewind_is_possible(const struct sandbox *sandbox);
// Takes steps, between which the image may be dropped, and then fails. Only sandbox_end is of use after that.
MUST_USE bool rewind_run(struct sandbox *sandbox, struct image *const *image);

// Hands a rewound sandbox's memory to the runtime, and returns how much that is.
size_t rewind_shelve(struct sandbox *sandbox);
// Takes it back for a call. False, with nothing changed, unless it fits what the call has reserved.
MUST_USE bool rewind_unshelve(struct sandbox *sandbox, struct sandbox_limits limits);
