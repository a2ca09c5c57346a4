#include "unit.h"

#include "enclave/component/layout.h"
#include "enclave/component/link.h"

static const struct type *make(enum type_kind kind, uint32_t count, const struct type *const *parts) {
    static struct type types[64];
    static struct member members[1024];
    static size_t type_count;
    static size_t member_count;
    assert_true(type_count < COUNT_OF(types) && member_count + count <= COUNT_OF(members));
    struct type *type = &types[type_count++];
    struct member *own = &members[member_count];
    member_count += count;
    *type = (struct type){.kind = kind, .member_count = count};
    for (uint32_t i = 0; i < count; i++) {
        own[i] = (struct member){SLICE("m"), parts ? parts[i] : NULL};
    }
    assert_true(type_lay_out(type, own));
    return type;
}

#define PLAIN(kind) make(TYPE_##kind, 0, NULL)
#define OF(kind, ...)                                                                                                  \
    make(TYPE_##kind, COUNT_OF(((const struct type *[]){__VA_ARGS__})), (const struct type *[]){__VA_ARGS__})

TEST(layout_pads_fields_to_their_alignment) {
    const struct type *record = OF(RECORD, PLAIN(U8), PLAIN(U64), PLAIN(STRING), PLAIN(U16));
    assert_int_equal(record->members[1].offset, 8);
    assert_int_equal(record->members[3].offset, 24);
    assert_int_equal(record->size, 32);
    assert_int_equal(record->flat_count, 5);
}

TEST(layout_widens_discriminants_and_flags_with_their_count) {
    assert_int_equal(make(TYPE_ENUM, 256, NULL)->size, 1);
    assert_int_equal(make(TYPE_ENUM, 257, NULL)->size, 2);
    assert_int_equal(make(TYPE_FLAGS, 8, NULL)->size, 1);
    assert_int_equal(make(TYPE_FLAGS, 9, NULL)->size, 2);
    assert_int_equal(make(TYPE_FLAGS, 17, NULL)->size, 4);
}

TEST(layout_joins_the_core_types_of_cases) {
    const struct type *floats = OF(TUPLE, PLAIN(F32), PLAIN(F32), PLAIN(F64));
    const struct type *variant = OF(VARIANT, NULL, floats, OF(TUPLE, PLAIN(U8), PLAIN(F64)));
    struct core_signature signature = signature_of_lifted(&(struct function_type){OF(RECORD, variant)});
    const uint8_t expected[] = {CORE_I32, CORE_I32, CORE_I64, CORE_F64};
    assert_int_equal(signature.parameter_count, sizeof expected);
    assert_memory_equal(signature.parameters, expected, sizeof expected);
}

TEST(layout_spills_the_seventeenth_parameter_and_the_second_result) {
    const struct type *text = PLAIN(STRING);
    const struct type *sixteen = OF(RECORD, text, text, text, text, text, text, text, text);
    assert_int_equal(signature_of_lifted(&(struct function_type){sixteen, text}).result_count, 1);
    assert_int_equal(signature_of_lowered(&(struct function_type){sixteen, text}).result_count, 0);
    assert_int_equal(signature_of_lowered(&(struct function_type){sixteen, text}).parameter_count, 17);
    assert_int_equal(signature_of_lowered(&(struct function_type){OF(RECORD, sixteen, PLAIN(U8))}).parameter_count, 1);
}

TEST(type_prints_as_signatures_are_written) {
    const struct type *byte = PLAIN(U8);
    const struct type *parameters = OF(RECORD, OF(LIST, byte), OF(OPTION, NULL, byte), OF(VARIANT, byte, NULL),
                                       OF(RESULT, NULL, NULL), OF(TUPLE, byte, byte));
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    function_type_print(&(struct function_type){parameters, OF(RESULT, NULL, byte)}, &text);
    EXPECT_SLICE(buf_slice(&text), "(list<u8>, option<u8>, variant{m: u8, m}, result, tuple<u8, u8>) -> result<_, u8>");
}

TEST(link_matches_versions_by_semver) {
    static const struct {
        const char *a;
        const char *b;
        bool match;
    } cases[] = {
        {"a:b/c@0.2.0", "a:b/c@0.2.12", true},
        {"a:b/c@0.2.0", "a:b/c@0.20.0", false},
        {"a:b/c@1.0.0", "a:b/c@1.9.3", true},
        {"a:b/c@1.0.0", "a:b/c@10.0.0", false},
        {"a:b/c@0.0.1", "a:b/c@0.0.2", false},
        {"a:b/c@0.0.1", "a:b/c@0.0.1+build-7", true},
        {"a:b/c@0.2.0", "a:b/c@0.2.0-rc1", false},
        {"a:b/c@0.2.0-rc1", "a:b/c@0.2.0-rc1", true},
        {"a:b/c@0.2.0", "a:b/d@0.2.0", false},
        {"a:b/c@0.2.0", "a:b/c", false},
        {"a:b/c", "a:b/c", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(link_names_match(slice_from_text(cases[i].a), slice_from_text(cases[i].b)), cases[i].match);
    }
}
