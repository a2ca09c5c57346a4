// Shows how a deploy is getting on, in one line on standard error.
#pragma once

#include "cli/kit/progress.h"
#include "client/client.h"

// DEFER(deploy_progress_end) struct deploy_progress progress = {0}.
struct deploy_progress {
    struct client_watcher watcher;
    struct progress upload;
    bool shows_stage;
};

// What to give the request: NULL unless standard error is a terminal.
struct client_watcher *deploy_progress_begin(struct deploy_progress *progress);
// Takes the line off the screen.
void deploy_progress_end(struct deploy_progress *progress);
