#include "clients.h"

#include "host.h"
#include "network.h"

// Longer than any deadline of the enclave's.
#define PATIENCE_NS (3600 * NS_PER_S)

static struct client {
    enum operation queue[64];
    size_t queued, started;
    struct link *link;
    bool is_waiting;
    struct attempt attempt;
    uint64_t deadline_ns;
} clients[CLIENT_COUNT];

void client_queue(unsigned client, enum operation operation) {
    struct client *own = &clients[client];
    MUST(own->queued - own->started < COUNT_OF(own->queue));
    own->queue[own->queued++ % COUNT_OF(own->queue)] = operation;
}

static void hang_up(struct client *client, enum abi_status how) {
    if (client->link) {
        link_leave(TAKE(client->link), how);
    }
}

static void start(struct client *client) {
    if (client->link && link_is_over(client->link)) {
        hang_up(client, ABI_OK);
    }
    client->link = client->link ? client->link : link_open();
    client->attempt = (struct attempt){.client = (unsigned)(client - clients),
                                       .operation = client->queue[client->started++ % COUNT_OF(client->queue)]};
    workload_write_request(&client->attempt, &link_endpoint(client->link)->unsent);
    client->is_waiting = true;
    client->deadline_ns = world->run.now_ns + PATIENCE_NS;
}

static void finish(struct client *client, enum abi_status how) {
    struct endpoint *peer = link_endpoint(client->link);
    struct reply reply = {peer->has_head ? peer->parser.head.status : 0, buf_slice(&peer->body), peer->is_whole};
    bool is_right = workload_judge(&client->attempt, &reply);
    client->is_waiting = false;
    if (is_right && peer->parser.head.keeps_alive) {
        endpoint_next_message(peer);
    } else {
        hang_up(client, how);
    }
}

void clients_hang_up(enum abi_status how) {
    for (struct client *client = clients; client < clients + CLIENT_COUNT; client++) {
        if (client->is_waiting) {
            finish(client, how);
        }
        hang_up(client, how);
    }
}

void clients_start_no_more(void) {
    for (struct client *client = clients; client < clients + CLIENT_COUNT; client++) {
        client->queued = client->started;
    }
}

bool clients_are_busy(void) {
    bool is_busy = false;
    for (const struct client *client = clients; client < clients + CLIENT_COUNT; client++) {
        is_busy |= client->is_waiting || client->started < client->queued;
    }
    return is_busy;
}

static bool is_done_waiting(const struct client *client) {
    if (link_endpoint(client->link)->is_whole || link_is_over(client->link)) {
        return true;
    }
    bool is_late = host_is_due(client->deadline_ns);
    if (is_late && !world->run.lies_told) {
        violation("%s was neither answered nor dropped", operation_name(client->attempt.operation));
    }
    return is_late;
}

bool clients_run(void) {
    bool has_moved = false;
    for (struct client *client = clients; client < clients + CLIENT_COUNT; client++) {
        if (client->is_waiting && is_done_waiting(client)) {
            finish(client, ABI_OK);
            has_moved = true;
        } else if (!client->is_waiting && client->started < client->queued) {
            start(client);
            has_moved = true;
        }
    }
    return has_moved;
}
