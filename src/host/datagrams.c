#include "host/datagrams.h"

#include "host/dial.h"
#include "host/status.h"

#include <stdlib.h>

struct exchange {
    struct list_node node;
    struct datagrams *datagrams;
    uint64_t id;
    char name[RESOLVER_NAME_MAX_BYTES + 1];
    uint16_t port;
    char request[ABI_DATAGRAM_MAX_BYTES];
    size_t request_len;
    char reply[ABI_DATAGRAM_MAX_BYTES];
    struct lookup lookup;
    size_t next_address;
    struct list attempts;
    enum abi_status failure;
    uint64_t deadline_ms;
    uv_timer_t timer;
};

struct attempt {
    struct list_node node;
    struct exchange *exchange;
    uint64_t sent_ns;
    uv_udp_t socket;
};

static void try_next_address(struct exchange *exchange);

static void free_handle_data(uv_handle_t *handle) {
    free(handle->data);
}

static void attempt_end(struct attempt *attempt) {
    list_remove(&attempt->node);
    uv_close((uv_handle_t *)&attempt->socket, free_handle_data);
}

static void exchange_end(struct exchange *exchange) {
    list_remove(&exchange->node);
    resolver_cancel(&exchange->lookup);
    LIST_EACH (attempt, &exchange->attempts, struct attempt, node) {
        attempt_end(attempt);
    }
    uv_close((uv_handle_t *)&exchange->timer, free_handle_data);
}

static void finish(struct exchange *exchange, enum abi_status status, uint64_t travel_ns, struct slice reply) {
    instance_send(exchange->datagrams->enclave,
                  (struct abi_message){.kind = ABI_DONE, .id = exchange->id, .a = status, .b = travel_ns}, reply);
    exchange_end(exchange);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *out) {
    (void)suggested;
    struct exchange *exchange = ((struct attempt *)handle->data)->exchange;
    *out = uv_buf_init(exchange->reply, sizeof exchange->reply);
}

static void on_reply(uv_udp_t *socket, ssize_t len, const uv_buf_t *bytes, const struct sockaddr *from,
                     unsigned flags) {
    (void)from, (void)flags;
    struct attempt *attempt = socket->data;
    struct exchange *exchange = attempt->exchange;
    if (len > 0) {
        finish(exchange, ABI_OK, uv_hrtime() - attempt->sent_ns, slice_new(bytes->base, (size_t)len));
    } else if (len < 0) {
        exchange->failure = status_from_errno((int)-len);
        attempt_end(attempt);
        try_next_address(exchange);
    }
}

// Returns a libuv error. The socket is connected, so it hears only from that address, and hears of a refusal.
static int attempt_start(struct exchange *exchange, struct address address) {
    struct attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt || uv_udp_init(exchange->timer.loop, &attempt->socket) != 0) {
        free(attempt);
        return UV_ENOMEM;
    }
    attempt->exchange = exchange;
    attempt->socket.data = attempt;
    list_push(&exchange->attempts, &attempt->node);
    address_set_port(&address, exchange->port);
    uv_buf_t request = uv_buf_init(exchange->request, (unsigned)exchange->request_len);
    int outcome = uv_udp_connect(&attempt->socket, &address.any);
    attempt->sent_ns = uv_hrtime();
    outcome = outcome < 0 ? outcome : uv_udp_try_send(&attempt->socket, &request, 1, NULL);
    outcome = outcome < 0 ? outcome : uv_udp_recv_start(&attempt->socket, lend_buffer, on_reply);
    if (outcome < 0) {
        attempt_end(attempt);
    }
    return outcome;
}

static void on_timer(uv_timer_t *timer) {
    struct exchange *exchange = timer->data;
    if (uv_now(timer->loop) >= exchange->deadline_ms) {
        finish(exchange, ABI_TIMED_OUT, 0, SLICE(""));
    } else if (exchange->lookup.count) {
        try_next_address(exchange);
    }
}

static void try_next_address(struct exchange *exchange) {
    while (exchange->next_address < exchange->lookup.count) {
        int outcome = attempt_start(exchange, exchange->lookup.addresses[exchange->next_address++]);
        if (outcome == 0) {
            uv_timer_again(&exchange->timer);
            return;
        }
        exchange->failure = status_from_errno(-outcome);
    }
    if (!exchange->attempts.count) {
        finish(exchange, exchange->failure, 0, SLICE(""));
    }
}

static void on_resolved(struct lookup *lookup, enum abi_status status) {
    struct exchange *exchange = CONTAINER_OF(lookup, struct exchange, lookup);
    if (status == ABI_OK) {
        try_next_address(exchange);
    } else {
        finish(exchange, status, 0, SLICE(""));
    }
}

static bool parse(struct exchange *exchange, struct slice payload) {
    struct slice name;
    if (!slice_take_prefixed(&payload, &name) || !slice_to_text(name, exchange->name, sizeof exchange->name)) {
        return false;
    }
    exchange->request_len = payload.len;
    return payload.len <= sizeof exchange->request && slice_take_copy(&payload, exchange->request, payload.len);
}

bool datagrams_serve(struct datagrams *datagrams, const struct abi_message *message, struct slice payload) {
    if (message->kind != ABI_DATAGRAM) {
        return false;
    }
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange || !parse(exchange, payload)) {
        struct abi_message done = {.kind = ABI_DONE, .id = message->id, .a = exchange ? ABI_FAILED : ABI_NO_RESOURCES};
        instance_send(datagrams->enclave, done, SLICE(""));
        free(exchange);
        return true;
    }
    uv_loop_t *loop = instance_loop(datagrams->enclave);
    exchange->datagrams = datagrams;
    exchange->id = message->id;
    exchange->port = (uint16_t)message->a;
    exchange->deadline_ms = uv_now(loop) + message->b;
    exchange->lookup.on_done = on_resolved;
    list_push(&datagrams->exchanges, &exchange->node);
    uv_timer_init(loop, &exchange->timer);
    exchange->timer.data = exchange;
    uv_timer_start(&exchange->timer, on_timer, DIAL_NEXT_ADDRESS_MS, DIAL_NEXT_ADDRESS_MS);
    resolver_start(datagrams->resolver, exchange->name, &exchange->lookup);
    return true;
}

void datagrams_cancel_all(struct datagrams *datagrams) {
    LIST_EACH (exchange, &datagrams->exchanges, struct exchange, node) {
        exchange_end(exchange);
    }
}
