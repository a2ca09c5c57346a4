// Reads the body of a search: a JSON object, or frames with that object and further patterns.
#pragma once

#include "enclave/api/request.h"
#include "enclave/docs/searching.h"

// DEFER(search_body_free) struct search_body body = {0}.
struct search_body {
    struct search_order order;  // borrows from the other two
    struct json_object *options;
    struct buf patterns;
};

void search_body_free(struct search_body *body);
RESULT search_body_read(struct api_request *request, struct search_body *out, struct err *err);
