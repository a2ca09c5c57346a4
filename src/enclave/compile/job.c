#include "enclave/compile/job.h"

#include "enclave/trust/envelope.h"

#include <string.h>

#define JOB_PURPOSE "compile job"
#define OUTCOME_PURPOSE "compile outcome"
#define QUESTION_PURPOSE "compile question"
#define ANSWER_PURPOSE "compile answer"
#define MESSAGE_MAX_BYTES KIB

_Static_assert(sizeof(struct job_binding) == 16 + 4 + 32 + 32, "a binding has no padding, so it is compared as bytes");

static struct key channel_key;
static struct key code_secret;
static struct digest engine;

result job_channel_init(const struct key *sealing_key, const char *engine_fingerprint, struct err *err) {
    TRY(crypto_hash(slice_from_text(engine_fingerprint), &engine, err));
    struct key name;
    TRY(key_derive(sealing_key, "engine's name", SLICE_OF(engine), &name, err));
    memcpy(engine.bytes, name.bytes, sizeof engine.bytes);
    TRY(key_derive(sealing_key, "compiled code", SLICE_OF(engine), &code_secret, err));
    return key_derive(sealing_key, "compile channel", (struct slice){0}, &channel_key, err);
}

const struct digest *job_engine(void) {
    return &engine;
}

const struct key *job_code_secret(void) {
    return &code_secret;
}

struct job job_new(enum job_kind kind, const struct blob_ref *input, const struct digest *input_hash) {
    return (struct job){.binding = {blob_new_name(), kind, *input_hash, engine}, .input = *input};
}

result job_seal(const struct job *job, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    buf_put(&plain, SLICE_OF(job->binding));
    blob_ref_put(&plain, &job->input);
    TRY(buf_finish(&plain, "a compile job", err));
    return envelope_seal(&channel_key, JOB_PURPOSE, buf_slice(&plain), out, err);
}

result job_open(struct slice sealed, struct job *out, struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    TRY(envelope_open(&channel_key, JOB_PURPOSE, sealed, &plain, err));
    struct slice in = buf_slice(&plain);
    REQUIRE(slice_take_copy(&in, &out->binding, sizeof out->binding) && blob_ref_take(&in, &out->input) && !in.len, err,
            ERR_HOST, "the compile job is malformed");
    REQUIRE(digest_equal(&out->binding.engine, &engine), err, ERR_HOST, "the compile job is for another engine");
    return OK;
}

result outcome_seal(const struct outcome *outcome, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    buf_put(&plain, SLICE_OF(outcome->binding));
    blob_ref_put(&plain, &outcome->output);
    buf_put_u32(&plain, outcome->reused_modules);
    buf_put_u32(&plain, outcome->failure.code);
    // At its full size, so that the length does not tell the host what went wrong.
    buf_put(&plain, SLICE_OF(outcome->failure.message));
    TRY(buf_finish(&plain, "a compile outcome", err));
    return envelope_seal(&channel_key, OUTCOME_PURPOSE, buf_slice(&plain), out, err);
}

result outcome_open(struct slice sealed, const struct job *job, struct outcome *out, struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    TRY(envelope_open(&channel_key, OUTCOME_PURPOSE, sealed, &plain, err));
    struct slice in = buf_slice(&plain);
    uint32_t code = 0;
    REQUIRE(slice_take_copy(&in, &out->binding, sizeof out->binding) && blob_ref_take(&in, &out->output) &&
                slice_take_u32(&in, &out->reused_modules) && slice_take_u32(&in, &code) && code <= ERR_INTERNAL &&
                slice_take_copy(&in, out->failure.message, sizeof out->failure.message) && !in.len,
            err, ERR_HOST, "the compile outcome is malformed");
    out->failure.code = (enum err_code)code;
    out->failure.message[sizeof out->failure.message - 1] = '\0';
    REQUIRE(memcmp(&out->binding, &job->binding, sizeof job->binding) == 0, err, ERR_HOST,
            "the host gave the outcome of another compile job");
    return OK;
}

static result seal_for_job(const struct job *job, const char *purpose, struct slice body, struct buf *out,
                           struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    buf_put(&plain, SLICE_OF(job->binding));
    buf_put(&plain, body);
    TRY(buf_finish(&plain, purpose, err));
    return envelope_seal(&channel_key, purpose, buf_slice(&plain), out, err);
}

static result open_for_job(struct slice sealed, const struct job *job, const char *purpose, void *body, size_t size,
                           struct err *err) {
    DEFER(buf_free) struct buf plain = buf_with_limit(MESSAGE_MAX_BYTES);
    TRY(envelope_open(&channel_key, purpose, sealed, &plain, err));
    struct slice in = buf_slice(&plain);
    REQUIRE(slice_equal(slice_take_up_to(&in, sizeof job->binding), SLICE_OF(job->binding)) && in.len == size &&
                slice_take_copy(&in, body, size),
            err, ERR_HOST, "the host gave the %s of another compile job", purpose);
    return OK;
}

result question_seal(const struct job *job, const struct question *question, struct buf *out, struct err *err) {
    return seal_for_job(job, QUESTION_PURPOSE, SLICE_OF(*question), out, err);
}

result question_open(struct slice sealed, const struct job *job, struct question *out, struct err *err) {
    return open_for_job(sealed, job, QUESTION_PURPOSE, out, sizeof *out, err);
}

result answer_seal(const struct job *job, const struct artifact *donor, struct buf *out, struct err *err) {
    return seal_for_job(job, ANSWER_PURPOSE, SLICE_OF(*donor), out, err);
}

result answer_open(struct slice sealed, const struct job *job, struct artifact *out, struct err *err) {
    return open_for_job(sealed, job, ANSWER_PURPOSE, out, sizeof *out, err);
}
