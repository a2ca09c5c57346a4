// Requests to the host, each answered by one completion, and the slots that they carry.
// A task that waits for one is suspended like any other. Outside any task, as in the compiling instance, waiting
// sleeps.
#pragma once

#include "abi/messages.h"
#include "base/buf.h"

struct request;

RESULT request_new(struct request **out, struct err *err);
// Never waits. If the host has not answered yet, the request and its slot linger until it does.
void request_free(struct request *request);
DEFINE_FREEP(struct request, request_free)

// Waits for a free slot, which is then the request's until it is freed.
RESULT request_take_slot(struct request *request, uint32_t *slot, struct err *err);
// Whether slots are plentiful, so that reading or writing ahead takes none that another task needs.
bool request_slots_are_spare(void);

// Sends the request, once. The message's id is filled in.
void request_send(struct request *request, struct abi_message message, struct slice payload);
// Asks the host to stop. The completion still comes.
void request_cancel(struct request *request);

struct completion {
    enum abi_status status;  // known to be in range, but only the host's word
    uint64_t count;
    struct slice payload;  // valid until the request is freed
};
// Fails only as task_wait does.
RESULT request_wait(struct request *request, struct completion *out, struct err *err);

// Whether request_wait would return at once.
bool request_is_answered(const struct request *request);

// Sends a request whose outcome nobody needs.
void request_send_and_forget(struct abi_message message, struct slice payload);

// For the loop.
RESULT request_on_done(const struct abi_message *message, struct slice payload, struct err *err);

// Our words for a status, to follow a colon.
const char *abi_status_text(enum abi_status status);
