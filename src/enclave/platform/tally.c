#include "enclave/platform/tally.h"

struct tally tally;
