#include "network.h"

#include "host.h"
#include "lies.h"

#include <stdlib.h>

struct link {
    struct list_node node;
    uint64_t id;
    struct endpoint peer;
    uint64_t due_ns;
    // Positions in the two streams.
    uint64_t delivered, credit, taken, reported;
    bool is_announced, has_ended, is_closed, is_left;
};

static struct list links;
static uint64_t last_inbound_id;

static bool is_outbound(const struct link *link) {
    return link->id & ABI_OUTBOUND;
}

static struct link *link_new(uint64_t id) {
    struct link *link = malloc(sizeof *link);
    MUST(link);
    *link = (struct link){.id = id, .credit = ABI_FIRST_CREDIT, .due_ns = host_pick_time()};
    endpoint_init(&link->peer, !is_outbound(link));
    list_push(&links, &link->node);
    return link;
}

static void tell(const struct link *link, enum abi_kind kind, uint64_t a, struct slice payload) {
    host_send((struct abi_message){.kind = kind, .id = link->id, .a = a}, payload);
}

struct link *link_open(void) {
    struct link *link = link_new(++last_inbound_id);
    link->is_announced = true;
    tell(link, ABI_ACCEPTED, 0, SLICE(""));
    return link;
}

struct endpoint *link_endpoint(struct link *link) {
    return &link->peer;
}

bool link_is_over(const struct link *link) {
    return link->peer.is_broken || (link->is_closed && !BIO_ctrl_pending(link->peer.from_host));
}

static void end(struct link *link, enum abi_status how) {
    if (!link->has_ended && !link->is_closed) {
        tell(link, ABI_ENDED, how, SLICE(""));
    }
    link->has_ended = true;
}

void link_leave(struct link *link, enum abi_status how) {
    link->is_left = true;
    end(link, how);
}

static void take(struct link *link, const struct abi_message *message, struct slice payload) {
    if (message->kind == ABI_DATA) {
        link->taken += payload.len;
        MUST(world->run.lies_told || link->taken - link->reported <= ABI_SEND_WINDOW);
        MUST(BIO_write(link->peer.from_host, payload.data, (int)payload.len) == (int)payload.len);
    } else if (message->kind == ABI_CREDIT) {
        link->credit = message->a;
    } else if (message->kind == ABI_CLOSE) {
        link->is_closed = true;
    }
}

bool network_serve(const struct abi_message *message, struct slice payload) {
    if (message->kind == ABI_CONNECT) {
        MUST(slice_is(payload, UPSTREAM_NAME));
        link_new(message->id);
    }
    if (message->kind < ABI_CONNECT || message->kind > ABI_CLOSE) {
        return false;
    }
    LIST_EACH (link, &links, struct link, node) {
        if (link->id == message->id) {
            take(link, message, payload);
        }
    }
    return true;
}

bool network_has_clients(void) {
    LIST_EACH (link, &links, struct link, node) {
        if (!is_outbound(link) && !link->is_closed) {
            return true;
        }
    }
    return false;
}

static void answer_as_upstream(struct endpoint *peer) {
    struct slice target = peer->parser.head.target;
    buf_printf(&peer->unsent, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%zx\r\n%.*s\r\n", target.len,
               (int)target.len, target.data);
    for (struct slice rest = buf_slice(&peer->body); rest.len;) {
        struct slice chunk = slice_take_up_to(&rest, 20000);
        buf_printf(&peer->unsent, "%zx\r\n%.*s\r\n", chunk.len, (int)chunk.len, chunk.data);
    }
    buf_put_text(&peer->unsent, "0\r\n\r\n");
    endpoint_next_message(peer);
}

static void deliver(struct link *link, size_t len) {
    static uint8_t bytes[ABI_PAYLOAD_MAX];
    len = world->run.mood == MOOD_PROMPT || one_in(2) ? len : roll_size(len);
    MUST(BIO_read(link->peer.to_host, bytes, (int)len) == (int)len);
    link->delivered += len;
    struct slice rest = slice_new(bytes, len);
    if (len > 1 && lies(LIE_SHUFFLE_STREAM)) {
        struct slice first = slice_take_up_to(&rest, len / 2);
        tell(link, ABI_DATA, 0, rest);
        rest = first;
    }
    tell(link, ABI_DATA, 0, rest);
}

static void speak(struct link *link) {
    size_t len =
        min_u64(min_u64(BIO_ctrl_pending(link->peer.to_host), link->credit - link->delivered), ABI_PAYLOAD_MAX);
    len = link->has_ended ? 0 : len;
    bool owes_report = link->taken - link->reported >= ABI_WRITTEN_STEP;
    if (!(len || owes_report || !link->is_announced) || !host_is_due(link->due_ns)) {
        return;
    }
    link->due_ns = host_pick_time();
    if (!link->has_ended && lies(LIE_CUT)) {
        end(link, one_in(2) ? ABI_OK : (enum abi_status)roll(ABI_STATUS_COUNT));
        link->is_announced = true;
    } else if (!link->is_announced) {
        link->is_announced = true;
        tell(link, ABI_CONNECTED, 0, SLICE(""));
    } else if (owes_report) {
        link->reported = link->taken;
        tell(link, ABI_WRITTEN, link->reported, SLICE(""));
    } else {
        deliver(link, len);
    }
}

bool network_run(void) {
    bool has_moved = false;
    LIST_EACH (link, &links, struct link, node) {
        bool was_over = link_is_over(link);
        has_moved |= !link->is_left && endpoint_run(&link->peer);
        if (is_outbound(link) && link->peer.is_whole) {
            answer_as_upstream(&link->peer);
        }
        if (is_outbound(link) && link->peer.is_broken) {
            end(link, ABI_OK);
        }
        has_moved |= was_over != link_is_over(link);
        if (!link->is_closed) {
            speak(link);
        } else if (link->is_left || is_outbound(link)) {
            list_remove(&link->node);
            endpoint_free(&link->peer);
            free(link);
        }
    }
    return has_moved;
}
