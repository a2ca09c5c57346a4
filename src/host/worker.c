#include "host/worker.h"

#include <stdlib.h>

struct worker {
    struct worker_events events;
    void *owner;
    uv_async_t done_signal;
    uv_thread_t thread;

    // These guard all that follows.
    uv_mutex_t lock;
    uv_cond_t has_work;
    struct list waiting;
    struct list done;
    bool is_ending;
};

static void move_all(struct list *from, struct list *to) {
    for (struct list_node *node; (node = from->first);) {
        list_remove(node);
        list_push(to, node);
    }
}

static void run_thread(void *argument) {
    struct worker *worker = argument;
    uv_mutex_lock(&worker->lock);
    while (!worker->is_ending) {
        if (!worker->waiting.count) {
            uv_cond_wait(&worker->has_work, &worker->lock);
            continue;
        }
        struct list jobs = {0};
        move_all(&worker->waiting, &jobs);
        uv_mutex_unlock(&worker->lock);
        worker->events.run(worker->owner, &jobs);
        uv_mutex_lock(&worker->lock);
        move_all(&jobs, &worker->done);
        uv_async_send(&worker->done_signal);
    }
    uv_mutex_unlock(&worker->lock);
}

static void on_done_signal(uv_async_t *signal) {
    struct worker *worker = signal->data;
    struct list jobs = {0};
    uv_mutex_lock(&worker->lock);
    move_all(&worker->done, &jobs);
    uv_mutex_unlock(&worker->lock);
    for (struct list_node *job; (job = jobs.first);) {
        list_remove(job);
        worker->events.on_done(worker->owner, job);
    }
}

static void on_closed(uv_handle_t *handle) {
    struct worker *worker = handle->data;
    uv_cond_destroy(&worker->has_work);
    uv_mutex_destroy(&worker->lock);
    free(worker);
}

result worker_new(uv_loop_t *loop, struct worker_events events, void *owner, struct worker **out, struct err *err) {
    struct worker *worker = malloc(sizeof *worker);
    REQUIRE_MEMORY(worker, err);
    *worker = (struct worker){.events = events, .owner = owner, .done_signal.data = worker};
    ASSERT(uv_mutex_init(&worker->lock) == 0 && uv_cond_init(&worker->has_work) == 0);
    ASSERT(uv_async_init(loop, &worker->done_signal, on_done_signal) == 0);
    int failure = uv_thread_create(&worker->thread, run_thread, worker);
    if (failure) {
        uv_close((uv_handle_t *)&worker->done_signal, on_closed);
        return FAIL(err, ERR_IO, "cannot start a thread: %s", uv_strerror(failure));
    }
    *out = worker;
    return OK;
}

void worker_free(struct worker *worker) {
    uv_mutex_lock(&worker->lock);
    worker->is_ending = true;
    uv_cond_signal(&worker->has_work);
    uv_mutex_unlock(&worker->lock);
    uv_thread_join(&worker->thread);
    uv_close((uv_handle_t *)&worker->done_signal, on_closed);
}

void worker_submit(struct worker *worker, struct list_node *job) {
    uv_mutex_lock(&worker->lock);
    list_push(&worker->waiting, job);
    uv_mutex_unlock(&worker->lock);
    uv_cond_signal(&worker->has_work);
}
