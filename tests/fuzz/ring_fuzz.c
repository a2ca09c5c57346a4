// What the host writes to its ring: raw words, settings, messages about sockets and requests, and compile jobs.
#include "abi/region.h"
#include "enclave/compile/job.h"
#include "enclave/edge/edge.h"
#include "enclave/edge/request.h"
#include "enclave/net/socket.h"
#include "enclave/settings.h"
#include "enclave/trust/envelope.h"
#include "fuzz.h"
#include "host.h"

#define PEERS 4

static uint8_t room[ABI_PAYLOAD_MAX];

void fuzz_set_up(void) {
    host_open();
}

// The ring starts anywhere, so that messages wrap, and the host's counts are whatever it likes.
static void raw_words(struct slice in) {
    static struct abi_side ours;
    static struct abi_side theirs;
    struct channel channel;
    channel_init(&channel, &ours, &theirs);
    uint64_t start = ABI_RING_WORDS - fuzz_u8(&in);
    channel.taken = channel.peer_sent = channel.sent = start;
    theirs.sent.value = start + fuzz_number(&in, 8);
    theirs.taken.value = start + fuzz_number(&in, 8);
    theirs.sleep.value = fuzz_u8(&in);
    uint64_t end = start;
    while (in.len) {
        theirs.ring[end++ % ABI_RING_WORDS] = fuzz_number(&in, 8);
    }
    struct abi_message message;
    for (uint64_t before = start; fuzz_ok(channel_receive(&channel, &message, room, fuzz_err)) && message.kind;
         before = channel.taken) {
        ASSERT(channel.taken - before == (sizeof message + message.len + 7) / 8);
        ASSERT(channel.taken - start <= theirs.sent.value - start);
        ASSERT(channel_send(&channel, message, slice_new(room, message.len)));
        channel_flush(&channel);
    }
    if (!channel_should_ring(&channel) && channel_try_sleep(&channel, true)) {
        channel_awake(&channel);
    }
    channel_free(&channel);
    while (end > start) {
        theirs.ring[--end % ABI_RING_WORDS] = 0;
    }
}

// A kind, a byte for the id, `a`, and then the payload. With the kind's top bit, it is 8 KiB of anything.
static struct abi_message take_message(struct slice *part) {
    uint8_t kind = fuzz_u8(part);
    struct abi_message message = {.kind = 1 + ((kind & 0x7FU) + ABI_KIND_COUNT - 2) % (ABI_KIND_COUNT - 1)};
    message.id = fuzz_u8(part);
    message.a = message.b = fuzz_number(part, 8);
    *part = kind & 0x80 ? slice_new(room, 8 * KIB) : slice_take_up_to(part, ABI_PAYLOAD_MAX);
    return message;
}

static void settings(struct slice in) {
    for (int left = 64; in.len && left; left--) {
        struct slice payload = fuzz_part(&in);
        struct abi_message message = take_message(&payload);
        ASSERT(channel_send(&host_channel, message, payload));
    }
    ASSERT(channel_send(&host_channel, (struct abi_message){.kind = ABI_READY}, SLICE("")));
    DEFER(settings_free) struct settings received = {0};
    bool is_whole = fuzz_ok(settings_receive(&received, fuzz_err));
    for (enum abi_setting each = 0; is_whole && each < ABI_SETTING_COUNT; each++) {
        uint64_t ns = 0;
        ASSERT(!fuzz_ok(settings_duration_ns(&received, each, "it", &ns, fuzz_err)) || ns >= NS_PER_MS);
    }
    for (struct abi_message message = {.kind = ABI_SETTING}; message.kind;) {
        fuzz_must(edge_receive(&message, &(struct slice){0}, fuzz_err));
    }
}

struct peer {
    struct socket *socket;
    uint64_t socket_id;
    struct buf *unread;
    struct request *request;
    uint64_t request_id;
};

// The id of the last message that the enclave has sent.
static uint64_t drain(void) {
    uint64_t id = 0;
    for (struct abi_message message = {.kind = ABI_DATA}; message.kind; id = message.kind ? message.id : id) {
        edge_flush();
        fuzz_must(channel_receive(&host_channel, &message, room, fuzz_err));
    }
    return id;
}

static void begin_peer(struct peer *peer, bool is_outbound) {
    static uint64_t last_id;
    fuzz_must(is_outbound ? socket_connect("peer.test", 443, false, NS_PER_S, &peer->socket, fuzz_err)
                          : socket_accept(++last_id, &peer->socket, fuzz_err));
    peer->socket_id = is_outbound ? drain() : last_id;
    peer->unread = fuzz_buf();
    fuzz_must(request_new(&peer->request, fuzz_err));
    request_send(peer->request, (struct abi_message){.kind = ABI_QUOTE}, SLICE(""));
    peer->request_id = drain();
}

static void end_peer(struct peer *peer) {
    socket_free(peer->socket);
    request_freep(&peer->request);
    fuzz_try(request_on_done(&(struct abi_message){.id = peer->request_id}, SLICE(""), fuzz_err));
    drain();
}

// Kinds that are not the host's to send stand for what the enclave does meanwhile.
static bool deliver(struct peer *peer, struct abi_message message, struct slice payload) {
    switch (message.kind) {
    case ABI_CONNECTED:
    case ABI_DATA:
    case ABI_WRITTEN:
    case ABI_ENDED:
        message.id = peer->socket_id;
        buf_put(peer->unread, message.kind == ABI_DATA ? payload : SLICE(""));
        return fuzz_ok(socket_on_message(&message, payload, fuzz_err));
    case ABI_DONE:
        message.id = peer->request_id;
        return fuzz_ok(request_on_done(&message, payload, fuzz_err));
    case ABI_CREDIT: {
        size_t len = socket_read(peer->socket, room, message.a % sizeof room);
        ASSERT(len <= peer->unread->len && slice_equal(slice_new(room, len), slice_new(peer->unread->data, len)));
        buf_drop(peer->unread, len);
        return !peer->unread->failure;
    }
    case ABI_CLOSE:
        socket_abort(peer->socket, ABI_RESET);
        return true;
    case ABI_CANCEL:
        request_freep(&peer->request);
        peer->request = NULL;
        return true;
    default:
        if (socket_can_write(peer->socket)) {
            socket_write(peer->socket, payload);
        }
        return true;
    }
}

static void dispatch(struct slice in) {
    struct peer peers[PEERS];
    for (size_t i = 0; i < PEERS; i++) {
        begin_peer(&peers[i], i % 2);
    }
    for (bool goes_on = true; goes_on && in.len; drain()) {
        struct slice payload = fuzz_part(&in);
        struct abi_message message = take_message(&payload);
        struct peer *peer = &peers[message.id % PEERS];
        goes_on = deliver(peer, message, payload) && !peer->unread->failure;
    }
    for (size_t i = 0; i < PEERS; i++) {
        end_peer(&peers[i]);
    }
}

// Without job_channel_init, the key of the channel is zero.
static struct slice sealed(const char *purpose, struct slice plain) {
    struct buf *out = fuzz_buf();
    fuzz_must(envelope_seal(&(struct key){0}, purpose, plain, out, fuzz_err));
    return fuzz_copy(buf_slice(out));
}

static void compile_messages(struct slice in) {
    struct job job = {0};
    struct outcome outcome;
    fuzz_try(job_open(in, &(struct job){0}, fuzz_err));
    fuzz_try(job_open(sealed("compile job", in), &(struct job){0}, fuzz_err));
    fuzz_try(question_open(sealed("compile question", in), &job, &(struct question){0}, fuzz_err));
    fuzz_try(answer_open(sealed("compile answer", in), &job, &(struct artifact){0}, fuzz_err));
    if (fuzz_ok(outcome_open(sealed("compile outcome", in), &job, &outcome, fuzz_err))) {
        ASSERT(strlen(outcome.failure.message) < ERR_MESSAGE_MAX && err_code_name(outcome.failure.code));
    }
}

void fuzz_one(struct slice in) {
    static void (*const parsers[])(struct slice) = {raw_words, settings, dispatch, compile_messages};
    uint8_t choice = fuzz_u8(&in);
    parsers[choice % COUNT_OF(parsers)](in);
}
