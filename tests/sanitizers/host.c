// The host gives the enclave an environment of its own making. This adds the variables that say where reports go.
#include "base/defs.h"

#include <sanitizer/asan_interface.h>
#include <string.h>
#include <unistd.h>

#define VARIABLES_MAX 16

__typeof__(execve) __real_execve, __wrap_execve;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

__attribute__((no_sanitize_address)) int __wrap_execve(const char *path, char *const arguments[], char *const given[]) {
    char *variables[VARIABLES_MAX + 1] = {0};
    size_t count = 0;
    for (; *given; given++) {
        ASSERT(count < VARIABLES_MAX);
        variables[count++] = *given;
    }
    for (char **each = environ; *each; each++) {
        if (starts_with(*each, "ASAN_OPTIONS=") || starts_with(*each, "UBSAN_OPTIONS=")) {
            ASSERT(count < VARIABLES_MAX);
            variables[count++] = *each;
        }
    }
    // The child's frames never return, and their red zones lie in memory that the parent goes on using.
    __asan_handle_no_return();
    return __real_execve(path, arguments, variables);
}
