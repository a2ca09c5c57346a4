// The DNS server is a socket of the test's own, which answers only when told to.
#include "host/resolver.h"

#include "unit.h"

#include <unistd.h>

#define FLAGS_OFFSET 2
#define NO_SUCH_NAME_FLAGS "\x81\x83"

struct question {
    struct lookup lookup;
    int answers;
    enum abi_status status;
};

static int server_fd;
static struct resolver *resolver;

static void start(void) {
    struct address server;
    EXPECT_OK(address_parse(SLICE("127.0.0.1:0"), &server, unit_err));
    server_fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    ASSERT(server_fd >= 0 && bind(server_fd, &server.any, address_len(&server)) == 0);
    ASSERT(getsockname(server_fd, &server.any, &(socklen_t){sizeof server}) == 0);
    EXPECT_OK(resolver_new(uv_default_loop(), &server, &resolver, unit_err));
}

static void stop(void) {
    resolver_free(resolver);
    assert_int_equal(uv_run(uv_default_loop(), UV_RUN_DEFAULT), 0);
    close(server_fd);
}

static void on_done(struct lookup *lookup, enum abi_status status) {
    struct question *question = CONTAINER_OF(lookup, struct question, lookup);
    question->answers++;
    question->status = status;
}

static void ask(struct question *question, const char *name) {
    *question = (struct question){.lookup.on_done = on_done};
    resolver_start(resolver, name, &question->lookup);
}

static void deny_what_has_arrived(void) {
    uint8_t packet[512];
    struct address sender = {0};
    for (ssize_t len;
         (len = recvfrom(server_fd, packet, sizeof packet, 0, &sender.any, &(socklen_t){sizeof sender})) > 0;) {
        memcpy(packet + FLAGS_OFFSET, NO_SUCH_NAME_FLAGS, sizeof NO_SUCH_NAME_FLAGS - 1);
        sendto(server_fd, packet, (size_t)len, 0, &sender.any, address_len(&sender));
    }
}

TEST(resolver_keeps_room_and_wanted_lookups_however_many_are_abandoned) {
    start();
    struct question wanted;
    ask(&wanted, "wanted.test");
    for (int i = 0; i < 2 * RESOLVER_MAX_QUERIES; i++) {
        struct question abandoned;
        ask(&abandoned, "silent.test");
        assert_int_equal(abandoned.answers, 0);
        resolver_cancel(&abandoned.lookup);
    }
    assert_int_equal(wanted.answers, 0);
    while (!wanted.answers) {
        deny_what_has_arrived();
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    }
    assert_int_equal(wanted.status, ABI_NO_SUCH_NAME);
    stop();
    assert_int_equal(wanted.answers, 1);
}

TEST(resolver_refuses_a_lookup_beyond_its_limit_but_not_a_literal) {
    start();
    static struct question questions[RESOLVER_MAX_QUERIES + 1];
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        ask(&questions[i], "silent.test");
        assert_int_equal(questions[i].status, i < RESOLVER_MAX_QUERIES ? ABI_OK : ABI_NO_RESOURCES);
    }
    struct question literal;
    ask(&literal, "::1");
    assert_true(literal.answers == 1 && literal.status == ABI_OK && literal.lookup.count == 1);
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        resolver_cancel(&questions[i].lookup);
    }
    stop();
    assert_int_equal(questions[0].answers, 0);
}
