// A compiled component as a blob: its annotations, its plan, then the native code of each core module, each behind a
// u64 length.
#pragma once

#include "enclave/component/component.h"
#include "enclave/store/blob.h"

// Stored artifacts of another number are compiled again. Raise it with any change to their layout or to plans.
#define ARTIFACT_FORMAT 2

// For the compiling instance: validates, flattens and compiles `wasm`.
RESULT artifact_build(struct slice wasm, struct blob_writer *writer, struct err *err);

// Gives them as the fields of a record, in steps.
RESULT artifact_read_annotations(const struct blob_ref *artifact, struct buf *out, struct err *err);

// What artifact_load will take from its account, at most.
size_t artifact_loaded_bytes(const struct blob_ref *artifact);
// Reads and links the plan, and with `with_code` loads the modules too, all in steps.
RESULT artifact_load(const struct blob_ref *artifact, const struct host_imports *imports, struct account *account,
                     bool with_code, struct component **out, struct err *err);
