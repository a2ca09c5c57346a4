#include "library/handle.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const option_names[] = {
    "data", "url",        "mrenclave", "collateral", "collateral-ca", "accept-tcb", "allow-simulated",
    "ca",   "token-file", "token",
};

// By our own code. Any other failure is CLOISTER_FAILED.
static const enum cloister_status statuses[] = {
    [ERR_MALFORMED] = CLOISTER_INVALID,
    [ERR_UNSUPPORTED] = CLOISTER_INVALID,
    [ERR_LIMIT] = CLOISTER_LIMIT,
    [ERR_BUSY] = CLOISTER_BUSY,
    [ERR_NOT_FOUND] = CLOISTER_NOT_FOUND,
    [ERR_CONFLICT] = CLOISTER_CONFLICT,
    [ERR_UNAUTHENTICATED] = CLOISTER_UNAUTHENTICATED,
    [ERR_DENIED] = CLOISTER_DENIED,
    [ERR_LOCKED] = CLOISTER_LOCKED,
    [ERR_TIMEOUT] = CLOISTER_TIMEOUT,
    [ERR_CANCELLED] = CLOISTER_CANCELLED,
    [ERR_CLOSED] = CLOISTER_DISCONNECTED,
    [ERR_TLS] = CLOISTER_UNVERIFIED,
};

static void hang_up(struct client **client) {
    client_closep(client);
    *client = NULL;
}

static void drop_unless_reusable(struct client **client) {
    if (*client && !client_is_reusable(*client)) {
        hang_up(client);
    }
}

void cloister_docs_stop(struct cloister *handle) {
    if (handle->stream != STREAM_NONE) {
        hang_up(&handle->manager);
        handle->stream = STREAM_NONE;
    }
}

enum cloister_status handle_conclude(struct cloister *handle, result outcome) {
    if (!failed(outcome)) {
        return CLOISTER_OK;
    }
    // The server learns that a request has been abandoned only from its connection.
    cloister_docs_stop(handle);
    drop_unless_reusable(&handle->manager);
    drop_unless_reusable(&handle->caller);
    if (cancel_lower(&handle->cancel)) {
        outcome = FAIL(&handle->err, ERR_CANCELLED, "cancelled");
    }
    return outcome.code < COUNT_OF(statuses) && statuses[outcome.code] ? statuses[outcome.code] : CLOISTER_FAILED;
}

static result begin(struct cloister *handle, const char *app, struct client **client, struct err *err) {
    REQUIRE(handle->is_connected, err, ERR_CLOSED, "this handle has never been connected");
    cancel_lower(&handle->cancel);
    cloister_docs_stop(handle);
    drop_unless_reusable(client);
    if (*client) {
        return OK;
    }
    destination_pin_app(&handle->destination, app);
    const char *token = !app || handle->is_token_named ? handle->token.text : NULL;
    return destination_open(&handle->destination, app, token, client, err);
}

result handle_begin(struct cloister *handle, struct err *err) {
    return begin(handle, NULL, &handle->manager, err);
}

static result check_option(const struct cloister_option *option, struct err *err) {
    struct slice name = slice_from_text(option->name);
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(option_names); i++) {
        is_known = is_known || slice_is(name, option_names[i]);
    }
    REQUIRE(is_known, err, ERR_MALFORMED, "there is no option '%s'", PRINTABLE(name));
    REQUIRE(option->value && *option->value, err, ERR_MALFORMED, "the option %s needs a value", option->name);
    // Or "false" would switch it on.
    REQUIRE(!slice_is(name, "allow-simulated") || strcmp(option->value, "true") == 0, err, ERR_MALFORMED,
            "the option allow-simulated takes only the value true");
    return OK;
}

static result find_token(struct cloister *handle, const struct cloister_option *options, struct err *err) {
    const struct destination *destination = &handle->destination;
    const char *given = destination_option(options, "token");
    handle->is_token_named = given || *destination->profile.token_file.text;
    if (given) {
        REQUIRE(slice_to_text(slice_trim(slice_from_text(given)), handle->token.text, sizeof handle->token.text), err,
                ERR_LIMIT, "the token is longer than the limit of %zu bytes", sizeof handle->token.text - 1);
        return OK;
    }
    // Public apps can be called without one.
    if (!handle->is_token_named && !destination->folder) {
        return OK;
    }
    struct path path;
    TRY(destination_token_file(destination, &path, err));
    bool is_readable = handle->is_token_named || access(path.text, R_OK) == 0;
    return is_readable ? credentials_read_token(path.text, &handle->token, err) : OK;
}

static result connect_first(struct cloister *handle, const struct cloister_option *options, struct err *err) {
    TRY(cancel_init(&handle->cancel, err));
    for (const struct cloister_option *option = options; option->name; option++) {
        TRY(check_option(option, err));
    }
    TRY(destination_resolve(options, NULL, &handle->destination, err));
    TRY(find_token(handle, options, err));
    handle->destination.folder = NULL;  // it is the caller's string
    handle->destination.cancel = &handle->cancel;
    TRY(destination_open(&handle->destination, NULL, handle->token.text, &handle->manager, err));
    handle->is_connected = true;
    return OK;
}

enum cloister_status cloister_connect(const struct cloister_option *options, struct cloister **out) {
    *out = calloc(1, sizeof **out);
    if (!*out) {
        return CLOISTER_FAILED;
    }
    return handle_conclude(*out, connect_first(*out, options ? options : &(struct cloister_option){0}, &(*out)->err));
}

void cloister_close(struct cloister *handle) {
    if (!handle) {
        return;
    }
    hang_up(&handle->manager);
    hang_up(&handle->caller);
    frames_free(&handle->frames);
    json_object_put(handle->reply);
    free(handle->entries);
    free(handle->app);
    fd_close(&handle->cancel.fd);
    token_wipe(&handle->token);
    destination_free(&handle->destination);
    free(handle);
}

const char *cloister_message(const struct cloister *handle) {
    return handle ? handle->err.message : "out of memory";
}

void cloister_cancel(struct cloister *handle) {
    cancel_raise(&handle->cancel);
}

static result call(struct cloister *handle, const char *app, const char *function, struct slice arguments,
                   struct slice *value, struct err *err) {
    REQUIRE(app && *app && function && *function, err, ERR_MALFORMED, "a call needs an app and a function");
    if (!handle->app || strcmp(handle->app, app) != 0) {
        hang_up(&handle->caller);
        free(handle->app);
        handle->app = strdup(app);
        REQUIRE_MEMORY(handle->app, err);
    }
    TRY(begin(handle, app, &handle->caller, err));
    result outcome = client_call(handle->caller, app, function, arguments.len ? arguments : SLICE("{}"), value, err);
    // The app may since have been deployed or replaced, and only a new connection is attested for that.
    if (failed(outcome)) {
        hang_up(&handle->caller);
    }
    return outcome;
}

enum cloister_status cloister_call(struct cloister *handle, const char *app, const char *function,
                                   struct cloister_bytes arguments, struct cloister_bytes *value) {
    struct slice json = {0};
    result outcome = call(handle, app, function, slice_from_bytes(arguments), &json, &handle->err);
    *value = bytes_from_slice(json);
    return handle_conclude(handle, outcome);
}
