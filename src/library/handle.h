// What is behind the public handle. Each public function is handle_conclude around one that returns a result.
#pragma once

#include "client/credentials.h"
#include "client/destination.h"
#include "client/docs.h"

enum handle_stream {
    STREAM_NONE,
    STREAM_DOWNLOAD,
    STREAM_SEARCH,
};

struct cloister {
    struct destination destination;
    struct token token;
    bool is_token_named;  // only then do apps get it: a data folder's own token is for managing
    bool is_connected;    // cloister_connect has succeeded
    struct cancel cancel;
    struct err err;

    // A connection that is attested for an app reaches nothing else, so the last app called has its own.
    struct client *manager;
    struct client *caller;
    char *app;

    enum handle_stream stream;
    struct frames frames;
    struct json_object *reply;       // of the last list
    struct cloister_entry *entries;  // they point into it
};

// Starts an operation, with `manager` ready for its request.
RESULT handle_begin(struct cloister *handle, struct err *err);
enum cloister_status handle_conclude(struct cloister *handle, result outcome);
