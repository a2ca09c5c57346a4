// Reads and writes component values where they lie in a guest, with no copy between.
//
// A `value` is something to read and a `place` is somewhere to write. Both are small handles, passed by value, that are
// valid until the host function or callback that was given them returns. Access is in any order. Asking for the wrong
// kind, or an index out of range, is our own bug and aborts; whatever the guest can get wrong fails with ERR_TRAP.
//
// Functions marked "Runs the guest" call its cabi_realloc. They wait like task_step, can fail like any guest call, and
// may move guest memory: slices and pointers into it are dead afterwards, while values and places stay good. Nothing
// else moves it, so those do survive task_step and task_wait. Long strings and byte lists are handled in steps; a
// caller that loops over elements takes its own steps.
#pragma once

#include "enclave/component/type.h"

struct crossing;

struct value {
    const struct type *type;  // NULL for no value, such as an absent payload
    struct crossing *crossing;
    uint64_t address;
};

struct place {
    const struct type *type;  // NULL for nowhere
    struct crossing *crossing;
    uint64_t address;
};

struct value_list {
    struct value first;
    uint32_t count;
};

struct place_list {
    struct place first;
    uint32_t count;
};

bool value_bool(struct value value);
// For u8 to u64, and for flags as bits.
uint64_t value_unsigned(struct value value);
// For s8 to s64.
int64_t value_signed(struct value value);
// For f32 and f64.
double value_float(struct value value);
RESULT value_char(struct value value, uint32_t *scalar, struct err *err);
// For records and tuples.
struct value value_field(struct value value, uint32_t index);
// For variants, enums, options and results. `payload` may be NULL.
RESULT value_case(struct value value, uint32_t *index, struct value *payload, struct err *err);
RESULT value_list(struct value value, struct value_list *list, struct err *err);
struct value value_element(struct value_list list, uint32_t index);
// A list<u8>, as a slice of guest memory.
RESULT value_bytes(struct value value, struct slice *bytes, struct err *err);
// A string as valid UTF-8: a slice of guest memory if the guest uses UTF-8, and otherwise of `spare`, which is cleared
// first and whose limit applies.
RESULT value_string(struct value value, struct buf *spare, struct slice *text, struct err *err);
// The object behind a handle to a host resource. Reading an `own` takes it from the guest, so read it once, and free
// the object. A `borrow` is good until the host function returns.
RESULT value_resource(struct value value, const struct host_resource *resource, void **object, struct err *err);

// Every part of a place must be written before the guest sees it.
void place_bool(struct place place, bool value);
// These keep the low bits: check the range first. place_unsigned also writes flags, and a char that is known to be
// valid.
void place_unsigned(struct place place, uint64_t value);
void place_signed(struct place place, int64_t value);
void place_float(struct place place, double value);
struct place place_field(struct place place, uint32_t index);
// Chooses a case, and returns the place of its payload.
struct place place_case(struct place place, uint32_t index);
// Runs the guest.
RESULT place_list(struct place place, size_t count, struct place_list *list, struct err *err);
// Cuts a list<u8> that place_list has put at `place`. Runs the guest.
RESULT place_list_shorten(struct place place, size_t count, struct place_list *list, struct err *err);
struct place place_element(struct place_list list, uint32_t index);
// The guest memory behind a list<u8>, to fill directly.
uint8_t *place_list_bytes(struct place_list list);
// These two run the guest, so the source must not lie in its memory. `text` must be valid UTF-8.
RESULT place_bytes(struct place place, struct slice bytes, struct err *err);
RESULT place_string(struct place place, struct slice text, struct err *err);
// Gives the guest a handle to `object`. For an `own` the object is the guest's from now on, and is dropped even if
// this fails. ERR_TRAP at the instance's limit on handles.
RESULT place_resource(struct place place, const struct host_resource *resource, void *object, struct err *err);

// Writes a string in pieces. It owns nothing, and its fields are private.
struct string_writer {
    struct place place;
    uint32_t pointer;
    uint32_t capacity;
    uint32_t used;
    uint32_t units_max;
    bool is_wide;
};

// All three run the guest. `bytes_max` bounds the UTF-8 to come; an exact figure saves a call of cabi_realloc.
// Each piece must be valid UTF-8 by itself.
RESULT place_string_begin(struct place place, size_t bytes_max, struct string_writer *writer, struct err *err);
RESULT string_writer_put(struct string_writer *writer, struct slice piece, struct err *err);
RESULT string_writer_end(struct string_writer *writer, struct err *err);
