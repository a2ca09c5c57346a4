// The core functions that a component gets from us: lowered functions, resource.new, resource.rep and resource.drop.
#pragma once

#include "enclave/component/plan.h"

// For `item->import`, once the component is linked.
struct core_import builtin_for(const struct item *item);
