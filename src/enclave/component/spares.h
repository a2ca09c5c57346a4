// Instances that have been put back as they were at their start, kept for their component's next calls, and the image
// of that start. Both are a cache, which the runtime pays for.
#pragma once

#include "base/list.h"
#include "enclave/memory/arena.h"

struct core_module;
struct image;
struct instance;
struct instance_limits;

// A component's. Start from zeroed memory. It may not be moved.
struct spares {
    struct list instances;
    struct image *image;
    struct list_node in_all;  // while it has an image
    uint64_t last_start;      // counted over all components, or 0
    bool is_imaging;
    bool is_hopeless;  // its instances cannot be put back
};

void spares_end(struct spares *spares);

// NULL if there is none that fits the limits.
struct instance *spares_take(struct spares *spares, const struct instance_limits *limits);
// For an instance that has just been started or taken: gets ready to keep it afterwards. It may take steps.
void spares_prepare(struct spares *spares, struct instance *instance);
// Puts back an instance that holds no handles, in steps, and keeps it. If false, free it.
MUST_USE bool spares_keep(struct spares *spares, struct instance *instance);

// Spare instances point into core modules, so call this before unloading one.
void spares_forget_module(const struct core_module *module);

extern struct arena_cache spares_cache;

struct spares_counts {
    uint64_t reuses;
    size_t bytes;
};
struct spares_counts spares_counts(void);
