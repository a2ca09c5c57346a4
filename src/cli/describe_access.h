// Who may call an app, in words for a person.
#pragma once

#include "base/buf.h"
#include "client/document.h"

// One or more lines under the label "Who may call:". `app` is as the HTTP API describes it.
void describe_access(struct buf *out, struct json_object *app);
