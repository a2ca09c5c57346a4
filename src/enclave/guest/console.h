// Turns what one call prints, and how it fails, into lines of its app's log. A line goes there only when it is whole,
// so that calls which run at once do not write into each other's.
#pragma once

#include "enclave/apps/output.h"
#include "enclave/component/component.h"
#include "enclave/guest/call.h"

// For standard output and standard error. It takes steps.
RESULT console_print(struct guest_call *call, enum output_stream stream, struct slice bytes, struct err *err);
// Logs and frees what the call has left without a line end.
void console_end(struct guest_call *call);
void console_add_line(const struct guest_call *call, enum output_stream stream, struct slice text);
// `trace` is as from instance_trace.
void console_report(const struct guest_call *call, const struct component_export *function, const struct err *cause,
                    struct slice trace);
