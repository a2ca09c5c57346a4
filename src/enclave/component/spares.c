#include "enclave/component/spares.h"

#include "enclave/component/running.h"
#include "enclave/engine/rewind.h"

#define BUDGET_FRACTION 4
// Their small runs lie among the heap's slabs, and many of them would spread those over the arena.
#define BUDGET_FOR_EACH_BYTES MIB
#define COUNT_MAX 1024

// Both have the longest unused first.
static struct list all_instances;
static struct list all_images;
static struct spares_counts counts;

static void unlist(struct instance *instance) {
    list_remove(&instance->spare.in_component);
    list_remove(&instance->spare.in_all);
    counts.bytes -= instance->spare.bytes;
}

static void drop_instance(struct instance *instance) {
    unlist(instance);
    instance_free(instance);
}

static void drop_image(struct spares *spares) {
    list_remove(&spares->in_all);
    counts.bytes -= image_cost_bytes(spares->image);
    image_free(TAKE(spares->image));
}

static bool shrink(void) {
    if (all_instances.first) {
        drop_instance(CONTAINER_OF(all_instances.first, struct instance, spare.in_all));
    } else if (all_images.first) {
        drop_image(CONTAINER_OF(all_images.first, struct spares, in_all));
    } else {
        return false;
    }
    return true;
}

struct arena_cache spares_cache = {.shrink = shrink};

static size_t most_bytes(void) {
    return arena_budget_bytes() / BUDGET_FRACTION;
}

static size_t most_count(void) {
    return min_u64(arena_budget_bytes() / BUDGET_FOR_EACH_BYTES, COUNT_MAX);
}

static void count_in(size_t bytes) {
    counts.bytes += bytes;
    if (all_images.count > most_count()) {
        drop_image(CONTAINER_OF(all_images.first, struct spares, in_all));
    }
    if (all_instances.count > most_count()) {
        shrink();
    }
    while (counts.bytes > most_bytes() && shrink()) {
    }
}

void spares_end(struct spares *spares) {
    LIST_EACH (instance, &spares->instances, struct instance, spare.in_component) {
        drop_instance(instance);
    }
    if (spares->image) {
        drop_image(spares);
    }
}

static bool runs_module(const struct component *component, const struct core_module *module) {
    for (uint32_t i = 0; i < component->module_count; i++) {
        if (component->modules[i].module == module->module) {
            return true;
        }
    }
    return false;
}

void spares_forget_module(const struct core_module *module) {
    LIST_EACH (instance, &all_instances, struct instance, spare.in_all) {
        if (runs_module(instance->component, module)) {
            drop_instance(instance);
        }
    }
}

struct instance *spares_take(struct spares *spares, const struct instance_limits *limits) {
    // The newest is the likeliest to be in the CPU's caches.
    struct instance *instance = LIST_ENTRY_OF(spares->instances.last, struct instance, spare.in_component);
    if (!instance) {
        return NULL;
    }
    unlist(instance);
    if (!rewind_unshelve(&instance->sandbox, instance_sandbox_limits(limits))) {
        instance_free(instance);
        return NULL;
    }
    counts.reuses++;
    return instance;
}

static void take_image(struct spares *spares, const struct instance *instance) {
    spares->is_imaging = true;
    spares->image = image_new(rewind_memory(&instance->sandbox));
    spares->is_imaging = false;
    if (spares->image) {
        list_push(&all_images, &spares->in_all);
        count_in(image_cost_bytes(spares->image));
    }
}

void spares_prepare(struct spares *spares, struct instance *instance) {
    struct sandbox *sandbox = &instance->sandbox;
    static uint64_t starts;
    // An app that is seldom called would lose its spare before it came again.
    bool is_frequent = spares->last_start && starts - spares->last_start < most_count();
    spares->last_start = ++starts;
    if (!is_frequent || spares->is_hopeless || sandbox->memory_bytes > most_bytes() / 2) {
        return;
    }
    if (!sandbox->mark.state &&
        !rewind_mark(sandbox, instance->core_instances, instance->component->lengths[PLAN_CORE_INSTANCES])) {
        spares->is_hopeless = !sandbox->refusal.code;
    } else if (!spares->image && !spares->is_imaging) {
        take_image(spares, instance);
    }
}

bool spares_keep(struct spares *spares, struct instance *instance) {
    if (!spares->image || !rewind_is_possible(&instance->sandbox) || !rewind_run(&instance->sandbox, &spares->image)) {
        return false;
    }
    if (spares->image) {
        list_remove(&spares->in_all);
        list_push(&all_images, &spares->in_all);
    }
    instance_forget_call(instance);
    instance->spare.bytes = rewind_shelve(&instance->sandbox) + instance_record_bytes(instance->component);
    list_push(&spares->instances, &instance->spare.in_component);
    list_push(&all_instances, &instance->spare.in_all);
    count_in(instance->spare.bytes);
    return true;
}

struct spares_counts spares_counts(void) {
    return counts;
}
