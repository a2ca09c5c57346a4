// privasys:enclave-os/https, as in wit/enclave-os/https.wit. Its context is a struct guest_call.
#pragma once

#include "enclave/component/imports.h"

extern const struct host_interface enclave_os_https;
