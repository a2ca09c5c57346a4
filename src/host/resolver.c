#include "host/resolver.h"

#include "base/list.h"

#include <ares.h>
#include <stdlib.h>
#include <string.h>

// While queries are out, c-ares is asked this often to look for late ones. Asking it for the exact time would walk
// through all of them on each event.
#define TICK_MS 100

struct resolver {
    ares_channel channel;
    uv_timer_t tick;
    struct list sockets;
    size_t query_count;
    size_t abandoned_count;
    struct list to_repeat;
};

struct query {
    struct resolver *resolver;
    struct lookup *lookup;  // NULL once abandoned
    const char *name;
    struct list_node node;  // in `to_repeat`
};

struct dns_socket {
    struct list_node node;
    struct resolver *resolver;
    uv_poll_t poll;
    int fd;
};

static void free_handle_data(uv_handle_t *handle) {
    free(handle->data);
}

static void on_socket_event(uv_poll_t *poll, int status, int events) {
    struct dns_socket *socket = poll->data;
    if (status < 0) {
        // libuv stops watching after an error, such as a refused datagram, which c-ares must read and may outlive.
        uv_poll_start(poll, UV_READABLE, on_socket_event);
        events = UV_READABLE | UV_WRITABLE;
    }
    ares_process_fd(socket->resolver->channel, events & UV_READABLE ? socket->fd : ARES_SOCKET_BAD,
                    events & UV_WRITABLE ? socket->fd : ARES_SOCKET_BAD);
}

static struct dns_socket *find_or_add_socket(struct resolver *resolver, int fd) {
    LIST_EACH (known, &resolver->sockets, struct dns_socket, node) {
        if (known->fd == fd) {
            return known;
        }
    }
    DEFER(freep) struct dns_socket *socket = calloc(1, sizeof *socket);
    if (!socket || uv_poll_init(resolver->tick.loop, &socket->poll, fd) != 0) {
        return NULL;
    }
    socket->resolver = resolver;
    socket->fd = fd;
    socket->poll.data = socket;
    list_push(&resolver->sockets, &socket->node);
    return TAKE(socket);
}

// The queries of a socket that we cannot watch time out.
static void on_socket_state(void *data, ares_socket_t fd, int is_readable, int is_writable) {
    struct dns_socket *socket = find_or_add_socket(data, fd);
    int events = (is_readable ? UV_READABLE : 0) | (is_writable ? UV_WRITABLE : 0);
    if (socket && events) {
        uv_poll_start(&socket->poll, events, on_socket_event);
    } else if (socket) {
        list_remove(&socket->node);
        uv_close((uv_handle_t *)&socket->poll, free_handle_data);
    }
}

static void on_tick(uv_timer_t *tick) {
    struct resolver *resolver = tick->data;
    ares_process_fd(resolver->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

static int open_channel(struct resolver *resolver, const struct address *server) {
    bool has_server = server->any.sa_family != AF_UNSPEC;
    struct ares_options options = {.timeout = RESOLVER_FIRST_TIMEOUT_MS,
                                   .tries = RESOLVER_TRIES,
                                   .sock_state_cb = on_socket_state,
                                   .sock_state_cb_data = resolver};
    // The system's search domains belong with the system's servers.
    int chosen = ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB | (has_server ? ARES_OPT_DOMAINS : 0);
    int status = ares_init_options(&resolver->channel, &options, chosen);
    if (status != ARES_SUCCESS || !has_server) {
        return status;
    }
    status = ares_set_servers_ports_csv(resolver->channel, address_format(server).text);
    if (status != ARES_SUCCESS) {
        ares_destroy(resolver->channel);
    }
    return status;
}

result resolver_new(uv_loop_t *loop, const struct address *server, struct resolver **out, struct err *err) {
    DEFER(freep) struct resolver *resolver = calloc(1, sizeof *resolver);
    REQUIRE_MEMORY(resolver, err);
    int status = ares_library_init(ARES_LIB_INIT_ALL);
    if (status == ARES_SUCCESS) {
        status = open_channel(resolver, server);
    }
    REQUIRE(status == ARES_SUCCESS, err, ERR_IO, "cannot set up DNS: %s", ares_strerror(status));
    uv_timer_init(loop, &resolver->tick);
    resolver->tick.data = resolver;
    *out = TAKE(resolver);
    return OK;
}

void resolver_free(struct resolver *resolver) {
    ares_destroy(resolver->channel);
    ares_library_cleanup();
    uv_close((uv_handle_t *)&resolver->tick, free_handle_data);
}

// Adds the next address of this family, and returns the node after it.
static const struct ares_addrinfo_node *add_next(struct lookup *lookup, const struct ares_addrinfo_node *node,
                                                 int family) {
    while (node && node->ai_family != family) {
        node = node->ai_next;
    }
    if (!node || lookup->count == RESOLVER_MAX_ADDRESSES) {
        return NULL;
    }
    struct address *address = &lookup->addresses[lookup->count++];
    memcpy(address, node->ai_addr, min_u64(node->ai_addrlen, sizeof *address));
    return node->ai_next;
}

static enum abi_status take_answer(struct lookup *lookup, int status, const struct ares_addrinfo *answer) {
    switch (status) {
    case ARES_SUCCESS:
        for (const struct ares_addrinfo_node *v6 = answer->nodes, *v4 = answer->nodes; v6 || v4;) {
            v6 = add_next(lookup, v6, AF_INET6);
            v4 = add_next(lookup, v4, AF_INET);
        }
        return lookup->count ? ABI_OK : ABI_NO_SUCH_NAME;
    case ARES_ENOTFOUND:
    case ARES_ENODATA:
    case ARES_EBADNAME:
        return ABI_NO_SUCH_NAME;
    case ARES_ENOMEM:
        return ABI_NO_RESOURCES;
    default:
        return ABI_DNS_FAILED;
    }
}

static void on_answer(void *data, int status, int timeouts, struct ares_addrinfo *answer) {
    (void)timeouts;
    DEFER(freep) struct query *query = data;
    if (status == ARES_ECANCELLED && query->lookup) {
        struct list *to_repeat = &query->resolver->to_repeat;
        list_push(to_repeat, &TAKE(query)->node);
        return;
    }
    query->resolver->abandoned_count -= !query->lookup;
    if (--query->resolver->query_count == 0) {
        uv_timer_stop(&query->resolver->tick);
    }
    if (query->lookup) {
        query->lookup->query = NULL;
        query->lookup->on_done(query->lookup, take_answer(query->lookup, status, answer));
    }
    if (answer) {
        ares_freeaddrinfo(answer);
    }
}

static void ask(struct query *query) {
    struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(query->resolver->channel, query->name, NULL, &hints, on_answer, query);
}

// Otherwise one app, giving up on name after name of a silent domain, could leave no room for anyone's lookups.
// c-ares cannot take back a single query, so all are cancelled and those that are still wanted are asked again.
static void drop_abandoned_queries(struct resolver *resolver) {
    ares_cancel(resolver->channel);
    LIST_EACH (query, &resolver->to_repeat, struct query, node) {
        list_remove(&query->node);
        ask(query);
    }
}

static void add_literal(struct lookup *lookup, struct slice ip) {
    if (address_from_ip(ip, &lookup->addresses[lookup->count])) {
        lookup->count++;
    }
}

// RFC 6761, 6.3: these names never go to DNS.
static bool is_localhost(struct slice name) {
    struct slice labels;
    struct slice last;
    slice_skip_suffix(&name, ".");
    return slice_is_nocase(slice_split_last(name, '.', &labels, &last) ? last : name, "localhost");
}

void resolver_start(struct resolver *resolver, const char *name, struct lookup *lookup) {
    add_literal(lookup, slice_from_text(name));
    if (is_localhost(slice_from_text(name))) {
        add_literal(lookup, SLICE("127.0.0.1"));
        add_literal(lookup, SLICE("::1"));
    }
    if (lookup->count) {
        lookup->on_done(lookup, ABI_OK);
        return;
    }
    if (resolver->abandoned_count >= RESOLVER_MAX_QUERIES / 2) {
        drop_abandoned_queries(resolver);
    }
    lookup->query = resolver->query_count < RESOLVER_MAX_QUERIES ? malloc(sizeof *lookup->query) : NULL;
    if (!lookup->query) {
        lookup->on_done(lookup, ABI_NO_RESOURCES);
        return;
    }
    *lookup->query = (struct query){.resolver = resolver, .lookup = lookup, .name = name};
    if (resolver->query_count++ == 0) {
        uv_timer_start(&resolver->tick, on_tick, TICK_MS, TICK_MS);
    }
    ask(lookup->query);
}

void resolver_cancel(struct lookup *lookup) {
    if (lookup->query) {
        lookup->query->resolver->abandoned_count++;
        TAKE(lookup->query)->lookup = NULL;
    }
}
