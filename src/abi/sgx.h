// What host and enclave both know about SGX: its fixed structures, and the profiles of the Gramine manifest.
#pragma once

#include "base/defs.h"

// TARGETINFO names the enclave that will check a REPORT. A quote repeats the report's body, and drops its MAC.
#define SGX_TARGET_BYTES 512
#define SGX_REPORT_BYTES 432
#define SGX_REPORT_BODY_BYTES 384
#define SGX_REPORT_DATA_OFFSET 320
#define SGX_REPORT_DATA_BYTES 64

// Under Gramine the measured manifest sets this variable, and drops the host's value. On `sim` the host may set it, to
// run as that profile would.
#define SGX_PROFILE_VARIABLE "CLOISTER_SGX_PROFILE"
#define SGX_PROFILE_1 "sgx1"
#define SGX_PROFILE_2 "sgx2"

// A first-generation enclave has a fixed size. The image, the C library, the main stack and Gramine take the rest.
#define SGX1_ENCLAVE_BYTES (256 * MIB)
#define SGX1_MEMORY_MAX_BYTES (200 * MIB)
