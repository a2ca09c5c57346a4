// A compiled component as a blob: its annotations, its plan, then the native code of each core module, each behind a
// u64 length.
#pragma once

#include "enclave/component/component.h"
#include "enclave/store/blob.h"

// Stored artifacts of another number are compiled again. Raise it with any change to their layout or to plans.
#define ARTIFACT_FORMAT 3

// An artifact opens only with the hash of what it was compiled from. Otherwise the host and a tenant together could
// forge a record, and have one component's hash attested for another's code.
struct artifact {
    struct blob_ref blob;
    struct digest source;
};

// For the compiling instance: validates, flattens and compiles `wasm`.
RESULT artifact_build(struct slice wasm, const struct digest *wasm_hash, struct blob_writer *writer, struct err *err);

// Gives them as the fields of a record, in steps.
RESULT artifact_read_annotations(const struct artifact *artifact, struct buf *out, struct err *err);

// What artifact_load will take from its account, at most.
size_t artifact_loaded_bytes(const struct artifact *artifact);
// Reads and links the plan, and with `with_code` loads the modules too, all in steps.
RESULT artifact_load(const struct artifact *artifact, const struct host_imports *imports, struct account *account,
                     bool with_code, struct component **out, struct err *err);
