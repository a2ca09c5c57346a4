#include "enclave/component/snapshot.h"

#include "enclave/component/binary.h"
#include "enclave/engine/engine.h"

// With less code than this, there is nothing worth sharing.
#define MIN_CODE_BYTES (64 * KIB)
// Either part is smaller than the whole, but for a few bytes.
#define ADDED_MAX_BYTES 64
#define KIND_MEMORY 2

static void put_number(struct buf *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        buf_put_u8(out, (uint8_t)(number | 0x80));
    }
    buf_put_u8(out, (uint8_t)number);
}

static void put_section(struct buf *out, enum core_section id, struct slice contents) {
    buf_put_u8(out, (uint8_t)id);
    put_number(out, contents.len);
    buf_put(out, contents);
}

static struct buf begin_module(struct slice whole) {
    struct buf out = buf_with_limit(whole.len + ADDED_MAX_BYTES);
    buf_put(&out, slice_take_up_to(&whole, BINARY_PREAMBLE_BYTES));
    return out;
}

static bool imports_a_memory(struct slice module) {
    struct binary imports = {binary_core_section(module, CORE_SECTION_IMPORT)};
    for (uint32_t left = binary_count(&imports); left; left--) {
        binary_sized(&imports);
        binary_sized(&imports);
        if (binary_accept(&imports, KIND_MEMORY)) {
            return true;
        }
        binary_skip_core_import_type(&imports);
    }
    return false;
}

static result build_memory(struct slice module, struct buf *out, struct err *err) {
    *out = begin_module(module);
    put_section(out, CORE_SECTION_MEMORY, binary_core_section(module, CORE_SECTION_MEMORY));
    put_section(out, CORE_SECTION_EXPORT, SLICE("\1\6" SNAPSHOT_MEMORY_NAME "\2\0"));
    put_section(out, CORE_SECTION_DATA, binary_core_section(module, CORE_SECTION_DATA));
    return buf_finish(out, "the module's memory", err);
}

// The import asks for a round number of pages, so that apps whose heaps differ in size still get the same code.
static result build_imports(struct slice module, uint32_t pages, struct buf *out, struct err *err) {
    struct binary imports = {binary_core_section(module, CORE_SECTION_IMPORT)};
    put_number(out, (uint64_t)binary_count(&imports) + 1);
    buf_put(out, imports.rest);
    buf_put(out, SLICE("\0\6" SNAPSHOT_MEMORY_NAME "\2\0"));
    put_number(out, pages ? 1U << (31 - __builtin_clz(pages)) : 0);
    return buf_finish(out, "the module's imports", err);
}

static result build_code(struct slice module, uint32_t pages, struct buf *out, struct err *err) {
    DEFER(buf_free) struct buf imports = buf_with_limit(module.len);
    TRY(build_imports(module, pages, &imports, err));
    *out = begin_module(module);
    for (struct binary sections = binary_sections(module); sections.rest.len;) {
        enum core_section id = binary_byte(&sections);
        struct slice contents = binary_sized(&sections);
        if (id != CORE_SECTION_IMPORT && id != CORE_SECTION_MEMORY && id != CORE_SECTION_DATA_COUNT &&
            id != CORE_SECTION_DATA) {
            put_section(out, id, contents);
        }
        // A module with code has types, and its imports come next.
        if (id == CORE_SECTION_TYPE) {
            put_section(out, CORE_SECTION_IMPORT, buf_slice(&imports));
        }
    }
    return buf_finish(out, "the module's code", err);
}

result snapshot_split(struct slice module, struct snapshot *out, struct err *err) {
    struct binary memories = {binary_core_section(module, CORE_SECTION_MEMORY)};
    if (binary_core_section(module, CORE_SECTION_DATA).len < SNAPSHOT_MIN_DATA_BYTES ||
        binary_core_section(module, CORE_SECTION_CODE).len < MIN_CODE_BYTES || binary_count(&memories) != 1 ||
        imports_a_memory(module)) {
        return OK;
    }
    TRY(build_memory(module, &out->memory, err));
    TRY(build_code(module, binary_limits(&memories), &out->code, err));
    // The parts do not stand alone if the code names a data segment, or if a segment's offset is a global.
    struct err cause;
    if (failed(engine_validate(buf_slice(&out->memory), &cause)) ||
        failed(engine_validate(buf_slice(&out->code), &cause))) {
        snapshot_free(out);
    }
    return OK;
}

void snapshot_free(struct snapshot *snapshot) {
    buf_free(&snapshot->memory);
    buf_free(&snapshot->code);
    *snapshot = (struct snapshot){0};
}
