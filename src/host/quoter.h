// Turns the enclave's local reports into quotes, on a thread that does nothing else.
#pragma once

#include "host/instance.h"

#define QUOTER_JOBS_MAX 256

struct quoter;

// With SGX the quotes are Intel's. Otherwise they are simulated, and give the image's SHA-256 as MRENCLAVE.
RESULT quoter_new(uv_loop_t *loop, bool is_sgx, const char *image_path, struct quoter **out, struct err *err);
// The instance must have ended, which it does only once its quotes are done.
void quoter_free(struct quoter *quoter);

// Takes on a QUOTE_TARGET or QUOTE. False for a message of any other kind.
bool quoter_serve(struct quoter *quoter, struct instance *instance, const struct abi_message *message,
                  struct slice payload);
