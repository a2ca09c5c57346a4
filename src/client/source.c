#include "client/source.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

result fd_source_read(struct source *source, struct slice *out, struct err *err) {
    struct fd_source *file = CONTAINER_OF(source, struct fd_source, source);
    // poll would wait for ever on such a descriptor.
    REQUIRE(file->fd >= 0, err, ERR_MALFORMED, "cannot read %s: %s", source->name, strerror(EBADF));
    size_t wanted = min_u64(source->length - file->offset, sizeof file->step);
    ssize_t len = 0;
    do {
        len = cancel_poll(file->cancel, file->fd, POLLIN, -1) < 0 ? -1 : read(file->fd, file->step, wanted);
    } while (len < 0 && (errno == EINTR || errno == EAGAIN));
    REQUIRE(len >= 0, err, ERR_IO, "cannot read %s: %s", source->name, strerror(errno));
    file->offset += (uint64_t)len;
    *out = slice_new(file->step, (size_t)len);
    return OK;
}
