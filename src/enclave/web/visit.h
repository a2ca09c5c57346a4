// A client's request, handed to a guest's wasi:http/incoming-handler, and the guest's response.
//
// A small request that is answered within one slice needs no further task. Otherwise one task reads the request's body
// and another writes the response, so that both flow while the guest runs or waits.
#pragma once

#include "enclave/component/instance.h"
#include "enclave/http/exchange.h"
#include "enclave/task/group.h"
#include "enclave/task/timer.h"
#include "enclave/web/message.h"

// Set the first three, and DEFER(visit_end). It may not be moved. Its task must be in the app's scope.
struct visit {
    struct exchange *exchange;
    struct slice prefix;        // of the path, which the guest does not see
    const char *hidden_header;  // the one whose token the app's rule has used, or NULL

    struct task_scope scope;
    struct task_group helpers;
    struct task *reader;
    struct pipe *upload;
    struct nudge upload_nudge;

    struct message *response;
    struct nudge response_nudge;
    struct timer starting;
    bool has_writer;
    struct err refusal;  // why the guest's answer is no response
};

// NULL unless the component exports the handler, with its standard type.
const struct component_export *visit_find_handler(const struct component *component);
// Call it before the call's deadline is entered: the response may take longer to reach a slow client.
struct instance_caller visit_begin(struct visit *visit);
// After the guest has ended with `outcome`: sends what is left of its response. If it fails, and the exchange has not
// replied, the caller does.
RESULT visit_finish(struct visit *visit, result outcome, struct err *err);
void visit_end(struct visit *visit);
