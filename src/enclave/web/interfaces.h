// wasi:http, as the tables that guests link to. Their context is a struct guest_call. docs/web.md describes them.
#pragma once

#include "enclave/component/imports.h"

#define WEB_TYPES "wasi:http/types@0.2.0"

// Each of these is a part of WEB_TYPES.
extern const struct host_interface web_errors;
extern const struct host_interface web_fields;
extern const struct host_interface web_messages;
extern const struct host_interface web_bodies;
extern const struct host_interface web_options;
extern const struct host_interface web_futures;
extern const struct host_interface web_outparams;

extern const struct host_interface web_outgoing_handler;
