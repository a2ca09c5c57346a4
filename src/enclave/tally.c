#include "enclave/tally.h"

struct tally tally;
