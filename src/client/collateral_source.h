// Gets the collateral for a quote from a file, or from a PCCS.
#pragma once

#include "attest/collateral.h"

bool collateral_source_is_url(const char *source);
// A PCCS is trusted by the certificates in `ca_path`, or the system's if that is NULL.
RESULT collateral_source_read(const char *source, const char *ca_path, const struct quote *quote,
                              struct collateral *out, struct err *err);
