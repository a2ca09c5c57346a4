// Reads WebAssembly's binary encoding. The input has been validated, so a failure means a construct that we do not
// know. It sticks, and makes every later read return zero: read freely, then check binary_finish once.
#pragma once

#include "base/err.h"
#include "base/slice.h"

#define BINARY_PREAMBLE_BYTES 8

struct binary {
    struct slice rest;
    bool has_failed;
};

void binary_fail(struct binary *in);
uint8_t binary_byte(struct binary *in);
// Takes the next byte only if it is `byte`.
bool binary_accept(struct binary *in, uint8_t byte);
uint32_t binary_u32(struct binary *in);
// The length of a vector, which is at most the number of bytes left.
uint32_t binary_count(struct binary *in);
// A name, or the contents of a section.
struct slice binary_sized(struct binary *in);
RESULT binary_finish(const struct binary *in, struct err *err);

// The sections of a module or a component.
struct binary binary_sections(struct slice wasm);

enum core_section {
    CORE_SECTION_CUSTOM = 0,
    CORE_SECTION_TYPE = 1,
    CORE_SECTION_IMPORT = 2,
    CORE_SECTION_FUNCTION = 3,
    CORE_SECTION_TABLE = 4,
    CORE_SECTION_MEMORY = 5,
    CORE_SECTION_GLOBAL = 6,
    CORE_SECTION_EXPORT = 7,
    CORE_SECTION_ELEMENT = 9,
    CORE_SECTION_CODE = 10,
    CORE_SECTION_DATA = 11,
    CORE_SECTION_DATA_COUNT = 12,
};
// The contents of a core module's section. One that is missing reads as an empty vector.
struct slice binary_core_section(struct slice module, enum core_section wanted);

// These return the minimum size.
uint32_t binary_limits(struct binary *in);
uint32_t binary_table_type(struct binary *in);
void binary_skip_core_import_type(struct binary *in);
// A function type or a module type.
void binary_skip_core_type(struct binary *in);

// What each instance of a core module takes.
struct module_summary {
    struct binary imports;  // the contents of the import section
    uint64_t memory_bytes;
    uint64_t table_elements;
    uint64_t record_bytes;  // a bound on Wasmtime's own records
};
RESULT binary_summarize_module(struct slice module, struct module_summary *out, struct err *err);
