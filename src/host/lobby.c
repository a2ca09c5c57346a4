#include "host/lobby.h"

#include "host/log.h"
#include "host/proxy_header.h"
#include "local/file.h"

#include <errno.h>
#include <stdlib.h>

struct arrival {
    struct list_node node;
    struct lobby *lobby;
    int fd;
    struct address balancer;
    uv_poll_t poll;
    uv_timer_t timer;
    size_t len;
    uint8_t bytes[PROXY_HEADER_MAX_BYTES];
};

static void on_timer_closed(uv_handle_t *timer) {
    free(timer->data);
}

static void on_poll_closed(uv_handle_t *poll) {
    struct arrival *arrival = poll->data;
    uv_close((uv_handle_t *)&arrival->timer, on_timer_closed);
}

// Returns the socket.
static int leave(struct arrival *arrival) {
    list_remove(&arrival->node);
    uv_timer_stop(&arrival->timer);
    uv_close((uv_handle_t *)&arrival->poll, on_poll_closed);
    return arrival->fd;
}

static void dismiss(struct arrival *arrival) {
    int fd = leave(arrival);
    fd_close(&fd);
}

static void refuse(struct arrival *arrival, const char *reason) {
    struct address_text peer = address_format(&arrival->balancer);
    LOG_RARELY(LOG_WARNING, "proxy_refused", LOG_FIELDS({"peer", peer.text}),
               "refused a connection from %s to --proxy-listen: %s", peer.text, reason);
    dismiss(arrival);
}

// What follows the header is the enclave's, so bytes are looked at first, and taken only as far as the header goes.
static result read_header(struct arrival *arrival, struct proxy_header *header, struct err *err) {
    uint8_t *room = arrival->bytes + arrival->len;
    ssize_t seen = recv(arrival->fd, room, sizeof arrival->bytes - arrival->len, MSG_PEEK);
    if (seen < 0 && (errno == EAGAIN || errno == EINTR)) {
        return OK;
    }
    REQUIRE(seen > 0, err, ERR_CLOSED, "it has ended");
    TRY(proxy_header_parse(slice_new(arrival->bytes, arrival->len + (size_t)seen), header, err));
    size_t wanted = header->len ? header->len - arrival->len : (size_t)seen;
    REQUIRE(recv(arrival->fd, room, wanted, 0) == (ssize_t)wanted, err, ERR_CLOSED, "it has ended");
    arrival->len += wanted;
    return OK;
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct arrival *arrival = poll->data;
    struct proxy_header header = {0};
    struct err err;
    result read = read_header(arrival, &header, &err);
    // A health check may only connect, which is nothing to log.
    if (status < 0 || read.code == ERR_CLOSED) {
        dismiss(arrival);
    } else if (failed(read)) {
        refuse(arrival, err.message);
    } else if (header.len) {
        struct address client = header.client.any.sa_family ? header.client : arrival->balancer;
        struct lobby *lobby = arrival->lobby;
        lobby->on_admitted(lobby->owner, leave(arrival), &client);
    }
}

static void on_time_up(uv_timer_t *timer) {
    refuse(timer->data, "its PROXY header did not come within --client-timeout");
}

void lobby_enter(struct lobby *lobby, int fd, const struct address *balancer) {
    DEFER(freep) struct arrival *arrival = calloc(1, sizeof *arrival);
    if (!arrival || uv_poll_init(lobby->loop, &arrival->poll, fd) != 0) {
        fd_close(&fd);
        return;
    }
    arrival->lobby = lobby;
    arrival->fd = fd;
    arrival->balancer = *balancer;
    uv_timer_init(lobby->loop, &arrival->timer);
    arrival->poll.data = arrival->timer.data = arrival;
    uv_timer_start(&arrival->timer, on_time_up, lobby->timeout_ms, 0);
    uv_poll_start(&arrival->poll, UV_READABLE, on_readable);
    list_push(&lobby->arrivals, &TAKE(arrival)->node);
}

void lobby_clear(struct lobby *lobby) {
    LIST_EACH (arrival, &lobby->arrivals, struct arrival, node) {
        dismiss(arrival);
    }
}
