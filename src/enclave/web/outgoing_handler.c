// What a guest uses to send a request: request-options, `handle`, and the future that it returns.
#include "enclave/guest/wasi_poll.h"
#include "enclave/guest/wasi_table.h"
#include "enclave/web/flight.h"
#include "enclave/web/interfaces.h"
#include "enclave/web/once.h"

#include <stdlib.h>

static void drop_options(void *context, void *object) {
    (void)context;
    free(object);
}

static const struct host_resource options_resource = {"request-options", drop_options};

static result options_construct(const struct host_call *call, struct err *err) {
    struct flight_options *options = calloc(1, sizeof *options);
    REQUIRE_MEMORY(options, err);
    return place_resource(call->result, &options_resource, options, err);
}

static result options_get(const struct host_call *call, struct err *err) {
    const enum flight_timeout *which = call->data;
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &options_resource, &object, err));
    const struct flight_options *options = object;
    if (!options->has_timeout[*which]) {
        return wasi_answer_none(call, err);
    }
    place_unsigned(place_case(call->result, CASE_SOME), options->timeouts[*which]);
    return OK;
}

static result options_set(const struct host_call *call, struct err *err) {
    const enum flight_timeout *which = call->data;
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &options_resource, &object, err));
    struct flight_options *options = object;
    uint32_t is_given = 0;
    struct value given;
    TRY(value_case(host_argument(call, 1), &is_given, &given, err));
    options->has_timeout[*which] = is_given;
    options->timeouts[*which] = is_given ? value_unsigned(given) : 0;
    place_case(call->result, CASE_OK);
    return OK;
}

// clang-format off
#define TIMEOUT(name, which)                                                                                           \
    {"[method]request-options." name "-timeout", "(borrow<request-options>) -> option<u64>", options_get,              \
     .data = &(const enum flight_timeout){which}},                                                                     \
    {"[method]request-options.set-" name "-timeout", "(borrow<request-options>, option<u64>) -> result", options_set,  \
     .data = &(const enum flight_timeout){which}}
// clang-format on

static const struct host_function options_functions[] = {
    {"[constructor]request-options", "() -> own<request-options>", options_construct},
    TIMEOUT("connect", TIMEOUT_CONNECT),
    TIMEOUT("first-byte", TIMEOUT_FIRST_BYTE),
    TIMEOUT("between-bytes", TIMEOUT_BETWEEN_BYTES),
};

const struct host_interface web_options = {
    WEB_TYPES,
    options_functions,
    COUNT_OF(options_functions),
    WASI_RESOURCES(&options_resource),
};

// A future-incoming-response, or its pollable.
struct future {
    struct wasi_pollable pollable;
    struct flight *flight;
    bool has_given;
};

static uint64_t future_ready_at_ns(const struct wasi_pollable *pollable) {
    return flight_has_answer(CONTAINER_OF(pollable, const struct future, pollable)->flight) ? 0 : NO_DEADLINE;
}

static void future_free(struct wasi_pollable *pollable) {
    struct future *future = CONTAINER_OF(pollable, struct future, pollable);
    flight_drop(future->flight);
    free(future);
}

static void drop_future(void *context, void *object) {
    (void)context;
    future_free(&((struct future *)object)->pollable);
}

static const struct host_resource future_resource = {"future-incoming-response", drop_future};

static result future_new(struct flight *flight, struct future **out, struct err *err) {
    *out = malloc(sizeof **out);
    REQUIRE_MEMORY(*out, err);
    **out = (struct future){{future_ready_at_ns, future_free}, flight_hold(flight)};
    return OK;
}

static result future_subscribe(const struct host_call *call, struct err *err) {
    void *object = NULL;
    struct future *watch = NULL;
    TRY(value_resource(host_argument(call, 0), &future_resource, &object, err));
    TRY(future_new(((struct future *)object)->flight, &watch, err));
    return wasi_place_pollable(call->result, &watch->pollable, err);
}

static result future_get(const struct host_call *call, struct err *err) {
    void *object = NULL;
    TRY(value_resource(host_argument(call, 0), &future_resource, &object, err));
    struct future *future = object;
    struct place outcome;
    if (!web_give_once_ready(call->result, flight_has_answer(future->flight), &future->has_given, &outcome)) {
        return OK;
    }
    const struct web_failure *failure = NULL;
    struct message *response = flight_take_answer(future->flight, &failure);
    return response ? place_resource(place_case(outcome, CASE_OK), &incoming_response_resource, response, err)
                    : web_place_failure(place_case(outcome, CASE_ERROR), failure, err);
}

const struct host_interface web_futures = {
    WEB_TYPES,
    WASI_FUNCTIONS({"[method]future-incoming-response.subscribe", "(borrow<future-incoming-response>) -> own<pollable>",
                    future_subscribe},
                   {"[method]future-incoming-response.get",
                    "(borrow<future-incoming-response>) -> option<result<result<own<incoming-response>, " WEB_ERROR_CODE
                    ">>>",
                    future_get, .may_wait = true}),
    WASI_RESOURCES(&future_resource),
};

static result take_options(struct value value, struct flight_options *out, struct err *err) {
    uint32_t is_given = 0;
    DEFER(freep) void *given = NULL;
    TRY(value_case(value, &is_given, &value, err));
    TRY(is_given ? value_resource(value, &options_resource, &given, err) : OK);
    *out = given ? *(struct flight_options *)given : (struct flight_options){0};
    return OK;
}

DEFINE_FREEP(struct flight, flight_drop)

static result handle(const struct host_call *call, struct err *err) {
    TASK_ACTIVITY(ACTIVITY_FETCH);
    struct flight_options options;
    struct message *request = NULL;
    TRY(take_options(host_argument(call, 1), &options, err));
    TRY(message_of(host_argument(call, 0), &request, err));
    DEFER(flight_dropp) struct flight *flight = NULL;
    struct web_failure failure = {0};
    if (failed(flight_start(call->context, request, &options, &flight, &failure))) {
        // A guest is told that its request failed, but not that its own call is over.
        TRY(task_step(0, err));
        web_log_failure(call->context, "an outgoing request", &failure);
        return web_place_failure(place_case(call->result, CASE_ERROR), &failure, err);
    }
    struct future *future = NULL;
    TRY(future_new(flight, &future, err));
    return place_resource(place_case(call->result, CASE_OK), &future_resource, future, err);
}

const struct host_interface web_outgoing_handler = {
    "wasi:http/outgoing-handler@0.2.0",
    WASI_FUNCTIONS({"handle",
                    "(own<outgoing-request>, option<own<request-options>>) -> "
                    "result<own<future-incoming-response>, " WEB_ERROR_CODE ">",
                    handle, .may_wait = true}),
};
