// Counts the enclave's allocations and waits, and makes one of them fail.
#pragma once

#include "world.h"

enum fault {
    FAULT_MEMORY,   // malloc, the arena or the ledger refuses
    FAULT_TIMEOUT,  // during a wait or a step, the clock passes every deadline
    FAULT_CANCEL,   // during a wait or a step, the client leaves
    FAULT_COUNT,
};

// The nth chance from now on is taken, counting from 1. With 0, they are only counted, in world->chances.
void faults_arm(enum fault fault, uint64_t nth);
void faults_disarm(void);
// Does the host's part of a fault, if one is due.
bool faults_act(void);

// Empties the enclave's caches, and counts what is left. Call it while the enclave sleeps.
struct holdings faults_take_stock(void);
