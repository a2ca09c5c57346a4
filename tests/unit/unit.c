#include "unit.h"

#define TESTS_MAX 256

static struct CMUnitTest tests[TESTS_MAX];
static void (*bodies[TESTS_MAX])(void);
static size_t test_count;
static uint64_t random_state;
static struct err last_err;

struct err *const unit_err = &last_err;

static void run_body(void **state) {
    random_state = 1;
    void (**body)(void) = *state;
    (*body)();
}

void unit_register(const char *name, void (*run)(void)) {
    ASSERT(test_count < TESTS_MAX);
    bodies[test_count] = run;
    tests[test_count] = (struct CMUnitTest){.name = name, .test_func = run_body, .initial_state = &bodies[test_count]};
    test_count++;
}

void unit_expect(result outcome, enum err_code code, const char *words, const char *file, int line) {
    const char *message = failed(outcome) ? unit_err->message : "";
    if (outcome.code != code || !strstr(message, words)) {
        print_error("expected %s \"%s\", got %s \"%s\"\n", err_code_name(code), words, err_code_name(outcome.code),
                    message);
        _fail(file, line);
    }
}

void unit_expect_slice(struct slice actual, const char *expected, const char *file, int line) {
    if (!slice_is(actual, expected)) {
        print_error("expected \"%s\", got \"%s\"\n", expected, PRINTABLE(actual));
        _fail(file, line);
    }
}

// SplitMix64.
uint64_t unit_random(uint64_t bound) {
    uint64_t mixed = random_state += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBU;
    return (mixed ^ mixed >> 31) % bound;
}

int main(void) {
    return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL);
}
