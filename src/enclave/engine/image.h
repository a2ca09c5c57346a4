// A copy of a linear memory as it was before any call, without its pages of zeros.
#pragma once

#include "base/slice.h"

struct image;

// Takes steps, which never fail. The runtime pays. NULL unless the arena has the room to spare.
struct image *image_new(struct slice memory);
void image_free(struct image *image);
size_t image_cost_bytes(const struct image *image);

// Overwrites the next step of `memory`, from `*position` up to `size` at most, and moves that on. Beyond the image's
// own size it writes zeros. Returns an estimate of the work, for task_pause.
uint64_t image_restore_step(const struct image *image, uint8_t *memory, size_t size, size_t *position);
