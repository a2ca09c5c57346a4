#include "enclave/edge/notice.h"

#include "enclave/edge/edge.h"

#include <stdarg.h>
#include <stdio.h>

void notice(const char *format, ...) {
    char text[2 * ERR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    edge_send((struct abi_message){.kind = ABI_NOTICE}, slice_from_text(text));
}
