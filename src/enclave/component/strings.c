// The string functions of value.h. The host's strings are UTF-8, and a guest's are in any of the three encodings.
#include "enclave/component/value.h"

#include "base/utf8.h"
#include "enclave/component/crossing.h"
#include "enclave/task/sliced.h"
#include "enclave/task/task.h"

#include <string.h>

// In the length of a latin1+utf16 string, this bit says that it is UTF-16.
#define UTF16_TAG ((uint32_t)1 << 31)
#define LATIN1_MAX 0xFF
#define HIGH_SURROGATE 0xD800
#define LOW_SURROGATE 0xDC00
#define SURROGATE_MASK 0x3FF
#define SUPPLEMENTARY 0x10000

#define STEP_BYTES (16 * KIB)
#define CHECK_BYTE_COST_NS 1
#define TRANSCODE_BYTE_COST_NS 5

static uint32_t string_alignment(const struct crossing *crossing) {
    return crossing->options->encoding == ENCODING_UTF8 ? 1 : 2;
}

static result check_utf8(struct slice text, struct err *err) {
    while (text.len) {
        struct slice step = utf8_take_step(&text, TASK_STEP_BYTES);
        REQUIRE(utf8_is_valid(step), err, ERR_TRAP, "the guest gave a string that is not valid UTF-8");
        TRY(sandbox_step(step.len * CHECK_BYTE_COST_NS, err));
    }
    return OK;
}

static bool take_latin1(struct slice *in, uint32_t *scalar) {
    uint8_t byte = 0;
    bool is_taken = slice_take_u8(in, &byte);
    *scalar = byte;
    return is_taken;
}

static bool take_utf16(struct slice *in, uint32_t *scalar) {
    uint16_t first = 0;
    uint16_t second = 0;
    if (!slice_take_copy(in, &first, sizeof first)) {
        return false;
    }
    *scalar = first;
    if ((first & ~SURROGATE_MASK) != HIGH_SURROGATE) {
        return unicode_is_scalar(first);
    }
    if (!slice_take_copy(in, &second, sizeof second) || (second & ~SURROGATE_MASK) != LOW_SURROGATE) {
        return false;
    }
    *scalar = SUPPLEMENTARY + ((first & SURROGATE_MASK) << 10 | (second & SURROGATE_MASK));
    return true;
}

static result decode(struct slice in, bool (*take)(struct slice *, uint32_t *), struct buf *out, struct err *err) {
    buf_clear(out);
    while (in.len) {
        UNINITIALIZED uint8_t piece[KIB];
        size_t len = 0;
        while (in.len && len + UTF8_MAX_BYTES <= sizeof piece) {
            uint32_t scalar = 0;
            REQUIRE(take(&in, &scalar), err, ERR_TRAP, "the guest gave a string that is not valid UTF-16");
            len += utf8_encode(scalar, piece + len);
        }
        TRY(sandbox_step(len * TRANSCODE_BYTE_COST_NS, err));
        TRY(sliced_append(out, slice_new(piece, len), "the guest's string", err));
    }
    return OK;
}

result value_string(struct value value, struct buf *spare, struct slice *text, struct err *err) {
    ASSERT(value.type->kind == TYPE_STRING);
    struct crossing *crossing = value.crossing;
    enum string_encoding encoding = crossing->options->encoding;
    uint64_t pointer = crossing_load(crossing, value.address, 4);
    uint64_t len = crossing_load(crossing, value.address + 4, 4);
    bool is_tagged = encoding == ENCODING_LATIN1_OR_UTF16 && len & UTF16_TAG;
    bool is_wide = encoding == ENCODING_UTF16 || is_tagged;
    len = (is_tagged ? len - UTF16_TAG : len) << is_wide;
    TRY(crossing_check(crossing, pointer, len, string_alignment(crossing), "a string", err));
    *text = slice_new(crossing_at(crossing, pointer, len), len);
    if (encoding == ENCODING_UTF8) {
        return check_utf8(*text, err);
    }
    TRY(decode(*text, is_wide ? take_utf16 : take_latin1, spare, err));
    *text = buf_slice(spare);
    return OK;
}

static result resize(struct string_writer *writer, uint64_t capacity, struct err *err) {
    struct crossing *crossing = writer->place.crossing;
    REQUIRE(capacity < UTF16_TAG, err, ERR_TRAP, "a string of 2 GiB or more cannot be passed to a guest");
    TRY(crossing_realloc(crossing, &writer->pointer, writer->capacity, string_alignment(crossing), capacity, err));
    writer->capacity = (uint32_t)capacity;
    return OK;
}

// No encoding takes more code units than UTF-8 does.
result place_string_begin(struct place place, size_t bytes_max, struct string_writer *writer, struct err *err) {
    ASSERT(place.type->kind == TYPE_STRING);
    *writer = (struct string_writer){.place = place,
                                     .units_max = (uint32_t)min_u64(bytes_max, UINT32_MAX),
                                     .is_wide = place.crossing->options->encoding == ENCODING_UTF16};
    return resize(writer, (uint64_t)writer->units_max << writer->is_wide, err);
}

static uint8_t *contents_of(const struct string_writer *writer) {
    return crossing_at(writer->place.crossing, writer->pointer, writer->capacity);
}

// Turns the Latin-1 written so far into UTF-16 where it lies, from the end.
static result widen(struct string_writer *writer, struct err *err) {
    TRY(resize(writer, 2 * (uint64_t)writer->units_max, err));
    uint8_t *contents = contents_of(writer);
    for (size_t i = writer->used; i-- > 0;) {
        contents[2 * i] = contents[i];
        contents[2 * i + 1] = 0;
        if (i % STEP_BYTES == 0) {
            TRY(sandbox_step(STEP_BYTES, err));
        }
    }
    writer->used *= 2;
    writer->is_wide = true;
    return OK;
}

static void put_unit(struct string_writer *writer, uint32_t unit) {
    uint32_t size = writer->is_wide ? 2 : 1;
    ASSERT(size <= writer->capacity - writer->used);
    crossing_store(writer->place.crossing, (uint64_t)writer->pointer + writer->used, size, unit);
    writer->used += size;
}

static result encode(struct string_writer *writer, struct slice text, struct err *err) {
    for (uint32_t scalar = 0; utf8_take(&text, &scalar);) {
        if (scalar > LATIN1_MAX && !writer->is_wide) {
            TRY(widen(writer, err));
        }
        if (scalar < SUPPLEMENTARY) {
            put_unit(writer, scalar);
        } else {
            put_unit(writer, HIGH_SURROGATE | (scalar - SUPPLEMENTARY) >> 10);
            put_unit(writer, LOW_SURROGATE | (scalar & SURROGATE_MASK));
        }
    }
    ASSERT(!text.len);
    return OK;
}

result string_writer_put(struct string_writer *writer, struct slice piece, struct err *err) {
    if (writer->place.crossing->options->encoding == ENCODING_UTF8) {
        ASSERT(piece.len <= writer->capacity - writer->used);
        uint8_t *end = contents_of(writer) + writer->used;
        writer->used += (uint32_t)piece.len;
        return sliced_copy(end, piece, err);
    }
    while (piece.len) {
        struct slice step = utf8_take_step(&piece, STEP_BYTES);
        TRY(encode(writer, step, err));
        TRY(sandbox_step(step.len * TRANSCODE_BYTE_COST_NS, err));
    }
    return OK;
}

result string_writer_end(struct string_writer *writer, struct err *err) {
    if (writer->used < writer->capacity) {
        TRY(resize(writer, writer->used, err));
    }
    struct place place = writer->place;
    uint32_t tag = writer->is_wide && place.crossing->options->encoding == ENCODING_LATIN1_OR_UTF16 ? UTF16_TAG : 0;
    crossing_store(place.crossing, place.address, 4, writer->pointer);
    crossing_store(place.crossing, place.address + 4, 4, writer->used >> writer->is_wide | tag);
    return OK;
}

result place_string(struct place place, struct slice text, struct err *err) {
    struct string_writer writer;
    TRY(place_string_begin(place, text.len, &writer, err));
    TRY(string_writer_put(&writer, text, err));
    return string_writer_end(&writer, err);
}
