// Settles who may call a new release and where it may connect, from what its deploy says, its component's annotations
// and the release before it.
#pragma once

#include "enclave/apps/settings.h"
#include "enclave/component/component.h"

// `annotations` is from artifact_read_annotations. `earlier` is NULL for a new app. If the deploy says nothing about
// access, the earlier rule stays, and annotations that would loosen it are ERR_CONFLICT. It takes steps.
RESULT access_settle(struct release_settings *settings, const struct component *component, struct slice annotations,
                     const struct release_settings *earlier, struct err *err);
