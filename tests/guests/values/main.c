#include "values.h"

// An export owns its arguments and gives up its result, so an echo just moves one to the other.
#define ECHO_VALUE(name, type)                                                                                         \
    type exports_values_echo_##name(type value) {                                                                      \
        return value;                                                                                                  \
    }
#define ECHO_POINTER(name, type)                                                                                       \
    void exports_values_echo_##name(type *value, type *ret) {                                                          \
        *ret = *value;                                                                                                 \
    }

ECHO_VALUE(bool, bool)
ECHO_VALUE(u8, uint8_t)
ECHO_VALUE(u16, uint16_t)
ECHO_VALUE(u32, uint32_t)
ECHO_VALUE(u64, uint64_t)
ECHO_VALUE(s8, int8_t)
ECHO_VALUE(s16, int16_t)
ECHO_VALUE(s32, int32_t)
ECHO_VALUE(s64, int64_t)
ECHO_VALUE(f32, float)
ECHO_VALUE(f64, double)
ECHO_VALUE(char, uint32_t)
ECHO_VALUE(enum, values_colour_t)
ECHO_VALUE(flags, values_access_t)
ECHO_POINTER(string, values_string_t)
ECHO_POINTER(bytes, values_list_u8_t)
ECHO_POINTER(strings, values_list_string_t)
ECHO_POINTER(record, values_item_t)
ECHO_POINTER(tuple, values_tuple3_u8_string_f64_t)
ECHO_POINTER(variant, values_shape_t)
ECHO_POINTER(order, values_order_t)

bool exports_values_echo_option(uint32_t *maybe_value, uint32_t *ret) {
    *ret = maybe_value ? *maybe_value : 0;
    return maybe_value != NULL;
}

bool exports_values_echo_result(values_result_u32_string_t *value, uint32_t *ret, values_string_t *err) {
    if (value->is_err) {
        *err = value->val.err;
    } else {
        *ret = value->val.ok;
    }
    return !value->is_err;
}

bool exports_values_echo_bare_result(values_result_void_void_t *value) {
    return !value->is_err;
}

void exports_values_nothing(void) {
}

int32_t exports_values_subtract(int32_t left, int32_t right) {
    return left - right;
}

double exports_values_divide(double left, double right) {
    return left / right;
}

void exports_values_as_string(values_list_u8_t *bytes, values_string_t *ret) {
    *ret = (values_string_t){bytes->ptr, bytes->len};
}

uint32_t exports_test_values_versioned_double(uint32_t value) {
    return value * 2;
}

int32_t plain_negate(int32_t value) {
    return -value;
}
