// A guest is given no folder, so it never holds a descriptor to call a method on, and its C library fails each `open`
// by itself. The preview-1 adapter asks for the folders before it prints anything.
#include "enclave/guest/wasi_table.h"

static const struct host_resource descriptor = {"descriptor"};

const struct host_interface wasi_filesystem_types = {"wasi:filesystem/types@0.2.0", WASI_RESOURCES(&descriptor)};

const struct host_interface wasi_filesystem_preopens = {
    "wasi:filesystem/preopens@0.2.0",
    WASI_FUNCTIONS(
        {"get-directories", "() -> list<tuple<own<descriptor>, string>>", wasi_answer_empty_list, .may_wait = true}),
};
