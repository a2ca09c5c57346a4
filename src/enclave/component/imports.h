// What the host offers to guests, as static tables.
//
// A component's imports are linked by name. Versions match by semver: 0.2.x with any 0.2.y, 1.x with any 1.y. An import
// may list only some of an interface's members. A function or resource under `wasi:` that the tables lack still links,
// and traps by name if it is called; any other missing import is an error.
#pragma once

#include "enclave/component/value.h"

struct host_resource {
    const char *name;  // as in WIT, such as "output-stream"; unique among all the host's resources
    // Called when the guest drops its handle, and for the handles left when an instance is freed. It must not wait.
    // NULL if there is nothing to free.
    void (*drop)(void *context, void *object);
};

struct host_call {
    void *context;           // as given to instance_new
    const void *data;        // from the function's table entry
    struct value arguments;  // a record: see host_argument
    struct place result;
};

struct host_function {
    const char *name;  // as in the binary: "get-stdout", "[method]output-stream.write", "[constructor]fields"
    // The guest's type must equal this, so `call` can trust the shape of its values. Spaces mean nothing, and
    // parameters have no names. Share parts by joining string macros.
    //
    //   (u32, list<u8>, borrow<output-stream>) -> result<_, string>       ()       (own<fields>)
    //   option<T>   result   result<T>   result<_, E>   result<T, E>   tuple<A, B>
    //   record{url: string, body: list<u8>}   variant{failed: own<error>, closed}   enum{get, post}   flags{read,
    //   write}
    //
    // Entries may share a name; the first whose signature fits is linked.
    const char *signature;
    // An error ends the guest's call, and comes out of instance_call with its code and message unchanged.
    result (*call)(const struct host_call *call, struct err *err);
    // Set this if the function waits, takes steps, runs the guest (by writing any string or list) or needs more than
    // HOST_FIBER_STACK_BYTES. It then runs on the task's own stack while the guest's fiber is parked. The others run on
    // the fiber, which is cheaper: they must be short, and count their work with task_spend.
    bool may_wait;
    const void *data;  // lets entries share one `call`
};

#define HOST_FIBER_STACK_BYTES (8 * KIB)

struct host_interface {
    const char *name;  // with its version, such as "wasi:io/streams@0.2.0"; "" holds imports outside any interface
    const struct host_function *functions;
    size_t function_count;
    // Those that it defines, and not those that it only uses.
    const struct host_resource *const *resources;
    size_t resource_count;
};

struct host_imports {
    const struct host_interface *const *interfaces;
    size_t count;
};

static inline struct value host_argument(const struct host_call *call, uint32_t index) {
    return value_field(call->arguments, index);
}
