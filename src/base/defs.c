#include "base/defs.h"

#include <stdio.h>
#include <stdlib.h>

void assert_failed(const char *file, int line) {
    (void)fprintf(stderr, "cloister: internal error at %s:%d\n", file, line);
    abort();
}

void freep(void *pointer) {
    free(*(void **)pointer);
}
