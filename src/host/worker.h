// A thread of its own for work that blocks. It takes all the jobs that have gathered at once, so that they can share
// a transaction.
#pragma once

#include "base/err.h"
#include "base/list.h"

#include <uv.h>

struct worker;

struct worker_events {
    // On the thread. It must leave the list as it is.
    void (*run)(void *owner, struct list *jobs);
    // On the loop, for each job in turn.
    void (*on_done)(void *owner, struct list_node *job);
};

RESULT worker_new(uv_loop_t *loop, struct worker_events events, void *owner, struct worker **out, struct err *err);
// Every job must be done. It waits for the thread to end.
void worker_free(struct worker *worker);
void worker_submit(struct worker *worker, struct list_node *job);
