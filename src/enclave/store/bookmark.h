// Where the latest listings of buckets stopped, so that a later call goes on without counting the keys off again.
// A bookmark only saves time: it is dropped when its bucket changes, or when newer ones need its place.
#pragma once

#include "base/slice.h"

#include <stdint.h>

// Notes that in the bucket whose keys start with `prefix`, the key at `position` is the first from `from` on.
void bookmark_put(struct slice prefix, uint64_t position, struct slice from);
// Removes a bookmark and returns its `from`, which lasts until the task yields. It is empty if there is none.
struct slice bookmark_take(struct slice prefix, uint64_t position);
void bookmarks_drop(struct slice prefix);
