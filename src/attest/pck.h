// What Intel's extension in a PCK certificate says about the machine.
#pragma once

#include "base/err.h"

#include <openssl/types.h>

#define PCK_COMPONENT_COUNT 16

struct pck {
    uint8_t fmspc[6];  // the kind of processor and platform
    uint8_t pce_id[2];
    uint8_t components[PCK_COMPONENT_COUNT];  // security versions
    uint16_t pce_svn;
};

RESULT pck_parse(const X509 *certificate, struct pck *out, struct err *err);
