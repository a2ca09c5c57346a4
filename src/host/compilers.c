#include "host/compilers.h"

#include "base/buf.h"
#include "base/list.h"
#include "host/blobs.h"
#include "host/log.h"

#include <stdlib.h>
#include <sys/wait.h>

struct compilers {
    struct instance *server;
    struct compilers_options options;
    struct list jobs;
};

struct job {
    struct list_node node;
    uint64_t id;
    struct instance *server;  // NULL once nobody waits for the answer
    struct instance *instance;
    uint64_t memory_bytes;
    int blobs_fd;
    bool is_cancelled;
    bool has_outcome;
    struct buf outcome;
    uint64_t number;
    // The requests that wait for the compiler's next question and for the server's answer to it, or 0.
    uint64_t listening_id;
    uint64_t asking_id;
};

static void complete(struct instance *instance, uint64_t *id, enum abi_status status, struct slice payload) {
    if (instance && *id) {
        instance_relay(instance, (struct abi_message){.kind = ABI_DONE, .id = *id, .a = status}, payload);
    }
    *id = 0;
}

static void pass_question(struct job *job, uint64_t id, struct slice question) {
    job->asking_id = id;
    if (job->server && job->listening_id) {
        complete(job->server, &job->listening_id, ABI_OK, question);
    } else {
        complete(job->instance, &job->asking_id, ABI_FAILED, SLICE(""));
    }
}

static void pass_answer(struct compilers *compilers, const struct abi_message *request, struct slice answer) {
    LIST_EACH (job, &compilers->jobs, struct job, node) {
        if (job->number == request->b) {
            job->listening_id = request->id;
            complete(job->instance, &job->asking_id, ABI_OK, answer);
            return;
        }
    }
    complete(compilers->server, &(uint64_t){request->id}, ABI_FAILED, SLICE(""));
}

static void on_job_message(void *owner, const struct abi_message *message, struct slice payload) {
    struct job *job = owner;
    if (message->kind == ABI_COMPILED && !job->has_outcome) {
        job->has_outcome = true;
        buf_put(&job->outcome, payload);
        instance_stop(job->instance);
    } else if (message->kind == ABI_COMPILE_QUESTION) {
        pass_question(job, message->id, payload);
    } else {
        blobs_serve(job->blobs_fd, job->instance, message, payload);
    }
}

static enum abi_status job_status(const struct job *job, const struct instance_end *end) {
    if (job->has_outcome) {
        return job->outcome.failure ? ABI_NO_RESOURCES : ABI_OK;
    }
    if (job->is_cancelled) {
        return ABI_FAILED;
    }
    if (end->was_killed) {
        return ABI_TIMED_OUT;
    }
    bool is_out_of_memory = WIFEXITED(end->wait_status) && WEXITSTATUS(end->wait_status) == ABI_EXIT_OUT_OF_MEMORY;
    return is_out_of_memory ? ABI_OUT_OF_MEMORY : ABI_CRASHED;
}

static void on_job_end(void *owner, const struct instance_end *end) {
    struct job *job = owner;
    enum abi_status status = job_status(job, end);
    if (status == ABI_OUT_OF_MEMORY) {
        log_event(LOG_WARNING, "compile_failed", NULL, "a compile failed: %s; --compile-memory sets its cap",
                  end->reason);
    } else if (status == ABI_CRASHED) {
        log_event(LOG_WARNING, "compile_failed", NULL, "a compile failed: %s", end->reason);
    }
    complete(job->server, &job->listening_id, ABI_FAILED, SLICE(""));
    if (job->server) {
        struct abi_message done = {.kind = ABI_DONE, .id = job->id, .a = status, .b = job->memory_bytes};
        instance_send(job->server, done, buf_slice(&job->outcome));
    }
    list_remove(&job->node);
    buf_free(&job->outcome);
    free(job);
}

static const struct instance_events job_events = {.on_message = on_job_message, .on_end = on_job_end};

static result job_start(struct compilers *compilers, const struct abi_message *request, struct slice sealed_job,
                        struct err *err) {
    const struct compilers_options *options = &compilers->options;
    DEFER(freep) struct job *job = calloc(1, sizeof *job);
    REQUIRE_MEMORY(job, err);
    job->id = request->id;
    job->number = request->b;
    job->server = compilers->server;
    job->memory_bytes = options->memory_bytes;
    job->blobs_fd = options->blobs_fd;
    job->outcome = buf_with_limit(ABI_PAYLOAD_MAX);
    struct launch_options launch = {
        .command = options->command, .memory_bytes = options->memory_bytes, .is_background = true};
    TRY(instance_start(instance_loop(compilers->server), &launch, &job_events, job, &job->instance, err));
    instance_send_setting(job->instance, ABI_SETTING_SIMULATED_KEY, options->simulated_key);
    instance_send(job->instance, (struct abi_message){.kind = ABI_START, .a = ABI_ROLE_COMPILER}, sealed_job);
    instance_limit_time(job->instance, request->a, ABI_COMPILE_WALL_FACTOR * request->a);
    list_push(&compilers->jobs, &TAKE(job)->node);
    return OK;
}

static void job_cancel(struct job *job) {
    job->is_cancelled = true;
    instance_kill_after(job->instance, 0);
}

struct compilers *compilers_new(struct instance *server, const struct compilers_options *options) {
    struct compilers *compilers = malloc(sizeof *compilers);
    if (compilers) {
        *compilers = (struct compilers){.server = server, .options = *options};
    }
    return compilers;
}

void compilers_free(struct compilers *compilers) {
    LIST_EACH (job, &compilers->jobs, struct job, node) {
        list_remove(&job->node);
        job->server = NULL;
        job_cancel(job);
    }
    free(compilers);
}

bool compilers_serve(struct compilers *compilers, const struct abi_message *message, struct slice payload) {
    if (message->kind == ABI_COMPILE) {
        struct err err = {0};
        if (failed(job_start(compilers, message, payload, &err))) {
            LOG_RARELY(LOG_ERROR, "compile_failed", NULL, "a compile failed: %s", err.message);
            struct abi_message done = {.kind = ABI_DONE, .id = message->id, .a = ABI_NO_RESOURCES};
            instance_send(compilers->server, done, SLICE(""));
        }
        return true;
    }
    if (message->kind == ABI_COMPILE_ANSWER) {
        pass_answer(compilers, message, payload);
        return true;
    }
    if (message->kind != ABI_CANCEL) {
        return false;
    }
    LIST_EACH (job, &compilers->jobs, struct job, node) {
        if (job->id == message->id) {
            job_cancel(job);
        }
    }
    return true;
}
