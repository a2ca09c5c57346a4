#include "host/status.h"

#include <errno.h>

enum abi_status status_from_errno(int cause) {
    switch (cause) {
    case ECONNREFUSED:
        return ABI_REFUSED;
    case ENETUNREACH:
    case ENETDOWN:
    case EHOSTUNREACH:
    case EHOSTDOWN:
    case EAFNOSUPPORT:
    case EADDRNOTAVAIL:
        return ABI_UNREACHABLE;
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE:
        return ABI_RESET;
    case ETIMEDOUT:
        return ABI_TIMED_OUT;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOBUFS:
        return ABI_NO_RESOURCES;
    case ENOENT:
        return ABI_NO_SUCH_BLOB;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return ABI_DISK_FULL;
    default:
        return ABI_FAILED;
    }
}
