#include "base/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void err_set(struct err *err, enum err_code code, const char *format, ...) {
    char message[ERR_MESSAGE_MAX];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    err->code = code;
    memcpy(err->message, message, strlen(message) + 1);
}

void err_prefix(struct err *err, const char *format, ...) {
    char context[ERR_MESSAGE_MAX / 2];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(context, sizeof context, format, args);
    va_end(args);
    err_set(err, err->code, "%s: %s", context, err->message);
}

const char *err_code_name(enum err_code code) {
    static const char *const names[] = {
        [ERR_NONE] = "ok",
        [ERR_MALFORMED] = "malformed",
        [ERR_UNSUPPORTED] = "unsupported",
        [ERR_LIMIT] = "limit",
        [ERR_MEMORY] = "memory",
        [ERR_BUSY] = "busy",
        [ERR_NOT_FOUND] = "not_found",
        [ERR_CONFLICT] = "conflict",
        [ERR_UNAUTHENTICATED] = "unauthenticated",
        [ERR_DENIED] = "denied",
        [ERR_MISDIRECTED] = "misdirected",
        [ERR_LOCKED] = "locked",
        [ERR_TRAP] = "trap",
        [ERR_TIMEOUT] = "timeout",
        [ERR_CANCELLED] = "cancelled",
        [ERR_CLOSED] = "closed",
        [ERR_IO] = "io",
        [ERR_TLS] = "tls",
        [ERR_HOST] = "host",
        [ERR_INTERNAL] = "internal",
    };
    return (size_t)code < COUNT_OF(names) ? names[code] : "unknown";
}
