// A compiled component as a blob: a directory of its core modules, its annotations and its plan, each behind a u64
// length, and then the native code of each module. It is whole in itself, even where code was copied from another.
#pragma once

#include "enclave/compile/module.h"
#include "enclave/component/component.h"
#include "enclave/store/blob.h"

// Stored artifacts of another number are compiled again. Raise it with any change to their layout or to plans.
#define ARTIFACT_FORMAT 4

// An artifact opens only with the hash of what it was compiled from. Otherwise the host and a tenant together could
// forge a record, and have one component's hash attested for another's code.
struct artifact {
    struct blob_ref blob;
    struct digest source;
};

// An entry of the directory. That comes first because a forged reference can cut a blob short, and so move its end to
// bytes that a tenant chose.
struct artifact_module {
    struct module_id id;
    uint64_t offset;
    uint64_t size;
};

// False at the end of the directory.
static inline bool artifact_take_module(struct slice *directory, struct artifact_module *out) {
    return slice_take_copy(directory, out, sizeof *out);
}

// Whether the artifact that is being built may copy a module from another, and from which.
typedef bool (*artifact_finder)(void *context, const struct module_id *id, size_t index, size_t count,
                                struct artifact *out);

// For the compiling instance: validates and flattens `wasm`, and compiles the modules that `find` does not provide.
// `reused` counts the others.
RESULT artifact_build(struct slice wasm, const struct digest *wasm_hash, artifact_finder find, void *context,
                      struct blob_writer *writer, uint32_t *reused, struct err *err);

// These take steps.
//
// Gives them as the fields of a record.
RESULT artifact_read_annotations(const struct artifact *artifact, struct buf *out, struct err *err);
// Reads the directory, and reads and links the plan. The component has no modules yet.
RESULT artifact_load_outline(const struct artifact *artifact, const struct host_imports *imports,
                             struct account *account, struct buf *directory, struct component **out, struct err *err);
// `module` must be from this artifact's own directory, and no stored record's word: the bytes become native code.
RESULT artifact_read_module(const struct artifact *artifact, const struct artifact_module *module, void *out,
                            struct err *err);
