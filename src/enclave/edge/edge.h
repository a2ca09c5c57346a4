// The enclave's end of the rings and the doorbell. This folder is the only code that touches host memory.
#pragma once

#include "abi/messages.h"
#include "base/err.h"
#include "base/slice.h"

RESULT edge_open(struct err *err);

// Queues a copy of the message and never waits. Senders of bulk data check edge_has_room first.
void edge_send(struct abi_message message, struct slice payload);
// Whether a message of the largest size would go straight into the ring.
bool edge_has_room(void);

// Copies in the host's next message, or sets message->kind to 0. `payload` is valid until the next call.
RESULT edge_receive(struct abi_message *message, struct slice *payload, struct err *err);

// Pushes on what is queued, and rings the doorbell if the host sleeps and has something to do. Call it between
// slices.
void edge_flush(void);
// Sleeps until the host rings or `timeout_ns` has passed; UINT64_MAX is for ever. With `wants_room`, the host also
// rings when it has emptied the ring. Exits the process if the host has gone.
void edge_sleep(uint64_t timeout_ns, bool wants_room);
// Sleeps until a message comes, for when there are no tasks to run.
RESULT edge_await(struct abi_message *message, struct slice *payload, struct err *err);

// Copies between a slot and enclave memory. What is read is hostile until its tag has been checked.
void edge_slot_read(uint32_t slot, void *to, size_t len);
void edge_slot_write(uint32_t slot, struct slice from);
