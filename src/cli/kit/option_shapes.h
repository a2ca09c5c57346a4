// Shorthand for rows of `struct option`.
#pragma once

#include "cli/kit/command.h"

#define NUMBER(shape, which) .placeholder = (shape), .kind = OPTION_NUMBER, .quantity = (which)
#define COUNT_OR_ZERO NUMBER("N", QUANTITY_COUNT)
#define COUNT COUNT_OR_ZERO, .min = 1
#define SIZE NUMBER("SIZE", QUANTITY_SIZE)
#define DURATION_OR_ZERO NUMBER("DURATION", QUANTITY_DURATION)
#define DURATION DURATION_OR_ZERO, .min = 1
#define TEXT(shape) .placeholder = (shape), .kind = OPTION_TEXT
#define LIST(shape) .placeholder = (shape), .kind = OPTION_LIST
