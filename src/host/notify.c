#include "host/notify.h"

#include "host/log.h"
#include "local/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

// sd_notify(3) gives this protocol for programs that would link libsystemd for nothing else.
void notify_manager(const char *state) {
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || (*name != '/' && *name != '@') ||
        !slice_to_text(slice_from_text(name), address.sun_path, sizeof address.sun_path)) {
        return;
    }
    address.sun_path[0] = *name == '@' ? '\0' : '/';
    socklen_t len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
    DEFER(fd_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address, len) < 0) {
        log_event(LOG_WARNING, "notify_failed", NULL, "cannot tell the service manager %s: %s", state, strerror(errno));
    }
}
