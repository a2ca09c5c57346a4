#include "enclave/guest/enclave_os.h"

#include "enclave/task/task.h"

// How much of a string in another encoding is converted. It is above every limit, so that the error names that.
#define SPARE_MAX_BYTES (4 * KIB)

result service_serve(const struct host_call *call, struct err *err) {
    const struct service_handler *handler = call->data;
    struct service service = {call, call->context, place_case(call->result, CASE_OK), buf_with_limit(SPARE_MAX_BYTES)};
    result outcome = handler->run(&service, err);
    buf_free(&service.spare);
    // Tampering ends the call, so that no guest can overlook it.
    if (!failed(outcome) || service.has_guest_failed || outcome.code == ERR_TRAP || outcome.code == ERR_HOST) {
        return outcome;
    }
    struct err refusal = *err;
    // A guest is not told that its own call is over.
    TRY(task_step(0, err));
    return place_string(place_case(call->result, CASE_ERROR), slice_from_text(refusal.message), err);
}

result service_bytes(const struct service *service, uint32_t index, struct slice *bytes, struct err *err) {
    return value_bytes(host_argument(service->call, index), bytes, err);
}

result service_text(struct service *service, uint32_t index, struct slice *text, struct err *err) {
    return value_string(host_argument(service->call, index), &service->spare, text, err);
}

result service_choice(const struct service *service, uint32_t index, uint32_t *choice, struct err *err) {
    return value_case(host_argument(service->call, index), choice, NULL, err);
}

result service_key(struct service *service, struct guest_key *key, struct err *err) {
    struct slice name;
    TRY(service_text(service, 0, &name, err));
    guest_keys_find(service->guest, name, key);
    return OK;
}

result service_in_guest(struct service *service, result outcome) {
    service->has_guest_failed = failed(outcome);
    return outcome;
}

result service_answer(struct service *service, struct slice bytes, struct err *err) {
    return service_in_guest(service, service->ok.type->kind == TYPE_STRING ? place_string(service->ok, bytes, err)
                                                                           : place_bytes(service->ok, bytes, err));
}
