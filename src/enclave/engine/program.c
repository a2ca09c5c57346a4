#include "enclave/engine/program.h"

#include "enclave/engine/runtime.h"
#include "enclave/memory/arena.h"

#include <stdio.h>
#include <string.h>

_Static_assert(CORE_I32 == WASMTIME_I32 && CORE_I64 == WASMTIME_I64 && CORE_F32 == WASMTIME_F32 &&
                   CORE_F64 == WASMTIME_F64 && (int)CORE_F64 == (int)WASM_F64,
               "core types are passed to Wasmtime as they are");

void program_init(struct program *program, enum stack_class stack_class) {
    *program = (struct program){stack_class, wasmtime_linker_new(engine_of(stack_class))};
}

void program_end(struct program *program) {
    if (program->linker) {
        wasmtime_linker_delete(TAKE(program->linker));
    }
}

static wasm_valtype_vec_t new_types(const uint8_t *types, size_t count) {
    wasm_valtype_vec_t vector;
    wasm_valtype_vec_new_uninitialized(&vector, count);
    for (size_t i = 0; i < count; i++) {
        vector.data[i] = wasm_valtype_new(types[i]);
    }
    return vector;
}

result program_define(struct program *program, struct core_import *import, struct err *err) {
    const struct core_signature *signature = &import->signature;
    wasm_valtype_vec_t parameters = new_types(signature->parameters, signature->parameter_count);
    wasm_valtype_vec_t results = new_types(&signature->result, signature->result_count);
    wasm_functype_t *type = wasm_functype_new(&parameters, &results);
    size_t key_len = (size_t)snprintf(import->key, sizeof import->key, "%x", program->import_count++);
    wasmtime_error_t *error = import->may_wait
                                  ? wasmtime_linker_define_async_func(program->linker, "", 0, import->key, key_len,
                                                                      type, sandbox_on_waiting_import, import, NULL)
                                  : wasmtime_linker_define_func_unchecked(program->linker, "", 0, import->key, key_len,
                                                                          type, sandbox_on_plain_import, import, NULL);
    wasm_functype_delete(type);
    return error ? engine_failure(error, ERR_INTERNAL, err) : OK;
}

result core_module_load(struct core_module *module, enum stack_class stack_class, void *run, size_t len,
                        struct err *err) {
    // Wasmtime's records of a module are far smaller than its code.
    const size_t records_fraction = 8;
    module->run = run;
    TRY(allocation_probe(len / records_fraction, err));
    wasmtime_error_t *error = cloister_module_load(engine_of(stack_class), run, len, &module->module);
    return error ? engine_failure(error, ERR_INTERNAL, err) : OK;
}

void core_module_end(struct core_module *module) {
    if (module->module) {
        wasmtime_module_delete(TAKE(module->module));
    }
    if (module->run) {
        arena_free(TAKE(module->run), SIZE_MAX);
    }
}
