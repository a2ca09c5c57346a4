// What a schema or a list of tools says about an app besides its types.
#pragma once

#include "enclave/component/component.h"
#include "enclave/json/writer.h"

struct description {
    struct slice name;
    struct slice hostname;
    struct slice annotations;  // as the fields of a record. Of two texts for one thing, the later counts.
    bool has_tools;
    struct slice configure;  // the function that is no tool, as "name" or "interface/name"; may be empty
};

// Each writes the member "description", if the annotations have a text for the thing.
RESULT description_of_interface(const struct description *about, struct slice interface,
                                const struct json_writer *writer, struct err *err);
RESULT description_of_function(const struct description *about, const struct component_export *function,
                               const struct json_writer *writer, struct err *err);
RESULT description_of_parameter(const struct description *about, const struct component_export *function,
                                struct slice parameter, const struct json_writer *writer, struct err *err);
