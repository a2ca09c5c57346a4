// Reads and changes all that a tenant has stored, as its requests and its guests would. Call these in a task.
#pragma once

#include "enclave/tenants/tenant.h"

void stored_use_apps(struct tenant *tenant);
void stored_use_collections(struct tenant *tenant);
