// Where requests wait for room. Each gate lets its own through in order, and gates take turns.
#pragma once

#include "base/err.h"
#include "base/list.h"

#define GATE_WAITERS_MAX 1024
#define GATE_WAIT_MAX_S 10

struct account;

// Zeroed memory is an empty gate. It must outlive its waiters.
struct gate {
    struct list waiters;
    struct list_node turn;
};

// Takes all that a request needs, or nothing. It may be called from any task or from the loop, and must not wait.
typedef bool (*gate_attempt)(void *context);

// Returns once `attempt` has succeeded. While it waits, `payer` is charged `waiting_bytes`. ERR_BUSY if the gate is
// full, the payer refuses, or the wait is too long; ERR_CANCELLED as for task_wait. `what` is for the error.
RESULT gate_pass(struct gate *gate, gate_attempt attempt, void *context, struct account *payer, size_t waiting_bytes,
                 const char *what, struct err *err);

// Lets through whoever now fits. Call it after giving back what a waiter might need.
void gates_retry(void);
size_t gates_waiting_count(void);
