#include "teller.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void exports_test_teller_drawer_open(teller_string_t *ret) {
    teller_string_dup(ret, "opened");
}

uint32_t exports_test_teller_drawer_tally(void) {
    return 2;
}

uint32_t exports_teller_tally(void) {
    return 1;
}

bool exports_teller_variable(teller_string_t *name, uint32_t *maybe_after_millis, teller_string_t *ret) {
    if (maybe_after_millis) {
        usleep(*maybe_after_millis * 1000);
    }
    char *text = strndup((const char *)name->ptr, name->len);
    const char *value = text ? getenv(text) : NULL;
    free(text);
    if (value) {
        teller_string_dup(ret, value);
    }
    return value != NULL;
}
