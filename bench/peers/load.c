// A closed-loop HTTPS load generator. wrk cannot be told whether to resume sessions, and times its own connecting.
//
// Usage: peers-load PORT CONNECTIONS IN_FLIGHT keep|full|resumed EXPECTED FILE...
// The files hold requests, which are sent in turn. A good reply has status 200 and a body that contains EXPECTED.
// Each line of input is a number of seconds to run for, and is answered with a line of JSON once no request is pending.
// A run of 0 seconds uses each connection once, and replaces those that the server has closed.
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <llhttp.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    FIXED_ARGUMENTS = 6,
    MESSAGE_MAX_BYTES = 1024,
    EVENTS_MAX = 64,
    PATIENCE_MS = 30000,
    LATENCY_MAX_US = 1000000
};

struct message {
    char bytes[MESSAGE_MAX_BYTES];
    size_t len;
};

struct client {
    SSL *tls;              // NULL while there is no connection
    SSL_SESSION *session;  // to resume, if that is asked for
    llhttp_t parser;
    struct message body;
    double started_s;
    bool is_busy, is_sent, is_answered, is_reused;
};

struct tally {
    size_t replies, failures, handshakes, resumptions;
    unsigned by_latency_us[LATENCY_MAX_US + 1];
};

static struct {
    struct sockaddr_in address;
    size_t client_count, in_flight, request_count;
    bool keeps_connections, resumes;
    const char *expected;
    struct message *requests;
    struct client *clients;
    SSL_CTX *context;
    llhttp_settings_t callbacks;
    int poller;
} setup;

static struct tally tally;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t len) {
    struct message *body = &((struct client *)parser->data)->body;
    if (len > sizeof body->bytes - body->len) {
        return -1;
    }
    memcpy(body->bytes + body->len, bytes, len);
    body->len += len;
    return 0;
}

static int on_complete(llhttp_t *parser) {
    ((struct client *)parser->data)->is_answered = true;
    return 0;
}

// On loopback a connect does not wait for the server, and a request always fits the socket's buffer.
static void client_connect(struct client *client) {
    const int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = client};
    if (fd < 0 || connect(fd, (struct sockaddr *)&setup.address, sizeof setup.address) ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) || fcntl(fd, F_SETFL, O_NONBLOCK) ||
        epoll_ctl(setup.poller, EPOLL_CTL_ADD, fd, &event)) {
        err(1, "cannot connect");
    }
    client->tls = SSL_new(setup.context);
    if (!client->tls || !SSL_set_fd(client->tls, fd) || !SSL_set_tlsext_host_name(client->tls, "localhost") ||
        !SSL_set_session(client->tls, client->session)) {
        errx(1, "cannot start TLS");
    }
    SSL_set_connect_state(client->tls);
    client->is_reused = false;
}

static void client_close(struct client *client) {
    if (setup.resumes) {
        SSL_SESSION_free(client->session);
        client->session = SSL_get1_session(client->tls);
    }
    SSL_shutdown(client->tls);
    close(SSL_get_fd(client->tls));
    SSL_free(client->tls);
    client->tls = NULL;
}

static void client_begin(struct client *client) {
    client->started_s = now_s();
    if (!client->tls) {
        client_connect(client);
    }
    llhttp_init(&client->parser, HTTP_RESPONSE, &setup.callbacks);
    client->parser.data = client;
    client->body.len = 0;
    client->is_busy = true;
    client->is_sent = client->is_answered = false;
}

static void client_end(struct client *client) {
    bool is_good = client->is_answered && client->parser.status_code == 200 &&
                   memmem(client->body.bytes, client->body.len, setup.expected, strlen(setup.expected));
    if (is_good) {
        double latency_us = (now_s() - client->started_s) * 1e6;
        tally.by_latency_us[latency_us < LATENCY_MAX_US ? (size_t)latency_us : LATENCY_MAX_US]++;
        tally.replies++;
    } else {
        tally.failures++;
    }
    if (!client->is_reused) {
        tally.handshakes++;
        tally.resumptions += (size_t)SSL_session_reused(client->tls);
    }
    client->is_busy = false;
    client->is_reused = true;
    if (!is_good || !setup.keeps_connections) {
        client_close(client);
    }
}

// Returns whether the exchange is over, for better or worse.
static bool client_advance(struct client *client) {
    static size_t turn;
    if (!client->is_sent) {
        int status = SSL_do_handshake(client->tls);
        if (status != 1) {
            return SSL_get_error(client->tls, status) != SSL_ERROR_WANT_READ;
        }
        const struct message *request = &setup.requests[turn++ % setup.request_count];
        client->is_sent = true;
        return SSL_write(client->tls, request->bytes, (int)request->len) <= 0;
    }
    while (!client->is_answered) {
        char input[MESSAGE_MAX_BYTES];
        int len = SSL_read(client->tls, input, sizeof input);
        if (len <= 0) {
            return SSL_get_error(client->tls, len) != SSL_ERROR_WANT_READ;
        }
        if (llhttp_execute(&client->parser, input, (size_t)len) != HPE_OK) {
            break;
        }
    }
    return true;
}

// Returns whether the client is still busy.
static bool client_step(struct client *client, bool may_retry) {
    while (client_advance(client)) {
        if (!may_retry || !client->is_reused || client->is_answered) {
            client_end(client);
            return false;
        }
        client_close(client);
        client_begin(client);
    }
    return true;
}

static struct client *next_idle_client(void) {
    static size_t turn;
    while (setup.clients[turn].is_busy) {
        turn = (turn + 1) % setup.client_count;
    }
    struct client *client = &setup.clients[turn];
    turn = (turn + 1) % setup.client_count;
    return client;
}

static void run(double seconds) {
    const bool is_priming = seconds == 0;
    const double end_s = now_s() + seconds;
    for (size_t begun = 0, busy = 0;;) {
        while (busy < setup.in_flight && (is_priming ? begun < setup.client_count : now_s() < end_s)) {
            struct client *client = is_priming ? &setup.clients[begun++] : next_idle_client();
            client_begin(client);
            busy += client_step(client, is_priming);
        }
        if (busy == 0) {
            return;
        }
        struct epoll_event events[EVENTS_MAX];
        int count = epoll_wait(setup.poller, events, EVENTS_MAX, PATIENCE_MS);
        if (count == 0) {
            errx(1, "no reply for %d ms", PATIENCE_MS);
        }
        for (int i = 0; i < count; i++) {
            struct client *client = events[i].data.ptr;
            busy -= client->is_busy && !client_step(client, is_priming);
        }
    }
}

static size_t median_us(void) {
    size_t latency_us = 0;
    for (size_t seen = tally.by_latency_us[0]; seen * 2 < tally.replies;) {
        seen += tally.by_latency_us[++latency_us];
    }
    return latency_us;
}

static void read_request(struct message *request, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        err(1, "cannot open %s", path);
    }
    request->len = fread(request->bytes, 1, sizeof request->bytes, file);
    if (!feof(file) || fclose(file)) {
        errx(1, "%s is unreadable, or not under %d bytes", path, MESSAGE_MAX_BYTES);
    }
}

// Offering one choice of each kind makes every server do the same cryptography.
static SSL_CTX *context_new(void) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") || !SSL_CTX_set1_groups_list(context, "X25519") ||
        !SSL_CTX_set1_sigalgs_list(context, "ECDSA+SHA256")) {
        errx(1, "cannot set TLS up");
    }
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

static void configure(int argc, char **argv) {
    if (argc <= FIXED_ARGUMENTS) {
        errx(2, "usage: PORT CONNECTIONS IN_FLIGHT keep|full|resumed EXPECTED FILE...");
    }
    setup.address.sin_family = AF_INET;
    setup.address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setup.address.sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10));
    setup.client_count = strtoul(argv[2], NULL, 10);
    setup.in_flight = strtoul(argv[3], NULL, 10);
    if (setup.in_flight == 0 || setup.in_flight > setup.client_count) {
        errx(2, "IN_FLIGHT must be from 1 to CONNECTIONS");
    }
    setup.keeps_connections = strcmp(argv[4], "keep") == 0;
    setup.resumes = strcmp(argv[4], "resumed") == 0;
    setup.expected = argv[5];
    setup.request_count = (size_t)argc - FIXED_ARGUMENTS;
    setup.requests = calloc(setup.request_count, sizeof *setup.requests);
    setup.clients = calloc(setup.client_count, sizeof *setup.clients);
    setup.poller = epoll_create1(0);
    if (!setup.requests || !setup.clients || setup.poller < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR) {
        err(1, "cannot start");
    }
    for (size_t i = 0; i < setup.request_count; i++) {
        read_request(&setup.requests[i], argv[FIXED_ARGUMENTS + i]);
    }
    setup.context = context_new();
    setup.callbacks = (llhttp_settings_t){.on_body = on_body, .on_message_complete = on_complete};
}

int main(int argc, char **argv) {
    configure(argc, argv);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        memset(&tally, 0, sizeof tally);
        const double started_s = now_s();
        run(strtod(line, NULL));
        dprintf(STDOUT_FILENO,
                "{\"seconds\":%f,\"replies\":%zu,\"failures\":%zu,\"handshakes\":%zu,\"resumptions\":%zu,"
                "\"median_us\":%zu}\n",
                now_s() - started_s, tally.replies, tally.failures, tally.handshakes, tally.resumptions, median_us());
    }
    return 0;
}
