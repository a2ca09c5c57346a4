#include "enclave/compile/lane.h"

#include "enclave/compile/job.h"
#include "enclave/compile/offers.h"
#include "enclave/compile/worker.h"
#include "enclave/edge/request.h"
#include "enclave/task/task.h"

// The host stops the compiler at the time limit; we wait a little longer, so that its reason is the one reported.
#define GRACE_NS (5 * NS_PER_S)

struct lane {
    enum job_kind kind;
    const char *work;  // for errors
    unsigned time_max_s;
    struct list waiting_queues;
    struct turn *holder;
    uint64_t jobs_sent;
    uint64_t modules_reused;
};

struct turn {
    struct lane *lane;
    struct list_node node;  // in the queue's `jobs` until it is granted
    struct compile_queue *queue;
    struct waitq granted;
    uint64_t owner;
    const struct progress_listener *progress;
};

static struct lane component_lane = {JOB_COMPONENT, "compiling", COMPILE_TIME_MAX_S};
static struct lane pattern_lane = {JOB_PATTERNS, "the patterns are too costly: compiling them",
                                   COMPILE_PATTERNS_TIME_MAX_S};

static void grant_next(struct lane *lane) {
    struct compile_queue *queue = LIST_HEAD_OF(&lane->waiting_queues, struct compile_queue, node);
    if (lane->holder || !queue) {
        return;
    }
    lane->holder = CONTAINER_OF(queue->jobs.first, struct turn, node);
    list_remove(&lane->holder->node);
    list_remove(&queue->node);
    waitq_wake_all(&lane->holder->granted);
}

// A tenant rejoins the line only when its job ends, behind everyone who came meanwhile.
static void update_line(struct lane *lane, struct compile_queue *queue) {
    if (!queue->jobs.count) {
        list_remove(&queue->node);
    } else if (!queue->node.owner && !(lane->holder && lane->holder->queue == queue)) {
        list_push(&lane->waiting_queues, &queue->node);
    }
    grant_next(lane);
}

static void turn_end(struct turn *turn) {
    list_remove(&turn->node);
    if (turn->lane->holder == turn) {
        turn->lane->holder = NULL;
    }
    update_line(turn->lane, turn->queue);
}

static result turn_await(struct turn *turn, struct err *err) {
    REQUIRE(turn->queue->jobs.count < COMPILE_QUEUE_MAX, err, ERR_BUSY,
            "this tenant already has %d deploys waiting for the compiler, which is the limit", COMPILE_QUEUE_MAX);
    list_push(&turn->queue->jobs, &turn->node);
    update_line(turn->lane, turn->queue);
    if (turn->lane->holder != turn) {
        progress_report(turn->progress, (struct progress){PROGRESS_QUEUED});
    }
    turn->granted.cause = WAIT_COMPILER;
    while (turn->lane->holder != turn) {
        TRY(task_wait(&turn->granted, NO_DEADLINE, err));
    }
    return OK;
}

// Sends an answer, which is empty at first, and waits for the next question. ERR_CLOSED once there are no more.
static result converse(const struct lane *lane, const struct job *job, struct slice answer, struct question *question,
                       struct err *err) {
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    request_send(request, (struct abi_message){.kind = ABI_COMPILE_ANSWER, .b = lane->jobs_sent}, answer);
    struct completion done;
    TRY(request_wait(request, &done, err));
    REQUIRE(done.status == ABI_OK, err, ERR_CLOSED, "the compiler has ended");
    return question_open(done.payload, job, question, err);
}

static result answer_questions(const struct turn *turn, const struct job *job, struct err *err) {
    DEFER(buf_free) struct buf answer = buf_with_limit(ABI_PAYLOAD_MAX);
    DEFER(blob_hold_end) struct blob_hold hold = {0};
    for (uint32_t index = 0;; index++) {
        struct question question;
        result asked = converse(turn->lane, job, buf_slice(&answer), &question, err);
        if (failed(asked)) {
            return asked.code == ERR_CLOSED ? OK : asked;
        }
        REQUIRE(question.index == index, err, ERR_HOST, "the host has repeated or dropped a question of the compiler");
        const struct artifact *donor = offers_find(turn->owner, &question.module);
        blob_hold_end(&hold);
        if (donor) {
            blob_hold_begin(&hold, &donor->blob.name);
        }
        buf_clear(&answer);
        TRY(answer_seal(job, donor ? donor : &(struct artifact){0}, &answer, err));
        progress_report(turn->progress, (struct progress){PROGRESS_COMPILING, index + 1, question.count});
    }
}

static result run(const struct turn *turn, const struct job *job, struct outcome *outcome, struct err *err) {
    struct lane *lane = turn->lane;
    bool has_questions = lane->kind == JOB_COMPONENT;
    DEFER(buf_free) struct buf sealed = buf_with_limit(ABI_PAYLOAD_MAX);
    DEFER(request_freep) struct request *request = NULL;
    TRY(job_seal(job, &sealed, err));
    TRY(request_new(&request, err));
    lane->jobs_sent++;
    struct abi_message message = {
        .kind = ABI_COMPILE, .a = (uint64_t)lane->time_max_s * 1000, .b = has_questions ? lane->jobs_sent : 0};
    request_send(request, message, buf_slice(&sealed));

    uint64_t deadline_ns = task_now_ns() + lane->time_max_s * NS_PER_S * ABI_COMPILE_WALL_FACTOR + GRACE_NS;
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.deadline_ns = deadline_ns});
    struct completion done;
    result waited = has_questions ? answer_questions(turn, job, err) : OK;
    waited = failed(waited) ? waited : request_wait(request, &done, err);
    request_cancel(request);
    TRY_CTX(waited, err, "the compiler did not answer");
    REQUIRE(done.status != ABI_TIMED_OUT, err, ERR_LIMIT,
            "%s takes longer than the limit of %u s of CPU time, or %u s in all", lane->work, lane->time_max_s,
            lane->time_max_s * ABI_COMPILE_WALL_FACTOR);
    if (done.status == ABI_OUT_OF_MEMORY) {
        return compile_memory_failure(job->input.size, done.count, err);
    }
    REQUIRE(done.status == ABI_OK, err, ERR_IO, "cannot compile: %s", abi_status_text(done.status));
    return outcome_open(done.payload, job, outcome, err);
}

static result compile(struct turn wanted, const struct blob_ref *input, const struct digest *input_hash,
                      struct blob_ref *output, struct err *err) {
    DEFER(turn_end) struct turn turn = wanted;
    TRY(turn_await(&turn, err));
    progress_report(turn.progress, (struct progress){PROGRESS_CHECKING});

    struct job job = job_new(turn.lane->kind, input, input_hash);
    DEFER(blob_delete) struct blob_name litter = job.binding.output_name;
    struct outcome outcome;
    TRY(run(&turn, &job, &outcome, err));
    REQUIRE(!outcome.failure.code, err, outcome.failure.code, "%s", outcome.failure.message);
    turn.lane->modules_reused += outcome.reused_modules;
    *output = outcome.output;
    litter = (struct blob_name){0};
    return OK;
}

result compile_component(struct compile_queue *queue, uint64_t owner, const struct progress_listener *progress,
                         const struct blob_ref *input, const struct digest *input_hash, struct blob_ref *artifact,
                         struct err *err) {
    struct turn turn = {.lane = &component_lane, .queue = queue, .owner = owner, .progress = progress};
    return compile(turn, input, input_hash, artifact, err);
}

result compile_patterns(struct compile_queue *queue, const struct blob_ref *source, const struct digest *source_hash,
                        struct blob_ref *image, struct err *err) {
    return compile((struct turn){.lane = &pattern_lane, .queue = queue}, source, source_hash, image, err);
}

uint64_t compile_count(void) {
    return component_lane.jobs_sent;
}

uint64_t compile_patterns_count(void) {
    return pattern_lane.jobs_sent;
}

uint64_t compile_reused_count(void) {
    return component_lane.modules_reused;
}
