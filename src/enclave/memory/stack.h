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
