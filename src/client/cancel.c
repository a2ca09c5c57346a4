#include "client/cancel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

result cancel_init(struct cancel *cancel, struct err *err) {
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    REQUIRE(cancel->fd >= 0, err, ERR_IO, "cannot open a descriptor: %s", strerror(errno));
    return OK;
}

void cancel_raise(const struct cancel *cancel) {
    eventfd_write(cancel->fd, 1);
}

bool cancel_lower(const struct cancel *cancel) {
    return eventfd_read(cancel->fd, &(eventfd_t){0}) == 0;
}

int cancel_poll(const struct cancel *cancel, int fd, short events, int timeout_ms) {
    struct pollfd watched[] = {{.fd = fd, .events = events}, {.fd = cancel ? cancel->fd : -1, .events = POLLIN}};
    int ready = 0;
    do {
        ready = poll(watched, COUNT_OF(watched), timeout_ms);
    } while (ready < 0 && errno == EINTR);
    if (watched[1].revents) {
        errno = ECANCELED;
        return -1;
    }
    return ready;
}
