// wasi:http's requests and responses, incoming and outgoing. All four are one struct.
#pragma once

#include "enclave/web/fields.h"
#include "enclave/web/pipe.h"

// A request's method, scheme or authority. Its path may have URL_MAX_BYTES.
#define MESSAGE_PART_MAX_BYTES 320

enum message_part {
    PART_METHOD,
    PART_SCHEME,
    PART_AUTHORITY,
    PART_PATH,
    PART_COUNT,
};

struct message {
    struct fields headers;
    unsigned status;
    struct buf parts[PART_COUNT];
    bool has_part[PART_COUNT];
    // Held for reading. An outgoing message has none until the guest asks for its body.
    struct pipe *body;
    bool has_given_body;
    // If not NULL, `body` is filled only once this has been called.
    result (*open_body)(void *context, struct err *err);
    void *context;
    struct charge charge;
};

extern const struct host_resource incoming_request_resource;
extern const struct host_resource outgoing_request_resource;
extern const struct host_resource incoming_response_resource;
extern const struct host_resource outgoing_response_resource;

// The current task's account pays for it.
RESULT message_new(struct message **out, struct err *err);
void message_free(struct message *message);
DEFINE_FREEP(struct message, message_free)

// `text` must be ASCII.
RESULT message_set_part(struct message *message, enum message_part part, struct slice text, struct err *err);
// Reads a handle to one of the four resources.
RESULT message_of(struct value handle, struct message **out, struct err *err);
