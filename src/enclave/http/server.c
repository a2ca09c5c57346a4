#include "enclave/http/server.h"

#include "enclave/edge/edge.h"
#include "enclave/platform/tally.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"
#include "enclave/task/timer.h"

#include <stdlib.h>

// Reading a head is short work that every request needs, so it outweighs a tenant. Handshakes weigh as much as one.
#define FRONT_WEIGHT 4
// So many of the newest connections in each list are never dropped for memory; the runtime's reserve covers them.
#define KEPT_CONNECTIONS 16
// Clients retry a request whose reused connection was closed, but not the first on a new one. So while the server
// drains, a new connection gets this long to begin it.
#define FIRST_REQUEST_GRACE_NS NS_PER_S

struct connection {
    struct exchange exchange;
    struct task *task;
    struct list_node node;  // in one of the server's lists
    // While it has no task:
    struct timer timer;
    uint64_t deadline_ns;  // for the handshake, or for the next request to begin
    bool is_secure;
    bool is_in_handler;
    bool is_reused;
};

enum next {
    NEXT_PARK,
    NEXT_WAKE,
    NEXT_CLOSE,
};

static struct {
    struct server_options options;
    struct share handshakes;
    struct share front;
    struct list slow;
    struct list idle;
    struct list busy;  // those with a task
    bool is_draining;
    uint64_t grace_ends_ns;
} server;

static void report_if_drained(void) {
    if (server.is_draining && !server.slow.count && !server.idle.count && !server.busy.count) {
        edge_send((struct abi_message){.kind = ABI_DRAINED}, (struct slice){0});
    }
}

static void connection_free(struct connection *connection) {
    list_remove(&connection->node);
    timer_cancel(&connection->timer);
    exchange_free(&connection->exchange);
    free(connection);
    report_if_drained();
}

static enum next shake_hands(struct connection *connection) {
    struct http_stream *stream = &connection->exchange.stream;
    struct err unheard;
    if (task_now_ns() >= connection->deadline_ns) {
        return NEXT_CLOSE;
    }
    if (!stream->tls && failed(hello_begin(stream->socket, &stream->tls, &unheard))) {
        return NEXT_CLOSE;
    }
    enum tls_progress progress = TLS_BLOCKED;
    if (failed(hello_continue(stream->tls, &connection->exchange.binding, &progress, &unheard))) {
        return NEXT_CLOSE;
    }
    if (progress == TLS_DONE) {
        connection->is_secure = true;
        connection->deadline_ns = task_now_ns() + SERVER_IDLE_FACTOR * server.options.patience_ns;
    }
    return progress == TLS_BLOCKED ? NEXT_PARK : NEXT_WAKE;
}

static enum next await_request(struct connection *connection) {
    bool has_begun = connection->exchange.deadline_ns;
    bool may_idle = task_now_ns() < connection->deadline_ns && !binding_has_ended(&connection->exchange.binding);
    return has_begun || may_idle ? NEXT_PARK : NEXT_CLOSE;
}

// One request at most, so that a pipeline takes its turns like any other client.
static enum next answer(struct connection *connection) {
    struct exchange *exchange = &connection->exchange;
    struct socket *socket = exchange->stream.socket;
    TASK_ACTIVITY(ACTIVITY_HTTP);
    // A client that does not read its replies waits here, where it holds no stack. A short reply then always fits.
    if (!http_parser_has_begun(&exchange->stream.parser) && !socket_can_write(socket)) {
        return socket_has_ended(socket, NULL) ? NEXT_CLOSE : await_request(connection);
    }
    bool is_ready = false;
    struct err cause;
    if (failed(exchange_gather(exchange, &is_ready, &cause))) {
        if (cause.code != ERR_CLOSED && cause.code != ERR_TLS) {
            server.options.refuse(exchange, &cause);
        }
        return NEXT_CLOSE;
    }
    if (!is_ready) {
        return await_request(connection);
    }
    if (socket_has_ended(socket, NULL)) {
        return NEXT_CLOSE;
    }
    connection->is_in_handler = true;
    server.options.handle(exchange);
    connection->is_in_handler = false;
    if (!exchange_next(exchange) || socket_has_ended(socket, NULL)) {
        return NEXT_CLOSE;
    }
    connection->is_reused = true;
    connection->deadline_ns = task_now_ns() + SERVER_IDLE_FACTOR * server.options.patience_ns;
    return http_stream_has_input(&exchange->stream) ? NEXT_WAKE : NEXT_PARK;
}

static void park(struct connection *connection) {
    uint64_t request_deadline_ns = connection->exchange.deadline_ns;
    if (server.is_draining) {
        connection->deadline_ns = min_u64(connection->deadline_ns, connection->is_reused ? 0 : server.grace_ends_ns);
    }
    list_remove(&connection->node);
    list_push(connection->is_secure && !request_deadline_ns ? &server.idle : &server.slow, &connection->node);
    timer_set(&connection->timer, request_deadline_ns ? request_deadline_ns : connection->deadline_ns);
}

static void wake(struct connection *connection);

static void run(void *argument) {
    struct connection *connection = argument;
    enum next next = connection->is_secure ? answer(connection) : shake_hands(connection);
    connection->task = NULL;
    if (next == NEXT_PARK) {
        park(connection);
    } else if (next == NEXT_WAKE) {
        wake(connection);
    } else {
        connection_free(connection);
    }
}

static void wake(struct connection *connection) {
    list_remove(&connection->node);
    list_push(&server.busy, &connection->node);
    timer_cancel(&connection->timer);
    struct share *share = connection->is_secure ? &server.front : &server.handshakes;
    struct err unheard;
    if (failed(task_spawn(share, run, connection, &connection->task, &unheard))) {
        connection_free(connection);
    }
}

static void on_timer(struct timer *timer) {
    wake(CONTAINER_OF(timer, struct connection, timer));
}

static void on_socket(void *context) {
    struct connection *connection = context;
    if (!connection->task) {
        wake(connection);
    } else if (connection->is_in_handler && socket_has_ended(connection->exchange.stream.socket, NULL)) {
        task_cancel(connection->task);
    }
}

// One that has a task sees for itself, before it is parked.
static void on_binding_end(struct binding *binding) {
    struct connection *connection = CONTAINER_OF(binding, struct connection, exchange.binding);
    if (!connection->task) {
        wake(connection);
    }
}

result server_accept(uint64_t id, struct err *err) {
    tally.connections++;
    struct socket *socket = NULL;
    TRY(socket_accept(id, &socket, err));
    struct connection *connection = socket ? malloc(sizeof *connection) : NULL;
    if (connection) {
        *connection =
            (struct connection){.timer.fire = on_timer, .deadline_ns = task_now_ns() + server.options.patience_ns};
        exchange_init(&connection->exchange, socket, server.options.patience_ns);
        connection->exchange.binding.on_end = on_binding_end;
        connection->exchange.must_close = server.is_draining;
        socket_watch(socket, on_socket, connection);
        park(connection);
    } else if (socket) {
        socket_free(socket);
    }
    return OK;
}

static void drain_list(struct list *list) {
    // Parking again moves a connection to the end of its list.
    for (size_t left = list->count; left; left--) {
        struct connection *connection = CONTAINER_OF(list->first, struct connection, node);
        connection->exchange.must_close = true;
        if (list == &server.idle && connection->is_reused) {
            connection_free(connection);
        } else {
            park(connection);
        }
    }
}

void server_drain(void) {
    if (server.is_draining) {
        return;
    }
    server.is_draining = true;
    server.grace_ends_ns = task_now_ns() + FIRST_REQUEST_GRACE_NS;
    report_if_drained();
    drain_list(&server.idle);
    drain_list(&server.slow);
    LIST_EACH (connection, &server.busy, struct connection, node) {
        connection->exchange.must_close = true;
        if (connection->exchange.is_endless) {
            task_cancel(connection->task);
        }
    }
}

static bool drop_a_connection(void) {
    struct list *list = server.slow.count > KEPT_CONNECTIONS ? &server.slow : &server.idle;
    if (list->count <= KEPT_CONNECTIONS) {
        return false;
    }
    struct connection *connection = CONTAINER_OF(list->first, struct connection, node);
    // This may be a guest's fiber, which has no room for writing an alert.
    if (connection->exchange.stream.tls) {
        SSL_set_quiet_shutdown(connection->exchange.stream.tls, 1);
    }
    connection_free(connection);
    return true;
}

struct arena_cache server_connection_cache = {.shrink = drop_a_connection, .is_precious = true};

result server_init(struct server_options options, struct err *err) {
    server.options = options;
    share_init(&server.handshakes, share_root());
    share_init(&server.front, share_root());
    server.front.weight = FRONT_WEIGHT;
    return hello_init(options.choose, err);
}
