#include "enclave/edge/edge.h"

#include "abi/channel.h"
#include "abi/shared_copy.h"
#include "enclave/edge/slots.h"
#include "enclave/platform/platform.h"
#include "enclave/platform/tally.h"

#include <poll.h>
#include <unistd.h>

static struct abi_region *region;
static struct channel channel;

result edge_open(struct err *err) {
    TRY(platform_map_region(&region, err));
    channel_init(&channel, &region->enclave, &region->host);
    return OK;
}

void edge_send(struct abi_message message, struct slice payload) {
    // Only a host that has long stopped reading can make the backlog outgrow our memory.
    if (!channel_send(&channel, message, payload)) {
        _exit(ABI_EXIT_OUT_OF_MEMORY);
    }
}

bool edge_has_room(void) {
    return channel_has_room(&channel, ABI_PAYLOAD_MAX);
}

result edge_receive(struct abi_message *message, struct slice *payload, struct err *err) {
    static uint8_t bytes[ABI_PAYLOAD_MAX];
    TRY(channel_receive(&channel, message, bytes, err));
    *payload = slice_new(bytes, message->len);
    return OK;
}

static void ring(void) {
    tally.rings++;
    tally.system_calls++;
    // A full pipe rings already, and a closed one shows in edge_sleep.
    ssize_t written = write(STDOUT_FILENO, "", 1);
    (void)written;
}

void edge_flush(void) {
    channel_flush(&channel);
    if (channel_should_ring(&channel)) {
        ring();
    }
}

void edge_sleep(uint64_t timeout_ns, bool wants_room) {
    edge_flush();
    if (!channel_try_sleep(&channel, wants_room)) {
        return;
    }
    if (channel_should_end_nap(&channel)) {
        ring();
    }
    struct pollfd doorbell = {.fd = STDIN_FILENO, .events = POLLIN};
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ns / NS_PER_S), .tv_nsec = (long)(timeout_ns % NS_PER_S)};
    uint8_t rings[64];
    bool has_rung = ppoll(&doorbell, 1, timeout_ns == UINT64_MAX ? NULL : &timeout, NULL) > 0;
    tally.sleeps++;
    tally.system_calls += 1 + has_rung;
    if (has_rung &&
        (read(STDIN_FILENO, rings, sizeof rings) == 0 || (doorbell.revents & (POLLHUP | POLLERR | POLLNVAL)))) {
        _exit(0);
    }
    channel_awake(&channel);
}

result edge_await(struct abi_message *message, struct slice *payload, struct err *err) {
    for (;;) {
        TRY(edge_receive(message, payload, err));
        if (message->kind) {
            return OK;
        }
        edge_sleep(UINT64_MAX, false);
    }
}

const volatile uint64_t *edge_slot(uint32_t slot, size_t len) {
    ASSERT(slot < ABI_SLOT_COUNT && len <= ABI_SLOT_BYTES);
    return region->slots[slot];
}

void edge_slot_read(uint32_t slot, void *to, size_t len) {
    shared_copy_in(to, edge_slot(slot, len), len);
}

void edge_slot_write(uint32_t slot, struct slice from) {
    ASSERT(slot < ABI_SLOT_COUNT && from.len <= ABI_SLOT_BYTES);
    shared_copy_out(region->slots[slot], from);
}
