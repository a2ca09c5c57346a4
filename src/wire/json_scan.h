// Finds the text of a value inside JSON, without building a tree: a result may be large, and its numbers must reach the
// user digit for digit. It does not validate. On any input it stays within bounds, in linear time and constant space.
#pragma once

#include "base/slice.h"

// `key` is compared as written, so it must need no escapes. False if `object` has no such member.
MUST_USE bool json_scan_member(struct slice object, const char *key, struct slice *value);
// False if `array` is empty, or no array.
MUST_USE bool json_scan_first(struct slice array, struct slice *value);
