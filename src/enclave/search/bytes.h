// The inner loops of searching, with AVX2 where the CPU has it.
#pragma once

#include "base/slice.h"

#define NOT_FOUND SIZE_MAX

// Where `needle`, which is not empty, first starts in `text`. Takes linear time, and adds an estimate to `cost_ns`.
size_t bytes_find(struct slice text, struct slice needle, uint64_t *cost_ns);
size_t bytes_count(struct slice text, uint8_t byte);

// Replaces each byte that is no part of a UTF-8 character with 0xFF. Stops before a character that the end cuts short,
// and returns how far it came.
size_t bytes_mark_invalid(uint8_t *text, size_t len);
