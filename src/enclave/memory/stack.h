// Stacks for tasks and for Wasmtime's fibers. Freed ones are pooled, since making a guard page costs a system call.
// Safe on a fiber.
#pragma once

#include "base/err.h"

struct account;

// The pool, for arena_add_cache.
extern struct arena_cache stack_pool_cache;

struct stack {
    uint8_t *base;  // the lowest usable address; a guard page lies below it
    size_t size;
};

// What a stack of `size` bytes, a multiple of the page size, costs its account.
size_t stack_cost_bytes(size_t size);
// The contents are unspecified.
RESULT stack_new(struct account *account, size_t size, struct stack *out, struct err *err);
// Accepts a zeroed stack, and leaves one.
void stack_free(struct stack *stack);
// As arena_transfer.
void stack_transfer(struct stack stack, struct account *account);
// Ends the enclave if the stack has overflowed. On first-generation SGX the guard page does not fault, so call this
// before anything else runs.
void stack_check(struct stack stack);

// Frames that have returned leave keys and plaintext behind. Wiping after every call would cost microseconds, so stacks
// that are not running wait in a queue, which the loop works off when it is idle. Freed ones join by themselves.
//
// Queues all that lies below `lowest_live`, which is the stack's end if it has no frames.
void stack_mark_stale(struct stack stack, const void *lowest_live);
// Takes the stack out of the queue, if it is there. Call it before running on the stack again.
void stack_mark_live(struct stack stack);
bool stack_has_stale(void);
// Wipes the first stack in the queue, which must not be empty.
void stack_wipe_one(void);
