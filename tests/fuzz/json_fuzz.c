// JSON: the reader against json-c, lowering by types, tagged values, control documents and permissions.
#include "base/utf8.h"
#include "enclave/auth/permissions.h"
#include "enclave/compile/annotations.h"
#include "enclave/json/control.h"
#include "enclave/json/lift.h"
#include "enclave/json/lower.h"
#include "enclave/json/number.h"
#include "enclave/json/tagged.h"
#include "fuzz.h"
#include "guest.h"
#include "types.h"
#include "wire/json_scan.h"
#include "wire/json_write.h"

#include <stdlib.h>

void fuzz_set_up(void) {
    guest_set_up();
}

static void compare_string(struct lookup value, json_object *theirs) {
    struct json_string string;
    struct buf *text = fuzz_buf();
    fuzz_must(lookup_string(value, &string, fuzz_err));
    lookup_put_string(text, string);
    ASSERT(text->len == string.len && utf8_is_valid(buf_slice(text)) && json_string_equals(string, buf_slice(text)));
    // json-c 0.16 turns some characters above U+FFFF into U+FFFD.
    struct slice expected = slice_new(json_object_get_string(theirs), (size_t)json_object_get_string_len(theirs));
    ASSERT(slice_equal(buf_slice(text), expected) || memmem(expected.data, expected.len, "\xEF\xBF\xBD", 3));
}

static void compare_number(struct lookup value) {
    struct slice text;
    char digits[JSON_NUMBER_MAX_BYTES + 1];
    fuzz_must(lookup_text(value, &text, fuzz_err));
    ASSERT(slice_to_text(text, digits, sizeof digits));
    double number = 0;
    ASSERT(!json_number_to_float(text, false, &number) || number == strtod(digits, NULL));
    ASSERT(!json_number_to_float(text, true, &number) || number == strtof(digits, NULL));
    struct json_integer integer;
    ASSERT(!json_number_to_integer(text, &integer) ||
           integer.magnitude == strtoull(digits + (*digits == '-'), NULL, 10));
}

// Each value is given to json-c as the text that we say it has.
static void compare(struct lookup value) {
    struct slice text;
    fuzz_must(lookup_text(value, &text, fuzz_err));
    struct buf *copy = fuzz_buf();
    buf_put(copy, text);
    fuzz_expect_json(copy);
    if (value.kind == JSON_STRING) {
        buf_put_u8(copy, 0);
        DEFER(control_free) json_object *theirs = json_tokener_parse((const char *)copy->data);
        compare_string(value, theirs);
    } else if (value.kind == JSON_NUMBER) {
        compare_number(value);
    }
    struct lookup_walk walk;
    for (fuzz_must(lookup_first(value, &walk, fuzz_err)); walk.has_item; fuzz_must(lookup_next(&walk, fuzz_err))) {
        compare(walk.item);
    }
}

static void reader(struct slice text) {
    struct slice scanned = {0};
    bool has_member = json_scan_member(text, "a", &scanned);
    ASSERT(!json_scan_first(text, &(struct slice){0}) || slice_contains(text, '['));
    struct buf *quoted = fuzz_buf();
    json_string(quoted, text);
    fuzz_expect_json(quoted);
    DEFER(control_free) json_object *control = NULL;
    fuzz_try(control_parse(text, &control, fuzz_err));
    if (!fuzz_ok(json_check(text, fuzz_err))) {
        return;
    }
    struct lookup root;
    struct lookup member;
    struct slice found;
    fuzz_must(lookup_root(text, &root, fuzz_err));
    compare(root);
    if (has_member && fuzz_ok(lookup_member(root, SLICE("a"), &member, fuzz_err))) {
        fuzz_must(lookup_text(member, &found, fuzz_err));
        ASSERT(slice_equal(found, scanned));
    }
    fuzz_try(annotations_from_json(root, fuzz_buf(), fuzz_err));
}

static void permissions(struct slice text) {
    DEFER(rule_free) struct rule rule = {0};
    DEFER(rule_free) struct rule again = {0};
    if (!fuzz_ok(permissions_parse(text, &rule, fuzz_err))) {
        return;
    }
    struct buf *written[] = {fuzz_buf(), fuzz_buf()};
    permissions_put_json(&rule, written[0]);
    fuzz_expect_json(written[0]);
    if (fuzz_ok(permissions_parse(buf_slice(written[0]), &again, fuzz_err))) {
        permissions_put_json(&again, written[1]);
        ASSERT(slice_equal(buf_slice(written[0]), buf_slice(written[1])));
    }
}

struct lowering {
    bool is_tagged;
    const struct type *parameters;
    struct lookup given;
};

// What was lowered is a valid value. Its JSON can be lowered again, and stays the same.
static void lower(struct crossing *crossing, void *context) {
    const struct lowering *lowering = context;
    struct place place = {lowering->parameters, crossing, 0};
    struct value value = {lowering->parameters, crossing, 0};
    struct buf *lifted[] = {fuzz_buf(), fuzz_buf()};
    struct lookup given = lowering->given;
    for (size_t round = 0; round < COUNT_OF(lifted); round++) {
        result outcome =
            (lowering->is_tagged && !round ? json_lower_tagged : json_lower_arguments)(given, place, fuzz_err);
        fuzz_must(round && outcome.code == ERR_MALFORMED ? outcome : OK);
        if (!fuzz_ok(outcome)) {
            return;
        }
        outcome = json_lift_bare(value, lifted[round], fuzz_err);
        ASSERT(outcome.code != ERR_TRAP);
        if (!fuzz_ok(outcome) || !fuzz_ok(lookup_checked_object(buf_slice(lifted[round]), "it", &given, fuzz_err))) {
            return;
        }
    }
    ASSERT(slice_equal(buf_slice(lifted[0]), buf_slice(lifted[1])));
}

// A byte of options, the type of the parameter `a`, and the arguments.
static void arguments(struct slice in) {
    uint8_t options = fuzz_u8(&in);
    struct slice letters = fuzz_part(&in);
    struct lowering lowering = {options & 4, types_as_parameter(types_take(&letters))};
    if (!lowering.parameters->has_handles && fuzz_ok(json_check(in, fuzz_err)) &&
        fuzz_ok(lookup_root(in, &lowering.given, fuzz_err)) &&
        lowering.given.kind == (lowering.is_tagged ? JSON_ARRAY : JSON_OBJECT)) {
        guest_visit(options & 3, lower, &lowering);
    }
}

void fuzz_one(struct slice in) {
    uint8_t choice = fuzz_u8(&in) % 3;
    if (choice == 2) {
        fuzz_in_task(arguments, in, NULL);
    } else {
        (choice ? permissions : reader)(fuzz_copy(in));
    }
}
