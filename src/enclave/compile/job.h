// What the serving and the compiling instance say to each other, through the host.
//
// Each direction is sealed for its own purpose under a key that only this image can derive, so the host can neither
// forge a message nor reflect one. An outcome repeats its job's binding, so it answers that job and no other: were it
// otherwise, the host could hand back an upload, or another app's code, to be run as native code.
#pragma once

#include "enclave/compile/artifact.h"

enum job_kind {
    JOB_COMPONENT = 1,
    JOB_PATTERNS,
};

struct job_binding {
    // The name that the output must have. It is random, so it also tells this job from a replay of any other.
    struct blob_name output_name;
    uint32_t kind;
    struct digest input_hash;
    struct digest engine;  // of its version and settings
};

struct job {
    struct job_binding binding;
    struct blob_ref input;
};

struct outcome {
    struct job_binding binding;
    struct err failure;  // ERR_NONE if there is output
    struct blob_ref output;
    uint32_t reused_modules;
};

// Before each core module, the compiler asks whether it has been compiled already.
struct question {
    struct module_id module;
    uint32_t index;
    uint32_t count;
};

// Takes the key of both directions, and the engine's fingerprint.
RESULT job_channel_init(const struct key *sealing_key, const char *engine_fingerprint, struct err *err);

// Names the fingerprint together with the sealing key. Code that was compiled under another cannot be loaded.
const struct digest *job_engine(void);
// What compiled code is bound to. The host and a store's owner together can forge any reference in that store, and
// without this secret they could name native code of their own.
const struct key *job_code_secret(void);

// A job for this engine, with a new name for its output.
struct job job_new(enum job_kind kind, const struct blob_ref *input, const struct digest *input_hash);
RESULT job_seal(const struct job *job, struct buf *out, struct err *err);
// ERR_HOST unless it is a job for this engine.
RESULT job_open(struct slice sealed, struct job *out, struct err *err);

RESULT outcome_seal(const struct outcome *outcome, struct buf *out, struct err *err);
// ERR_HOST unless it is the outcome of `job`.
RESULT outcome_open(struct slice sealed, const struct job *job, struct outcome *out, struct err *err);

// These two are bound to their job as well. Otherwise the host could pass an answer that names one tenant's artifact
// to the job of another, and so test guesses of its modules.
RESULT question_seal(const struct job *job, const struct question *question, struct buf *out, struct err *err);
RESULT question_open(struct slice sealed, const struct job *job, struct question *out, struct err *err);
// The answer is an artifact that has the module, or a zeroed one.
RESULT answer_seal(const struct job *job, const struct artifact *donor, struct buf *out, struct err *err);
RESULT answer_open(struct slice sealed, const struct job *job, struct artifact *out, struct err *err);
