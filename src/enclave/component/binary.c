#include "enclave/component/binary.h"

#include "enclave/memory/arena.h"

#define WASM_PAGE_BYTES (64 * KIB)
#define INSTANCE_RECORD_BYTES KIB
// For each import, function, global, export or segment.
#define ENTRY_RECORD_BYTES 32
#define TABLE_RECORD_BYTES 256

void binary_fail(struct binary *in) {
    *in = (struct binary){.has_failed = true};
}

uint8_t binary_byte(struct binary *in) {
    uint8_t byte = 0;
    if (!slice_take_u8(&in->rest, &byte)) {
        binary_fail(in);
    }
    return byte;
}

bool binary_accept(struct binary *in, uint8_t byte) {
    bool is_next = in->rest.len && in->rest.data[0] == byte;
    if (is_next) {
        binary_byte(in);
    }
    return is_next;
}

uint32_t binary_u32(struct binary *in) {
    uint64_t value = 0;
    // A 32-bit limit may be padded to the length of a 64-bit one.
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = binary_byte(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80 && value <= UINT32_MAX) {
            return (uint32_t)value;
        }
    }
    binary_fail(in);
    return 0;
}

uint32_t binary_count(struct binary *in) {
    uint32_t count = binary_u32(in);
    if (count > in->rest.len) {
        binary_fail(in);
        return 0;
    }
    return count;
}

struct slice binary_sized(struct binary *in) {
    uint32_t len = binary_count(in);
    return slice_take_up_to(&in->rest, len);
}

result binary_finish(const struct binary *in, struct err *err) {
    REQUIRE(!in->has_failed, err, ERR_UNSUPPORTED, "the component uses an encoding that is newer than WASI 0.2");
    return OK;
}

struct binary binary_sections(struct slice wasm) {
    slice_take_up_to(&wasm, BINARY_PREAMBLE_BYTES);
    return (struct binary){wasm};
}

uint32_t binary_limits(struct binary *in) {
    uint8_t flags = binary_byte(in);
    uint32_t minimum = binary_u32(in);
    if (flags == 1) {
        binary_u32(in);
    } else if (flags) {
        binary_fail(in);
    }
    return minimum;
}

static void skip_core_value_type(struct binary *in) {
    const uint8_t nullable_reference = 0x63;
    binary_accept(in, nullable_reference);
    binary_byte(in);
}

uint32_t binary_table_type(struct binary *in) {
    skip_core_value_type(in);
    return binary_limits(in);
}

void binary_skip_core_import_type(struct binary *in) {
    switch (binary_byte(in)) {
    case 0:  // function
        binary_u32(in);
        break;
    case 1:
        binary_table_type(in);
        break;
    case 2:  // memory
        binary_limits(in);
        break;
    case 3:  // global
        skip_core_value_type(in);
        binary_byte(in);
        break;
    default:
        binary_fail(in);
    }
}

static void skip_core_function_type(struct binary *in) {
    if (!binary_accept(in, 0x60)) {
        binary_fail(in);
    }
    for (int list = 0; list < 2; list++) {
        for (uint32_t left = binary_count(in); left; left--) {
            skip_core_value_type(in);
        }
    }
}

static void skip_module_declaration(struct binary *in) {
    switch (binary_byte(in)) {
    case 0:  // import
        binary_sized(in);
        binary_sized(in);
        binary_skip_core_import_type(in);
        break;
    case 1:
        skip_core_function_type(in);
        break;
    case 2:  // outer alias
        binary_byte(in);
        binary_byte(in);
        binary_u32(in);
        binary_u32(in);
        break;
    case 3:  // export
        binary_sized(in);
        binary_skip_core_import_type(in);
        break;
    default:
        binary_fail(in);
    }
}

void binary_skip_core_type(struct binary *in) {
    const uint8_t module_type = 0x50;
    if (!binary_accept(in, module_type)) {
        skip_core_function_type(in);
        return;
    }
    for (uint32_t left = binary_count(in); left; left--) {
        skip_module_declaration(in);
    }
}

struct slice binary_core_section(struct slice module, enum core_section wanted) {
    for (struct binary sections = binary_sections(module); sections.rest.len;) {
        enum core_section id = binary_byte(&sections);
        struct slice contents = binary_sized(&sections);
        if (id == wanted) {
            return contents;
        }
    }
    return SLICE("\0");
}

static void summarize_section(enum core_section id, struct binary *in, struct module_summary *out) {
    switch (id) {
    case CORE_SECTION_IMPORT:
        out->imports = *in;
        // An import is recorded by Wasmtime, and by us.
        out->record_bytes += (uint64_t)binary_count(in) * 2 * ENTRY_RECORD_BYTES;
        break;
    case CORE_SECTION_FUNCTION:
    case CORE_SECTION_GLOBAL:
    case CORE_SECTION_DATA:
        out->record_bytes += (uint64_t)binary_count(in) * ENTRY_RECORD_BYTES;
        break;
    case CORE_SECTION_ELEMENT:
        // Each byte can be an element of a passive segment, which every instance copies.
        out->record_bytes += in->rest.len * ENTRY_RECORD_BYTES / 2;
        break;
    case CORE_SECTION_TABLE:
        for (uint32_t left = binary_count(in); left; left--) {
            out->table_elements += binary_table_type(in);
            out->record_bytes += TABLE_RECORD_BYTES;
        }
        break;
    case CORE_SECTION_MEMORY:
        for (uint32_t left = binary_count(in); left; left--) {
            out->memory_bytes += max_u64(binary_limits(in) * WASM_PAGE_BYTES, ARENA_PAGE_BYTES);
        }
        break;
    default:
        break;
    }
}

result binary_summarize_module(struct slice module, struct module_summary *out, struct err *err) {
    *out = (struct module_summary){.imports = {SLICE("\0")}, .record_bytes = INSTANCE_RECORD_BYTES};
    struct binary sections = binary_sections(module);
    while (sections.rest.len) {
        enum core_section id = binary_byte(&sections);
        struct binary section = {binary_sized(&sections)};
        summarize_section(id, &section, out);
        TRY(binary_finish(&section, err));
    }
    return binary_finish(&sections, err);
}
