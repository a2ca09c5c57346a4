// With --wrap=NAME, the linker sends every call of NAME to WRAP(NAME), which can go on to REAL(NAME).
#pragma once

#include <unistd.h>

#define WRAP(name) __wrap_##name
#define REAL(name) __real_##name
// Declares both, with the type of the original.
#define SEAM(name) __typeof__(name) WRAP(name), REAL(name)

__attribute__((noreturn)) SEAM(_exit);
