#include "host/listener.h"

#include "host/lobby.h"
#include "host/log.h"
#include "host/status.h"
#include "local/file.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define ACCEPTS_PER_TURN 16
#define PAUSE_MS 50

struct listener {
    int fd;
    struct address address;
    struct proxy *proxy;
    struct lobby lobby;
    uint64_t max_connections;
    uv_poll_t poll;
    uv_timer_t pause;
};

static void on_clients(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *pause) {
    struct listener *listener = pause->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_clients);
}

static size_t connection_count(const struct listener *listener) {
    return proxy_connection_count(listener->proxy) + listener->lobby.arrivals.count;
}

static void admit(void *owner, int fd, const struct address *client) {
    proxy_accept(((struct listener *)owner)->proxy, fd, client);
}

static void pause_accepting(struct listener *listener) {
    uv_poll_stop(&listener->poll);
    uv_timer_start(&listener->pause, on_pause_over, PAUSE_MS, 0);
    LOG_RARELY(LOG_WARNING, "out_of_descriptors", NULL,
               "short of file descriptors with %zu connections open, so new clients wait; raise `ulimit -Hn`",
               connection_count(listener));
}

static void on_clients(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct listener *listener = poll->data;
    for (unsigned i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (status < 0 || connection_count(listener) >= listener->max_connections) {
            pause_accepting(listener);
            return;
        }
        struct address peer = {0};
        int fd = accept4(listener->fd, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (status_from_errno(errno) == ABI_NO_RESOURCES) {
                pause_accepting(listener);
            }
            return;
        }
        if (listener->lobby.timeout_ms) {
            lobby_enter(&listener->lobby, fd, &peer);
        } else {
            admit(listener, fd, &peer);
        }
    }
}

// Accepted sockets inherit TCP_NODELAY.
static bool listen_on(int fd, struct address *address) {
    int on = 1;
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
           bind(fd, &address->any, address_len(address)) == 0 && listen(fd, SOMAXCONN) == 0 &&
           getsockname(fd, &address->any, &(socklen_t){sizeof *address}) == 0;
}

result listener_new(uv_loop_t *loop, const struct listener_options *options, struct listener **out, struct err *err) {
    const struct address *address = &options->address;
    DEFER(freep) struct listener *listener = calloc(1, sizeof *listener);
    REQUIRE_MEMORY(listener, err);
    listener->address = *address;
    listener->lobby = (struct lobby){loop, options->proxy_header_ms, admit, listener};
    DEFER(fd_close) int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_listening = fd >= 0 && listen_on(fd, &listener->address);
    int cause = is_listening ? -uv_poll_init(loop, &listener->poll, fd) : errno;
    REQUIRE(!cause, err, ERR_IO, "cannot listen on %s: %s; choose another address with %s",
            address_format(address).text, strerror(cause), options->option);
    listener->fd = fd_take(&fd);
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    *out = TAKE(listener);
    return OK;
}

static void on_pause_closed(uv_handle_t *pause) {
    free(pause->data);
}

static void on_poll_closed(uv_handle_t *poll) {
    struct listener *listener = poll->data;
    uv_close((uv_handle_t *)&listener->pause, on_pause_closed);
}

void listener_free(struct listener *listener) {
    listener_stop(listener);
    uv_close((uv_handle_t *)&listener->poll, on_poll_closed);
    fd_close(&listener->fd);
}

struct address listener_address(const struct listener *listener) {
    return listener->address;
}

void listener_start(struct listener *listener, struct proxy *proxy) {
    struct rlimit limit = {.rlim_cur = UINT32_MAX};
    getrlimit(RLIMIT_NOFILE, &limit);
    listener->max_connections = min_u64(limit.rlim_cur, UINT32_MAX) * LISTENER_DESCRIPTOR_PERCENT / 100;
    listener->proxy = proxy;
    uv_poll_start(&listener->poll, UV_READABLE, on_clients);
}

void listener_stop(struct listener *listener) {
    uv_timer_stop(&listener->pause);
    uv_poll_stop(&listener->poll);
    lobby_clear(&listener->lobby);
    listener->proxy = NULL;
}
