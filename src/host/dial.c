#include "host/dial.h"

#include "base/list.h"
#include "host/log.h"
#include "host/status.h"
#include "local/file.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

struct dial {
    struct dial_request request;
    char name[RESOLVER_NAME_MAX_BYTES + 1];
    struct resolver *resolver;
    struct lookup lookup;
    size_t next_address;
    struct list attempts;
    enum abi_status failure;
    uv_timer_t timer;
};

struct attempt {
    struct list_node node;
    struct dial *dial;
    uv_poll_t poll;
    int fd;
};

static void try_next_address(struct dial *dial);

static void free_handle_data(uv_handle_t *handle) {
    free(handle->data);
}

// Returns the socket, which is no longer watched.
static int attempt_end(struct attempt *attempt) {
    list_remove(&attempt->node);
    uv_close((uv_handle_t *)&attempt->poll, free_handle_data);
    return attempt->fd;
}

void dial_cancel(struct dial *dial) {
    resolver_cancel(&dial->lookup);
    LIST_EACH (attempt, &dial->attempts, struct attempt, node) {
        int fd = attempt_end(attempt);
        fd_close(&fd);
    }
    uv_close((uv_handle_t *)&dial->timer, free_handle_data);
}

static void finish(struct dial *dial, enum abi_status status, int fd) {
    dial_cancel(dial);
    dial->request.on_done(dial->request.owner, status, fd);
}

// On a machine without IPv6 half of the addresses are unreachable, which says less than any other failure.
static void note_failure(struct dial *dial, int cause) {
    enum abi_status status = status_from_errno(cause);
    if (status == ABI_NO_RESOURCES) {
        LOG_RARELY(LOG_ERROR, "connect_failed", NULL, "cannot open an outbound connection: %s", strerror(cause));
    }
    if (status != ABI_UNREACHABLE || dial->failure == ABI_PRIVATE_ADDRESS) {
        dial->failure = status;
    }
}

static void on_attempt_event(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct attempt *attempt = poll->data;
    struct dial *dial = attempt->dial;
    DEFER(fd_close) int fd = attempt_end(attempt);
    int cause = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (status == 0 && cause == 0) {
        finish(dial, ABI_OK, fd_take(&fd));
    } else {
        note_failure(dial, cause);
        try_next_address(dial);
    }
}

// Returns an errno.
static int attempt_start(struct dial *dial, struct address address) {
    address_set_port(&address, dial->request.port);
    DEFER(fd_close) int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        (connect(fd, &address.any, address_len(&address)) != 0 && errno != EINPROGRESS)) {
        return errno;
    }
    DEFER(freep) struct attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt || uv_poll_init(dial->timer.loop, &attempt->poll, fd) != 0) {
        return ENOMEM;
    }
    attempt->dial = dial;
    attempt->fd = fd_take(&fd);
    attempt->poll.data = attempt;
    uv_poll_start(&attempt->poll, UV_WRITABLE, on_attempt_event);
    list_push(&dial->attempts, &TAKE(attempt)->node);
    return 0;
}

static void on_attempt_slow(uv_timer_t *timer) {
    try_next_address(timer->data);
}

static void try_next_address(struct dial *dial) {
    while (dial->next_address < dial->lookup.count) {
        const struct address *address = &dial->lookup.addresses[dial->next_address++];
        if (!dial->request.allows_private && !address_is_public(address)) {
            continue;
        }
        int cause = attempt_start(dial, *address);
        if (!cause) {
            uv_timer_start(&dial->timer, on_attempt_slow, DIAL_NEXT_ADDRESS_MS, 0);
            return;
        }
        note_failure(dial, cause);
    }
    if (!dial->attempts.count) {
        finish(dial, dial->failure, -1);
    }
}

static void on_resolved(struct lookup *lookup, enum abi_status status) {
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    if (status == ABI_OK) {
        try_next_address(dial);
    } else {
        finish(dial, status, -1);
    }
}

static void on_begin(uv_timer_t *timer) {
    struct dial *dial = timer->data;
    if (dial->name[0]) {
        resolver_start(dial->resolver, dial->name, &dial->lookup);
    } else {
        finish(dial, ABI_NO_SUCH_NAME, -1);
    }
}

struct dial *dial_start(uv_loop_t *loop, struct resolver *resolver, const struct dial_request *request) {
    struct dial *dial = calloc(1, sizeof *dial);
    if (!dial) {
        return NULL;
    }
    dial->request = *request;
    if (!slice_to_text(request->name, dial->name, sizeof dial->name)) {
        dial->name[0] = '\0';
    }
    dial->resolver = resolver;
    dial->lookup.on_done = on_resolved;
    // Stands unless some address gets tried.
    dial->failure = ABI_PRIVATE_ADDRESS;
    uv_timer_init(loop, &dial->timer);
    dial->timer.data = dial;
    uv_timer_start(&dial->timer, on_begin, 0, 0);
    return dial;
}
