// Each test plays the host, which carries the sealed messages between the two instances.
#include "enclave/compile/job.h"

#include "unit.h"

static const struct blob_ref upload = {.name = {{1}}, .key = {{2}}, .size = 1234};
static const struct digest upload_hash = {{3}};
static struct outcome received;

static void become_instance(uint8_t machine, const char *engine) {
    EXPECT_OK(crypto_init(unit_err));
    EXPECT_OK(job_channel_init(&(struct key){{machine}}, engine, unit_err));
}

static struct job start_job(void) {
    become_instance(1, "engine 1");
    return job_new(JOB_COMPONENT, &upload, &upload_hash);
}

static struct buf sealed_job(const struct job *job) {
    struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    EXPECT_OK(job_seal(job, &sealed, unit_err));
    return sealed;
}

static struct buf sealed_outcome(const struct job *job, struct err failure) {
    struct outcome outcome = {job->binding, failure, .output = {.name = job->binding.output_name, .size = 99}};
    struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    EXPECT_OK(outcome_seal(&outcome, &sealed, unit_err));
    return sealed;
}

static result answer_with_outcome_of(const struct job *waiting, const struct job *compiled) {
    DEFER(buf_free) struct buf sealed = sealed_outcome(compiled, (struct err){0});
    return outcome_open(buf_slice(&sealed), waiting, &received, unit_err);
}

TEST(job_and_its_outcome_cross_an_honest_host) {
    struct job job = start_job();
    DEFER(buf_free) struct buf sealed = sealed_job(&job);
    struct job compiled;
    EXPECT_OK(job_open(buf_slice(&sealed), &compiled, unit_err));
    assert_memory_equal(&compiled.input, &upload, sizeof upload);
    EXPECT_OK(answer_with_outcome_of(&job, &compiled));
    assert_true(received.failure.code == ERR_NONE && received.output.size == 99);
}

TEST(job_refuses_a_reflected_message) {
    struct job job = start_job();
    DEFER(buf_free) struct buf request = sealed_job(&job);
    DEFER(buf_free) struct buf answer = sealed_outcome(&job, (struct err){0});
    EXPECT_ERR(outcome_open(buf_slice(&request), &job, &received, unit_err), ERR_HOST, "is not a compile outcome");
    EXPECT_ERR(job_open(buf_slice(&answer), &job, unit_err), ERR_HOST, "is not a compile job");
}

TEST(job_refuses_the_outcome_of_another_apps_job) {
    struct job ours = start_job();
    struct job theirs = job_new(JOB_COMPONENT, &(struct blob_ref){.size = 5}, &(struct digest){{4}});
    EXPECT_ERR(answer_with_outcome_of(&ours, &theirs), ERR_HOST, "another compile job");
}

TEST(job_refuses_a_replayed_outcome_for_the_same_upload) {
    struct job earlier = start_job();
    struct job later = start_job();
    EXPECT_ERR(answer_with_outcome_of(&later, &earlier), ERR_HOST, "another compile job");
}

TEST(job_refuses_an_outcome_that_differs_in_any_byte_of_its_binding) {
    struct job job = start_job();
    for (size_t i = 0; i < sizeof job.binding; i++) {
        struct job other = job;
        ((uint8_t *)&other.binding)[i] ^= 1;
        EXPECT_ERR(answer_with_outcome_of(&job, &other), ERR_HOST, "another compile job");
    }
}

TEST(job_is_refused_by_another_engine_or_machine) {
    struct job job = start_job();
    DEFER(buf_free) struct buf sealed = sealed_job(&job);
    become_instance(1, "engine 2");
    EXPECT_ERR(job_open(buf_slice(&sealed), &job, unit_err), ERR_HOST, "for another engine");
    become_instance(2, "engine 1");
    EXPECT_ERR(job_open(buf_slice(&sealed), &job, unit_err), ERR_HOST, "does not open");
}

TEST(job_failure_reaches_the_server_and_is_as_long_as_a_success) {
    struct job job = start_job();
    DEFER(buf_free) struct buf success = sealed_outcome(&job, (struct err){0});
    DEFER(buf_free) struct buf failure = sealed_outcome(&job, (struct err){ERR_MALFORMED, "not a component"});
    assert_int_equal(failure.len, success.len);
    EXPECT_OK(outcome_open(buf_slice(&failure), &job, &received, unit_err));
    assert_int_equal(received.failure.code, ERR_MALFORMED);
    assert_string_equal(received.failure.message, "not a component");
}

TEST(job_refuses_the_question_or_answer_of_another_job) {
    struct job ours = start_job();
    struct job theirs = start_job();
    struct question question = {.index = 3};
    struct artifact donor = {upload, upload_hash};
    DEFER(buf_free) struct buf asked = buf_with_limit(ABI_PAYLOAD_MAX);
    DEFER(buf_free) struct buf answered = buf_with_limit(ABI_PAYLOAD_MAX);
    EXPECT_OK(question_seal(&ours, &question, &asked, unit_err));
    EXPECT_OK(answer_seal(&ours, &donor, &answered, unit_err));
    EXPECT_OK(question_open(buf_slice(&asked), &ours, &question, unit_err));
    EXPECT_OK(answer_open(buf_slice(&answered), &ours, &donor, unit_err));
    EXPECT_ERR(question_open(buf_slice(&asked), &theirs, &question, unit_err), ERR_HOST, "another compile job");
    EXPECT_ERR(answer_open(buf_slice(&answered), &theirs, &donor, unit_err), ERR_HOST, "another compile job");
    EXPECT_ERR(answer_open(buf_slice(&asked), &ours, &donor, unit_err), ERR_HOST, "is not a compile answer");
}
