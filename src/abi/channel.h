// One side's end of the two rings. It does no I/O: the caller rings and waits on the doorbell when told to.
// Written for the enclave's distrust, and used by the host too: our own counts are published and never read back, the
// peer's are checked, and each shared word is read once.
#pragma once

#include "abi/messages.h"
#include "abi/region.h"
#include "base/err.h"
#include "base/list.h"
#include "base/slice.h"

struct channel {
    struct abi_side *ours;
    struct abi_side *theirs;
    uint64_t sent;
    uint64_t taken;
    uint64_t peer_sent;
    uint64_t peer_taken;
    bool has_sent;  // since channel_should_ring
    bool has_taken;
    struct list backlog;
};

void channel_init(struct channel *channel, struct abi_side *ours, struct abi_side *theirs);
void channel_free(struct channel *channel);

// Queues a copy of the message, with `len` taken from the payload. If the ring is full it waits in a backlog, in order.
// False only if that needed memory and there was none. Senders of bulk data check channel_has_room first.
MUST_USE bool channel_send(struct channel *channel, struct abi_message message, struct slice payload);
// Whether a payload of this size would go straight into the ring.
bool channel_has_room(struct channel *channel, size_t payload_len);
// Moves as much of the backlog as now fits.
void channel_flush(struct channel *channel);

// Whether a message is waiting.
bool channel_has_input(const struct channel *channel);
// Copies the next message out. Sets message->kind to 0 if there is none. ERR_HOST if the peer broke the ring.
RESULT channel_receive(struct channel *channel, struct abi_message *message, uint8_t payload[ABI_PAYLOAD_MAX],
                       struct err *err);

// Call after a batch of sends and receives. True if the peer sleeps and must now be woken.
MUST_USE bool channel_should_ring(struct channel *channel);
// Says that we are about to sleep. False, and nothing said, if there is work after all. Pass `wants_room` when a
// sender is held back by channel_has_room. Call channel_awake after the sleep.
MUST_USE bool channel_try_sleep(struct channel *channel, bool wants_room);
// Both are for after channel_try_sleep. The first asks to be woken when the peer runs out of work, and is false if it
// has already. The second says whether the peer has asked for that, and must now be woken.
MUST_USE bool channel_try_nap(struct channel *channel);
MUST_USE bool channel_should_end_nap(struct channel *channel);
void channel_awake(struct channel *channel);
