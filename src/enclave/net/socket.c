#include "enclave/net/socket.h"

#include "base/list.h"
#include "base/tree.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

// Bytes that trickle in share a chunk, so that they cost no more than their number.
#define CHUNK_MIN_BYTES 960

struct chunk {
    struct list_node node;
    size_t capacity;
    size_t len;
    size_t taken;
    uint8_t bytes[];
};

struct socket {
    struct tree_node node;
    struct list_node wants_room;
    struct waitq changed;
    void (*notify)(void *);
    void *context;

    struct list input;
    // Positions in the two streams.
    uint64_t received;
    uint64_t consumed;
    uint64_t credit;
    uint64_t sent;
    uint64_t written;

    struct account *account;
    size_t extra_window;  // what the account pays for
    enum abi_status end;
    bool is_connected;
    bool has_ended;
    bool is_aborted;
};

static struct tree sockets;
static struct list waiting_for_room;
static uint64_t last_inbound_id;
static uint64_t last_outbound_id = ABI_OUTBOUND;
static size_t counts[2];

static void tell_host(const struct socket *socket, enum abi_kind kind, uint64_t a) {
    edge_send((struct abi_message){.kind = kind, .id = socket->node.key, .a = a}, (struct slice){0});
}

static bool is_outbound(const struct socket *socket) {
    return socket->node.key & ABI_OUTBOUND;
}

static struct socket *socket_new(uint64_t id) {
    struct socket *socket = malloc(sizeof *socket);
    if (socket) {
        *socket = (struct socket){.node.key = id, .credit = ABI_FIRST_CREDIT};
        tree_insert(&sockets, &socket->node);
        counts[is_outbound(socket)]++;
    }
    return socket;
}

result socket_accept(uint64_t id, struct socket **out, struct err *err) {
    REQUIRE(id > last_inbound_id && id < ABI_OUTBOUND, err, ERR_HOST, "the host used a connection's id again");
    last_inbound_id = id;
    *out = socket_new(id);
    if (*out) {
        (*out)->is_connected = true;
    } else {
        edge_send((struct abi_message){.kind = ABI_CLOSE, .id = id, .a = 1}, (struct slice){0});
    }
    return OK;
}

static uint64_t to_ms(uint64_t ns) {
    return round_up(ns, NS_PER_MS) / NS_PER_MS;
}

static void grant_credit(struct socket *socket) {
    size_t window = SOCKET_WINDOW_MIN_BYTES + socket->extra_window;
    if (socket->credit - socket->consumed > window / 2 || socket->has_ended) {
        return;
    }
    // The host has had to stop, so a larger window would be used.
    bool is_held_back = socket->received == socket->credit;
    if (is_held_back && socket->account && window < SOCKET_WINDOW_MAX_BYTES &&
        account_headroom(socket->account) / 4 >= window) {
        size_t growth = min_u64(window, SOCKET_WINDOW_MAX_BYTES - window);
        account_force(socket->account, growth);
        socket->extra_window += growth;
        window += growth;
    }
    socket->credit = socket->consumed + window;
    tell_host(socket, ABI_CREDIT, socket->credit);
}

result socket_connect(const char *host, uint16_t port, bool may_be_private, uint64_t lifetime_ns, struct socket **out,
                      struct err *err) {
    *out = socket_new(++last_outbound_id);
    REQUIRE_MEMORY(*out, err);
    edge_send((struct abi_message){.kind = ABI_CONNECT,
                                   .id = last_outbound_id,
                                   .a = port | (may_be_private ? ABI_CONNECT_PRIVATE : 0),
                                   .b = to_ms(lifetime_ns)},
              slice_from_text(host));
    grant_credit(*out);
    return OK;
}

static void drop_input(struct socket *socket) {
    LIST_EACH (chunk, &socket->input, struct chunk, node) {
        list_remove(&chunk->node);
        free(chunk);
    }
}

void socket_free(struct socket *socket) {
    tell_host(socket, ABI_CLOSE, socket->is_aborted);
    drop_input(socket);
    socket_set_account(socket, NULL);
    list_remove(&socket->wants_room);
    tree_remove(&sockets, &socket->node);
    counts[is_outbound(socket)]--;
    free(socket);
}

void socket_abort(struct socket *socket, enum abi_status why) {
    drop_input(socket);
    socket->has_ended = socket->is_aborted = true;
    socket->end = why;
    waitq_wake_all(&socket->changed);
}

void socket_watch(struct socket *socket, void (*notify)(void *), void *context) {
    socket->notify = notify;
    socket->context = context;
}

result socket_wait(struct socket *socket, uint64_t deadline_ns, struct err *err) {
    socket->changed.cause = is_outbound(socket) ? WAIT_UPSTREAM : WAIT_CLIENT;
    return task_wait(&socket->changed, deadline_ns, err);
}

bool socket_is_connected(const struct socket *socket) {
    return socket->is_connected;
}

bool socket_has_input(const struct socket *socket) {
    return socket->input.first;
}

bool socket_has_ended(const struct socket *socket, enum abi_status *why) {
    if (why) {
        *why = socket->end;
    }
    return socket->has_ended;
}

size_t socket_read(struct socket *socket, void *out, size_t size) {
    size_t done = 0;
    LIST_EACH (chunk, &socket->input, struct chunk, node) {
        size_t len = min_u64(size - done, chunk->len - chunk->taken);
        memcpy((uint8_t *)out + done, chunk->bytes + chunk->taken, len);
        chunk->taken += len;
        done += len;
        if (chunk->taken < chunk->len) {
            break;
        }
        list_remove(&chunk->node);
        free(chunk);
    }
    socket->consumed += done;
    grant_credit(socket);
    return done;
}

bool socket_can_write_last(const struct socket *socket, size_t len) {
    return socket->sent - socket->written + len <= ABI_SEND_WINDOW;
}

bool socket_can_write(struct socket *socket) {
    if (!socket_can_write_last(socket, ABI_PAYLOAD_MAX)) {
        return false;
    }
    if (edge_has_room()) {
        return true;
    }
    if (!socket->wants_room.owner) {
        list_push(&waiting_for_room, &socket->wants_room);
    }
    return false;
}

void socket_write(struct socket *socket, struct slice bytes) {
    if (!socket->is_aborted) {
        edge_send((struct abi_message){.kind = ABI_DATA, .id = socket->node.key}, bytes);
        socket->sent += bytes.len;
    }
}

void socket_set_account(struct socket *socket, struct account *account) {
    if (socket->account) {
        account_refund(socket->account, socket->extra_window);
    }
    socket->extra_window = 0;
    socket->account = account;
    // Credit cannot be taken back, so what is left from an earlier bulk transfer has to be paid for again.
    uint64_t window = socket->credit - socket->consumed;
    if (account && window > SOCKET_WINDOW_MIN_BYTES) {
        socket->extra_window = window - SOCKET_WINDOW_MIN_BYTES;
        account_force(account, socket->extra_window);
    }
}

void socket_set_lifetime(struct socket *socket, uint64_t lifetime_ns) {
    tell_host(socket, ABI_DEADLINE, to_ms(lifetime_ns));
}

static void announce(struct socket *socket) {
    waitq_wake_all(&socket->changed);
    if (socket->notify) {
        socket->notify(socket->context);
    }
}

static void store_input(struct socket *socket, struct slice bytes) {
    struct chunk *chunk = LIST_ENTRY_OF(socket->input.last, struct chunk, node);
    if (!chunk || bytes.len > chunk->capacity - chunk->len) {
        size_t capacity = max_u64(bytes.len, CHUNK_MIN_BYTES);
        chunk = malloc(sizeof *chunk + capacity);
        if (!chunk) {
            socket_abort(socket, ABI_NO_RESOURCES);
            return;
        }
        *chunk = (struct chunk){.capacity = capacity};
        list_push(&socket->input, &chunk->node);
    }
    memcpy(chunk->bytes + chunk->len, bytes.data, bytes.len);
    chunk->len += bytes.len;
}

static result apply(struct socket *socket, const struct abi_message *message, struct slice payload, struct err *err) {
    switch (message->kind) {
    case ABI_CONNECTED:
        REQUIRE(!socket->is_connected && !socket->has_ended, err, ERR_HOST, "the host opened a connection twice");
        socket->is_connected = true;
        return OK;
    case ABI_DATA:
        REQUIRE(socket->is_connected && !socket->has_ended && payload.len &&
                    payload.len <= socket->credit - socket->received,
                err, ERR_HOST, "the host delivered bytes that it had no credit for");
        socket->received += payload.len;
        store_input(socket, payload);
        return OK;
    case ABI_WRITTEN:
        REQUIRE(message->a >= socket->written && message->a <= socket->sent, err, ERR_HOST,
                "the host claims to have written bytes that were not sent");
        socket->written = message->a;
        return OK;
    default:
        REQUIRE(!socket->has_ended && message->a < ABI_STATUS_COUNT, err, ERR_HOST,
                "the host ended a connection twice, or for an unknown reason");
        socket->has_ended = true;
        socket->end = (enum abi_status)message->a;
        return OK;
    }
}

result socket_on_message(const struct abi_message *message, struct slice payload, struct err *err) {
    struct socket *socket = TREE_ENTRY_OF(tree_find(&sockets, message->id), struct socket, node);
    if (socket && !socket->is_aborted) {
        TRY(apply(socket, message, payload, err));
        announce(socket);
    }
    return OK;
}

bool sockets_resume_writers(void) {
    for (size_t turns = waiting_for_room.count; turns && waiting_for_room.first && edge_has_room(); turns--) {
        struct socket *socket = CONTAINER_OF(waiting_for_room.first, struct socket, wants_room);
        list_remove(&socket->wants_room);
        announce(socket);
    }
    return waiting_for_room.first;
}

size_t sockets_count(bool outbound) {
    return counts[outbound];
}

result socket_await_connection(struct socket *socket, struct err *err) {
    while (!socket_is_connected(socket)) {
        enum abi_status why = ABI_OK;
        REQUIRE(!socket_has_ended(socket, &why), err, why == ABI_TIMED_OUT ? ERR_TIMEOUT : ERR_IO, "%s",
                abi_status_text(why));
        TRY(socket_wait(socket, NO_DEADLINE, err));
    }
    return OK;
}
