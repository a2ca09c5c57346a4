#include "enclave/compile/worker.h"

#include "enclave/compile/artifact.h"
#include "enclave/compile/job.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "enclave/memory/arena.h"
#include "enclave/platform/platform.h"
#include "enclave/search/pattern/build.h"

#include <inttypes.h>

static result read_input(const struct job *job, struct buf *input, struct err *err) {
    DEFER(blob_reader_freep) struct blob_reader *reader = NULL;
    TRY(blob_reader_new(&job->input, &reader, err));
    uint8_t *room = buf_extend(input, job->input.size);
    TRY(buf_finish(input, "the upload", err));
    TRY(blob_read(reader, room, input->len, err));
    struct digest hash;
    TRY(crypto_hash(buf_slice(input), &hash, err));
    REQUIRE(digest_equal(&hash, &job->binding.input_hash), err, ERR_HOST, "the upload does not match its hash");
    return OK;
}

static result build_patterns(struct slice source, struct blob_writer *writer, struct err *err) {
    DEFER(buf_free) struct buf image = buf_with_limit(PATTERN_IMAGE_MAX_BYTES);
    TRY(pattern_build(source, &image, err));
    return blob_write(writer, buf_slice(&image), err);
}

static result ask(const struct job *job, const struct question *question, struct artifact *donor, struct err *err) {
    DEFER(buf_free) struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    DEFER(request_freep) struct request *request = NULL;
    TRY(question_seal(job, question, &sealed, err));
    TRY(request_new(&request, err));
    request_send(request, (struct abi_message){.kind = ABI_COMPILE_QUESTION}, buf_slice(&sealed));
    struct completion done;
    TRY(request_wait(request, &done, err));
    return answer_open(done.payload, job, donor, err);
}

static bool find_module(void *job, const struct module_id *id, size_t index, size_t count, struct artifact *out) {
    struct question question = {*id, (uint32_t)index, (uint32_t)count};
    struct err unanswered;
    return !failed(ask(job, &question, out, &unanswered)) && out->blob.size;
}

static result compile(struct job *job, struct outcome *outcome, struct err *err) {
    bool is_component = job->binding.kind == JOB_COMPONENT;
    REQUIRE(is_component || job->binding.kind == JOB_PATTERNS, err, ERR_UNSUPPORTED, "the job is of an unknown kind");
    DEFER(buf_free) struct buf input = buf_with_limit(COMPILE_INPUT_MAX_BYTES);
    TRY(read_input(job, &input, err));
    // The writer picks its own key: the host can run one job twice, and two runs must not share nonces.
    DEFER(blob_writer_freep) struct blob_writer *writer = NULL;
    TRY(blob_writer_new(job->binding.output_name, &writer, err));
    TRY(is_component ? artifact_build(buf_slice(&input), &job->binding.input_hash, find_module, job, writer,
                                      &outcome->reused_modules, err)
                     : build_patterns(buf_slice(&input), writer, err));
    return blob_writer_finish(writer, &outcome->output, err);
}

result compile_memory_failure(uint64_t input_bytes, uint64_t cap_bytes, struct err *err) {
    err_set(err, ERR_LIMIT,
            "compiling these %" PRIu64 " bytes needs more than the compiler's memory limit of %" PRIu64
            "M (--compile-memory)",
            input_bytes, cap_bytes / MIB);
    if (!slice_is(slice_from_text(platform_profile()), SGX_PROFILE_1)) {
        return (result){ERR_LIMIT};
    }
    return FAIL(err, ERR_LIMIT, "%s; the " SGX_PROFILE_1 " profile's enclave of %zuM has room for %zuM", err->message,
                SGX1_ENCLAVE_BYTES / MIB, SGX1_MEMORY_MAX_BYTES / MIB);
}

result compile_worker_run(struct slice sealed_job, struct err *err) {
    struct job job;
    TRY(job_open(sealed_job, &job, err));
    struct outcome outcome = {.binding = job.binding};
    struct err failure;
    if (failed(compile(&job, &outcome, &failure))) {
        err_set(&outcome.failure, failure.code, "%s", failure.message);
    }
    // This instance is alone, so trying again would not help.
    if (outcome.failure.code == ERR_MEMORY) {
        ignore(compile_memory_failure(job.input.size, arena_budget_bytes(), &outcome.failure));  // sent below
    }
    DEFER(buf_free) struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    TRY(outcome_seal(&outcome, &sealed, err));
    edge_send((struct abi_message){.kind = ABI_COMPILED}, buf_slice(&sealed));
    return OK;
}
