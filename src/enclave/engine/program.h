// What the sandboxes of one guest share: its compiled core modules, and the host functions that they import.
#pragma once

#include "base/buf.h"

#include <wasmtime.h>

// Core values travel as the bits of a uint64_t, zero-extended.
enum core_type {
    CORE_I32,
    CORE_I64,
    CORE_F32,
    CORE_F64,
};

#define CORE_PARAMETERS_MAX 17

struct core_signature {
    uint8_t parameter_count;
    uint8_t result_count;  // 0 or 1
    uint8_t parameters[CORE_PARAMETERS_MAX];
    uint8_t result;
};

// How much native stack a guest's calls get.
enum stack_class {
    STACK_SMALL,
    STACK_LARGE,
    STACK_CLASS_COUNT,
};

size_t stack_class_fiber_bytes(enum stack_class stack_class);

struct sandbox;

struct core_import {
    // `values` holds the arguments, and takes the result in its first element. An error ends the guest's call.
    result (*run)(struct sandbox *sandbox, const struct core_import *import, uint64_t *values, struct err *err);
    struct core_signature signature;
    bool may_wait;  // as in struct host_function
    char key[9];    // private
};

struct core_module {
    wasmtime_module_t *module;
    void *run;
};

struct program {
    enum stack_class stack_class;
    wasmtime_linker_t *linker;
    uint32_t import_count;
};

void program_init(struct program *program, enum stack_class stack_class);
// Accepts a zeroed program.
void program_end(struct program *program);
// `import` must outlive the program.
RESULT program_define(struct program *program, struct core_import *import, struct err *err);

// Loads the output of engine_compile where it lies, in the first `len` bytes of `run`, which is from arena_alloc. The
// bytes become native code: authenticate them first. Any program of that class can use the module. It takes over the
// run, and needs core_module_end whatever the outcome.
RESULT core_module_load(struct core_module *module, enum stack_class stack_class, void *run, size_t len,
                        struct err *err);
void core_module_end(struct core_module *module);
