#include "host/proxy.h"

#include "base/buf.h"
#include "base/list.h"
#include "base/tree.h"
#include "host/dial.h"
#include "host/log.h"
#include "host/status.h"
#include "local/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

// The enclave keeps to its window. This only bounds the damage if it did not.
#define QUEUE_MAX_BYTES (2 * ABI_SEND_WINDOW)
// A record up to this size is cheaper to copy than to give a system call and a packet of its own.
#define GATHERED_MAX_BYTES (4 * KIB)
// What the ring cannot take of one read waits in its backlog.
#define READ_MAX_BYTES (4 * ABI_PAYLOAD_MAX)

struct proxy {
    struct instance *enclave;
    struct resolver *resolver;
    struct proxy_options options;
    struct tree connections;
    struct list waiting_for_room;
    struct list gathering;
    uint64_t last_inbound_id;
    uint8_t incoming[READ_MAX_BYTES];
};

struct connection {
    struct tree_node by_id;
    struct list_node waiting;
    struct list_node gathering;  // while the socket has not been offered the queue
    struct proxy *proxy;
    struct dial *dial;
    int fd;  // -1 until connected
    uv_poll_t poll;
    int watched_events;
    uv_timer_t timer;  // the deadline, or the end of lingering
    unsigned open_handles;
    struct address client;  // no address for an outbound connection
    uint64_t accepted_ms;

    uint64_t credit;
    uint64_t delivered;
    bool has_ended;  // nothing more can be read

    struct buf queue;
    uint64_t written;
    uint64_t reported_written;
    enum abi_status write_failure;

    bool is_closing;  // the enclave has forgotten it
    bool is_shut_down;
};

static void on_socket_event(uv_poll_t *poll, int status, int events);

static bool is_outbound(const struct connection *connection) {
    return connection->by_id.key & ABI_OUTBOUND;
}

static void tell(struct connection *connection, enum abi_kind kind, uint64_t a, struct slice payload) {
    if (!connection->is_closing) {
        struct abi_message message = {.kind = kind, .id = connection->by_id.key, .a = a};
        instance_send(connection->proxy->enclave, message, payload);
    }
}

static void end_reading(struct connection *connection, enum abi_status status) {
    if (!connection->has_ended) {
        connection->has_ended = true;
        tell(connection, ABI_ENDED, status, SLICE(""));
    }
}

static void on_handle_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    if (--connection->open_handles == 0) {
        free(connection);
    }
}

static struct connection *connection_new(struct proxy *proxy, uint64_t id) {
    struct connection *connection = malloc(sizeof *connection);
    if (connection) {
        *connection = (struct connection){.by_id.key = id,
                                          .proxy = proxy,
                                          .fd = -1,
                                          .open_handles = 1,
                                          .credit = ABI_FIRST_CREDIT,
                                          .queue = buf_with_limit(QUEUE_MAX_BYTES)};
        uv_timer_init(instance_loop(proxy->enclave), &connection->timer);
        connection->timer.data = connection;
        tree_insert(&proxy->connections, &connection->by_id);
    }
    return connection;
}

static void log_end(const struct connection *connection) {
    struct address_text client = address_format(&connection->client);
    uint64_t duration_ms = uv_now(connection->timer.loop) - connection->accepted_ms;
    log_event(LOG_INFO, "connection",
              LOG_FIELDS({"client", client.text}, {"received_bytes", .number = connection->delivered},
                         {"sent_bytes", .number = connection->written}, {"duration_ms", .number = duration_ms}),
              "%s sent %" PRIu64 " bytes and got %" PRIu64 " in %" PRIu64 " ms", client.text, connection->delivered,
              connection->written, duration_ms);
}

static void connection_drop(struct connection *connection) {
    if (connection->proxy->options.logs_connections && connection->client.any.sa_family) {
        log_end(connection);
    }
    tree_remove(&connection->proxy->connections, &connection->by_id);
    list_remove(&connection->waiting);
    list_remove(&connection->gathering);
    if (connection->dial) {
        dial_cancel(connection->dial);
    }
    if (connection->fd >= 0) {
        if (connection->queue.len) {
            // The stream is cut short, so say that with a reset, which also frees the kernel's share of it at once.
            setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
        }
        uv_close((uv_handle_t *)&connection->poll, on_handle_closed);
        fd_close(&connection->fd);
    }
    buf_free(&connection->queue);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static void connection_fail(struct connection *connection, enum abi_status status) {
    end_reading(connection, status);
    connection_drop(connection);
}

// Closes the socket if it cannot be watched.
static bool connection_adopt(struct connection *connection, int fd) {
    if (uv_poll_init(connection->timer.loop, &connection->poll, fd) != 0) {
        fd_close(&fd);
        return false;
    }
    connection->poll.data = connection;
    connection->open_handles++;
    connection->fd = fd;
    return true;
}

static bool wants_to_read(const struct connection *connection) {
    bool has_credit = connection->delivered < connection->credit;
    return !connection->has_ended && !connection->waiting.owner && (has_credit || connection->is_closing);
}

// Closing a socket that has unread input resets it, and the client would lose a reply that it has not read yet
// (RFC 9112, 9.6). So a client is sent our FIN and read until its own. An upstream has nothing to lose.
static bool has_finished_closing(const struct connection *connection) {
    return !connection->queue.len && (connection->has_ended || connection->write_failure || is_outbound(connection));
}

// Call after any change. It may drop the connection.
static void connection_settle(struct connection *connection) {
    if (connection->is_closing && has_finished_closing(connection)) {
        connection_drop(connection);
        return;
    }
    if (connection->is_closing && !connection->queue.len && !connection->is_shut_down) {
        connection->is_shut_down = true;
        shutdown(connection->fd, SHUT_WR);
    }
    bool is_held_up = connection->queue.len && !connection->gathering.owner;
    int events = (wants_to_read(connection) ? UV_READABLE : 0) | (is_held_up ? UV_WRITABLE : 0);
    if (connection->fd >= 0 && events != connection->watched_events) {
        connection->watched_events = events;
        uv_poll_start(&connection->poll, events, on_socket_event);
    }
}

// One read for each event, so that a fast sender gets no more turns than a slow one.
static void read_once(struct connection *connection) {
    uint8_t *incoming = connection->proxy->incoming;
    uint64_t allowed = connection->is_closing ? ABI_PAYLOAD_MAX : connection->credit - connection->delivered;
    ssize_t len = recv(connection->fd, incoming, min_u64(allowed, READ_MAX_BYTES), 0);
    if (len > 0) {
        connection->delivered += (uint64_t)len;
        for (struct slice rest = slice_new(incoming, (size_t)len); rest.len;) {
            tell(connection, ABI_DATA, 0, slice_take_up_to(&rest, ABI_PAYLOAD_MAX));
        }
    } else if (len == 0) {
        // The kernel reports a reset only once. If a write got it, reading ends as if with a FIN.
        end_reading(connection, connection->write_failure);
    } else if (errno != EAGAIN && errno != EINTR) {
        end_reading(connection, status_from_errno(errno));
    }
}

// Returns how many bytes need no more sending.
static size_t write_once(struct connection *connection, struct slice bytes) {
    // A client's last bytes are followed at once by our FIN, which can share their packet.
    int flags = MSG_NOSIGNAL | (connection->is_closing && !is_outbound(connection) ? MSG_MORE : 0);
    ssize_t len = connection->write_failure ? 0 : send(connection->fd, bytes.data, bytes.len, flags);
    if (len < 0 && errno != EAGAIN && errno != EINTR) {
        connection->write_failure = status_from_errno(errno);
    }
    size_t taken = len < 0 ? 0 : (size_t)len;
    if (connection->write_failure) {
        taken = bytes.len;
    }
    connection->written += taken;
    if (connection->written - connection->reported_written >= ABI_WRITTEN_STEP) {
        connection->reported_written = connection->written;
        tell(connection, ABI_WRITTEN, connection->written, SLICE(""));
    }
    return taken;
}

static void write_queue(struct connection *connection) {
    list_remove(&connection->gathering);
    buf_drop(&connection->queue, write_once(connection, buf_slice(&connection->queue)));
    if (!connection->queue.len) {
        buf_free(&connection->queue);
    }
}

static void write_gathered(struct connection *connection) {
    if (connection->gathering.owner) {
        write_queue(connection);
    }
}

static void on_socket_event(uv_poll_t *poll, int status, int events) {
    struct connection *connection = poll->data;
    struct proxy *proxy = connection->proxy;
    if (status < 0) {
        // libuv has stopped watching. The calls below find out why, and may still find bytes to read.
        events = connection->watched_events;
        connection->watched_events = 0;
    }
    if ((events & UV_READABLE) && wants_to_read(connection)) {
        if (connection->is_closing || (!proxy->waiting_for_room.count && instance_has_room(proxy->enclave))) {
            read_once(connection);
        } else {
            list_push(&proxy->waiting_for_room, &connection->waiting);
        }
    }
    if ((events & UV_WRITABLE) && connection->queue.len) {
        write_queue(connection);
    }
    connection_settle(connection);
}

static void on_time_up(uv_timer_t *timer) {
    connection_fail(timer->data, ABI_TIMED_OUT);
}

static void on_dialled(void *owner, enum abi_status status, int fd) {
    struct connection *connection = owner;
    connection->dial = NULL;
    if (status != ABI_OK) {
        connection_fail(connection, status);
    } else if (!connection_adopt(connection, fd)) {
        connection_fail(connection, ABI_NO_RESOURCES);
    } else {
        tell(connection, ABI_CONNECTED, 0, SLICE(""));
        connection_settle(connection);
    }
}

static void serve_connect(struct proxy *proxy, const struct abi_message *message, struct slice name) {
    struct connection *connection = connection_new(proxy, message->id);
    if (!connection) {
        struct abi_message ended = {.kind = ABI_ENDED, .id = message->id, .a = ABI_NO_RESOURCES};
        instance_send(proxy->enclave, ended, SLICE(""));
        return;
    }
    struct dial_request request = {.name = name,
                                   .port = (uint16_t)message->a,
                                   .allows_private =
                                       proxy->options.allows_private_egress || (message->a & ABI_CONNECT_PRIVATE),
                                   .on_done = on_dialled,
                                   .owner = connection};
    uv_timer_start(&connection->timer, on_time_up, message->b, 0);
    connection->dial = dial_start(connection->timer.loop, proxy->resolver, &request);
    if (!connection->dial) {
        connection_fail(connection, ABI_NO_RESOURCES);
    }
}

static void serve_data(struct connection *connection, struct slice bytes) {
    bool is_short = bytes.len <= GATHERED_MAX_BYTES;
    if (!is_short) {
        write_gathered(connection);
    }
    if (connection->fd >= 0 && !connection->queue.len) {
        if (is_short) {
            list_push(&connection->proxy->gathering, &connection->gathering);
        } else {
            slice_take_up_to(&bytes, write_once(connection, bytes));
        }
    }
    buf_put(&connection->queue, bytes);
    if (connection->queue.failure) {
        connection_fail(connection, ABI_NO_RESOURCES);
    } else {
        connection_settle(connection);
    }
}

static void serve_close(struct connection *connection, bool drops_queue) {
    if (drops_queue || connection->fd < 0) {
        write_gathered(connection);
        connection_drop(connection);
        return;
    }
    connection->is_closing = true;
    list_remove(&connection->waiting);
    if (!is_outbound(connection) || uv_timer_get_due_in(&connection->timer) > ABI_LINGER_MS) {
        uv_timer_start(&connection->timer, on_time_up, ABI_LINGER_MS, 0);
    }
    write_gathered(connection);
    connection_settle(connection);
}

static void serve_open_connection(struct connection *connection, const struct abi_message *message,
                                  struct slice payload) {
    if (message->kind == ABI_DATA) {
        serve_data(connection, payload);
    } else if (message->kind == ABI_CREDIT) {
        connection->credit = max_u64(connection->credit, message->a);
        connection_settle(connection);
    } else if (message->kind == ABI_DEADLINE) {
        uv_timer_start(&connection->timer, on_time_up, message->a, 0);
    } else {
        serve_close(connection, message->a != 0);
    }
}

bool proxy_serve(struct proxy *proxy, const struct abi_message *message, struct slice payload) {
    switch (message->kind) {
    case ABI_CONNECT:
        serve_connect(proxy, message, payload);
        return true;
    case ABI_DATA:
    case ABI_CREDIT:
    case ABI_DEADLINE:
    case ABI_CLOSE: {
        struct tree_node *node = tree_find(&proxy->connections, message->id);
        struct connection *connection = TREE_ENTRY_OF(node, struct connection, by_id);
        if (connection && !connection->is_closing) {
            serve_open_connection(connection, message, payload);
        }
        return true;
    }
    default:
        return false;
    }
}

bool proxy_resume(struct proxy *proxy) {
    LIST_EACH (connection, &proxy->gathering, struct connection, gathering) {
        write_queue(connection);
        connection_settle(connection);
    }
    LIST_EACH (connection, &proxy->waiting_for_room, struct connection, waiting) {
        if (!instance_has_room(proxy->enclave)) {
            return true;
        }
        list_remove(&connection->waiting);
        read_once(connection);
        connection_settle(connection);
    }
    return false;
}

void proxy_accept(struct proxy *proxy, int fd, const struct address *client) {
    struct connection *connection = connection_new(proxy, ++proxy->last_inbound_id);
    if (!connection) {
        fd_close(&fd);
    } else if (!connection_adopt(connection, fd)) {
        connection_drop(connection);
    } else {
        connection->client = *client;
        connection->accepted_ms = uv_now(connection->timer.loop);
        tell(connection, ABI_ACCEPTED, 0, SLICE(""));
        connection_settle(connection);
    }
}

size_t proxy_connection_count(const struct proxy *proxy) {
    return proxy->connections.count;
}

bool proxy_owes_clients(struct proxy *proxy) {
    for (struct tree_node *node = tree_first(&proxy->connections); node; node = tree_next(&proxy->connections, node)) {
        const struct connection *connection = CONTAINER_OF(node, struct connection, by_id);
        if (connection->queue.len && !is_outbound(connection)) {
            return true;
        }
    }
    return false;
}

struct proxy *proxy_new(struct instance *enclave, struct resolver *resolver, struct proxy_options options) {
    struct proxy *proxy = calloc(1, sizeof *proxy);
    if (proxy) {
        proxy->enclave = enclave;
        proxy->resolver = resolver;
        proxy->options = options;
    }
    return proxy;
}

void proxy_free(struct proxy *proxy) {
    LIST_EACH (connection, &proxy->gathering, struct connection, gathering) {
        write_queue(connection);
    }
    for (struct tree_node *node = tree_first(&proxy->connections); node; node = tree_first(&proxy->connections)) {
        connection_drop(TREE_ENTRY_OF(node, struct connection, by_id));
    }
    free(proxy);
}
