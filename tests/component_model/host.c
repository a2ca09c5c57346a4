// A small host interface, with a resource and with functions of both kinds.
#include "runner.h"

#include "enclave/task/task.h"

#include <stdlib.h>

unsigned wast_live_objects;

static void drop_box(void *context, void *object) {
    (void)context;
    wast_live_objects--;
    free(object);
}

static const struct host_resource box_resource = {"box", drop_box};

static result make_box(const struct host_call *call, struct err *err) {
    uint64_t *box = malloc(sizeof *box);
    REQUIRE_MEMORY(box, err);
    *box = value_unsigned(host_argument(call, 0));
    wast_live_objects++;
    return place_resource(call->result, &box_resource, box, err);
}

static result peek(const struct host_call *call, struct err *err) {
    void *box = NULL;
    TRY(value_resource(host_argument(call, 0), &box_resource, &box, err));
    place_unsigned(call->result, *(uint64_t *)box);
    return OK;
}

// Adds the second box to the first, and frees it.
static result merge(const struct host_call *call, struct err *err) {
    void *kept = NULL;
    void *taken = NULL;
    TRY(value_resource(host_argument(call, 0), &box_resource, &kept, err));
    TRY(value_resource(host_argument(call, 1), &box_resource, &taken, err));
    *(uint64_t *)kept += *(uint64_t *)taken;
    drop_box(NULL, taken);
    return OK;
}

static result count_live(const struct host_call *call, struct err *err) {
    (void)err;
    place_unsigned(call->result, wast_live_objects);
    return OK;
}

static result greet_later(const struct host_call *call, struct err *err) {
    DEFER(buf_free) struct buf spare = buf_with_limit(KIB);
    DEFER(buf_free) struct buf greeting = buf_with_limit(KIB);
    struct slice name;
    TRY(value_string(host_argument(call, 0), &spare, &name, err));
    ASSERT(task_wait(NULL, task_now_ns() + NS_PER_MS, err).code == ERR_TIMEOUT);
    buf_put_text(&greeting, "hello, ");
    buf_put(&greeting, name);
    TRY(buf_finish(&greeting, "the greeting", err));
    return place_string(call->result, buf_slice(&greeting), err);
}

static result refuse(const struct host_call *call, struct err *err) {
    return FAIL(err, ERR_TRAP, "the host refuses %s", (const char *)call->data);
}

static const struct host_function functions[] = {
    {"[constructor]box", "(u32) -> own<box>", make_box},
    {"[method]box.peek", "(borrow<box>) -> u32", peek},
    {"[method]box.merge", "(borrow<box>, own<box>)", merge},
    {"count-live", "() -> u32", count_live},
    {"greet-later", "(string) -> string", greet_later, .may_wait = true},
    {"refuse-now", "()", refuse, .data = "on the fiber"},
    {"refuse-later", "()", refuse, .may_wait = true, .data = "on the task"},
};
static const struct host_resource *const resources[] = {&box_resource};
static const struct host_interface boxes = {"test:host/boxes@0.2.1", functions, COUNT_OF(functions), resources,
                                            COUNT_OF(resources)};
static const struct host_interface *const interfaces[] = {&boxes};

const struct host_imports wast_imports = {interfaces, COUNT_OF(interfaces)};
