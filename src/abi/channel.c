#include "abi/channel.h"

#include "abi/shared_copy.h"

#include <stdlib.h>
#include <string.h>

struct backlog_entry {
    struct list_node node;
    struct abi_message message;
    uint8_t payload[];
};

static size_t message_words(size_t payload_len) {
    return shared_words(sizeof(struct abi_message)) + shared_words(payload_len);
}

static size_t bytes_before_wrap(uint64_t position) {
    return 8 * (ABI_RING_WORDS - position % ABI_RING_WORDS);
}

static void ring_put(struct channel *channel, struct slice bytes) {
    while (bytes.len) {
        struct slice part = slice_take_up_to(&bytes, bytes_before_wrap(channel->sent));
        shared_copy_out(&channel->ours->ring[channel->sent % ABI_RING_WORDS], part);
        channel->sent += shared_words(part.len);
    }
}

static void ring_take(struct channel *channel, void *out, size_t len) {
    for (size_t done = 0; done < len;) {
        size_t part = min_u64(len - done, bytes_before_wrap(channel->taken));
        shared_copy_in((uint8_t *)out + done, &channel->theirs->ring[channel->taken % ABI_RING_WORDS], part);
        channel->taken += shared_words(part);
        done += part;
    }
}

static bool ring_fits(struct channel *channel, size_t payload_len) {
    uint64_t end = channel->sent + message_words(payload_len);
    if (end - channel->peer_taken > ABI_RING_WORDS) {
        // A false count can only make us overwrite what the peer has not read, or hold back: both harm the peer alone.
        channel->peer_taken = min_u64(atomic_load(&channel->theirs->taken.value), channel->sent);
    }
    return end - channel->peer_taken <= ABI_RING_WORDS;
}

static void ring_send(struct channel *channel, struct abi_message message, struct slice payload) {
    ring_put(channel, SLICE_OF(message));
    ring_put(channel, payload);
    atomic_store_explicit(&channel->ours->sent.value, channel->sent, memory_order_release);
    channel->has_sent = true;
}

void channel_init(struct channel *channel, struct abi_side *ours, struct abi_side *theirs) {
    *channel = (struct channel){.ours = ours, .theirs = theirs};
}

void channel_free(struct channel *channel) {
    LIST_EACH (entry, &channel->backlog, struct backlog_entry, node) {
        list_remove(&entry->node);
        free(entry);
    }
}

bool channel_has_room(struct channel *channel, size_t payload_len) {
    return !channel->backlog.first && ring_fits(channel, payload_len);
}

bool channel_send(struct channel *channel, struct abi_message message, struct slice payload) {
    ASSERT(payload.len <= ABI_PAYLOAD_MAX);
    message.len = (uint32_t)payload.len;
    if (channel_has_room(channel, payload.len)) {
        ring_send(channel, message, payload);
        return true;
    }
    struct backlog_entry *entry = calloc(1, sizeof *entry + payload.len);
    if (!entry) {
        return false;
    }
    entry->message = message;
    if (payload.len) {
        memcpy(entry->payload, payload.data, payload.len);
    }
    list_push(&channel->backlog, &entry->node);
    return true;
}

void channel_flush(struct channel *channel) {
    LIST_EACH (entry, &channel->backlog, struct backlog_entry, node) {
        if (!ring_fits(channel, entry->message.len)) {
            return;
        }
        ring_send(channel, entry->message, slice_new(entry->payload, entry->message.len));
        list_remove(&entry->node);
        free(entry);
    }
}

bool channel_has_input(const struct channel *channel) {
    return atomic_load(&channel->theirs->sent.value) != channel->taken;
}

result channel_receive(struct channel *channel, struct abi_message *message, uint8_t payload[ABI_PAYLOAD_MAX],
                       struct err *err) {
    if (channel->peer_sent == channel->taken) {
        channel->peer_sent = atomic_load_explicit(&channel->theirs->sent.value, memory_order_acquire);
    }
    uint64_t waiting = channel->peer_sent - channel->taken;
    *message = (struct abi_message){0};
    if (!waiting) {
        return OK;
    }
    REQUIRE(waiting >= message_words(0) && waiting <= ABI_RING_WORDS, err, ERR_HOST, "the ring's count is impossible");
    ring_take(channel, message, sizeof *message);
    REQUIRE(message->kind > 0 && message->kind < ABI_KIND_COUNT, err, ERR_HOST, "a message has an unknown kind");
    REQUIRE(message->len <= ABI_PAYLOAD_MAX && message_words(message->len) <= waiting, err, ERR_HOST,
            "a message has an impossible length");
    ring_take(channel, payload, message->len);
    atomic_store_explicit(&channel->ours->taken.value, channel->taken, memory_order_release);
    channel->has_taken = true;
    return OK;
}

bool channel_should_ring(struct channel *channel) {
    bool has_sent = channel->has_sent;
    if (!has_sent && !channel->has_taken) {
        return false;
    }
    channel->has_sent = channel->has_taken = false;
    // Pairs with the store in channel_try_sleep: either the peer sees our counts, or we see that it sleeps.
    atomic_thread_fence(memory_order_seq_cst);
    uint64_t sleep = atomic_load(&channel->theirs->sleep.value);
    bool is_wanted = has_sent ? sleep != ABI_AWAKE : sleep == ABI_SLEEPS_FOR_ROOM;
    return is_wanted && atomic_exchange(&channel->theirs->sleep.value, ABI_AWAKE) != ABI_AWAKE;
}

bool channel_try_sleep(struct channel *channel, bool wants_room) {
    wants_room = wants_room || channel->backlog.first;
    atomic_store(&channel->ours->sleep.value, wants_room ? ABI_SLEEPS_FOR_ROOM : ABI_SLEEPS);
    if (channel_has_input(channel) || (wants_room && ring_fits(channel, ABI_PAYLOAD_MAX))) {
        channel_awake(channel);
        return false;
    }
    return true;
}

bool channel_try_nap(struct channel *channel) {
    uint64_t expected = ABI_SLEEPS;
    return atomic_compare_exchange_strong(&channel->ours->sleep.value, &expected, ABI_NAPS) &&
           atomic_load(&channel->theirs->sleep.value) == ABI_AWAKE;
}

bool channel_should_end_nap(struct channel *channel) {
    return atomic_load(&channel->theirs->sleep.value) == ABI_NAPS &&
           atomic_exchange(&channel->theirs->sleep.value, ABI_AWAKE) != ABI_AWAKE;
}

void channel_awake(struct channel *channel) {
    atomic_store_explicit(&channel->ours->sleep.value, ABI_AWAKE, memory_order_relaxed);
}
