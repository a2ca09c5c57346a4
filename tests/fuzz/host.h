// A host in the target's own process, on the real rings. Link with --wrap=platform_map_region.
#pragma once

#include "abi/channel.h"

extern struct channel host_channel;

void host_open(void);
// Forgets its pages and its blob.
void host_reset(void);
// Answers each request for pages and blobs, drops other messages, and hands the enclave the completions. There is one
// blob, which has every name.
void host_serve(void);
