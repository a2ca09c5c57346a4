#include "host/chatter.h"

#include "host/log.h"

#include <errno.h>
#include <unistd.h>

// What a pipe holds by default.
#define READ_BYTES (64 * KIB)

static void end_line(struct chatter *chatter) {
    if (chatter->len) {
        log_event(LOG_WARNING, "enclave_output", NULL, "%.*s", (int)chatter->len, chatter->line);
    }
    chatter->len = 0;
}

bool chatter_read(struct chatter *chatter, int fd) {
    char bytes[READ_BYTES];
    ssize_t len = read(fd, bytes, sizeof bytes);
    bool goes_on = len > 0 || (len < 0 && (errno == EAGAIN || errno == EINTR));
    for (ssize_t i = 0; i < len; i++) {
        if (bytes[i] == '\n' || chatter->len == sizeof chatter->line) {
            end_line(chatter);
        }
        if (bytes[i] != '\n') {
            chatter->line[chatter->len++] = bytes[i];
        }
    }
    return goes_on;
}

void chatter_finish(struct chatter *chatter, int fd) {
    chatter_read(chatter, fd);
    end_line(chatter);
}
