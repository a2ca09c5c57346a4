// What a serving enclave is told at its start, gathered from the options, the data folder and the system.
#pragma once

#include "host/data_folder.h"
#include "host/instance.h"
#include "host/serve.h"

struct settings {
    struct buf values[ABI_SETTING_COUNT];
};

// Free the settings whether this fails or not.
RESULT settings_gather(struct settings *settings, const struct serve_options *options, const struct data_folder *folder,
                       struct err *err);
void settings_free(struct settings *settings);
void settings_send(const struct settings *settings, struct instance *enclave);
