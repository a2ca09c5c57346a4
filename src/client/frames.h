// Reads a streamed reply as the frames of docs/documents.md. Only an `S` frame makes it complete.
#pragma once

#include "client/client.h"

// Start from {.client = …}, once client_start has succeeded.
struct frames {
    struct client *client;
    struct slice unread;
    struct buf frame;  // the head and contents of the one that is arriving
    bool is_given;     // `frame` has been handed out
};

struct frame {
    char kind;  // 0 if none has arrived yet
    struct slice contents;
};

void frames_free(struct frames *frames);
// The frame lasts until the next call. An `E` frame is the error that it describes. Do not read past an `S`.
RESULT frames_next(struct frames *frames, bool may_wait, struct frame *out, struct err *err);
