// The operating system's reasons for a failure, in the words of the boundary.
#pragma once

#include "abi/messages.h"

enum abi_status status_from_errno(int cause);
