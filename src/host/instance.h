// One running enclave on the host's event loop: its process, its rings and its doorbell.
// The ring is served before each sleep of the loop, and the doorbell is rung then for all that was sent meanwhile.
#pragma once

#include "abi/messages.h"
#include "base/slice.h"
#include "host/launch.h"

#include <uv.h>

// How long an enclave may take to exit by itself.
#define INSTANCE_STOP_MS 2000

struct instance;

struct instance_end {
    int wait_status;
    bool was_killed;               // because its time was up
    char reason[ERR_MESSAGE_MAX];  // a sentence for the operator, with the enclave's FATAL text
};

struct instance_events {
    // Every message but FATAL and NOTICE. The payload lasts until the callback returns.
    void (*on_message)(void *owner, const struct abi_message *message, struct slice payload);
    // Optional. Lets senders that found no room try again, and returns whether some still wait.
    bool (*on_turn)(void *owner);
    // The process has exited and every hold is released. The instance is freed when this returns.
    void (*on_end)(void *owner, const struct instance_end *end);
};

// No event comes before this returns.
RESULT instance_start(uv_loop_t *loop, const struct launch_options *options, const struct instance_events *events,
                      void *owner, struct instance **out, struct err *err);
// Asks the enclave to exit, and kills it if it has not within INSTANCE_STOP_MS.
void instance_stop(struct instance *instance);
// Replaces any earlier time.
void instance_kill_after(struct instance *instance, uint64_t delay_ms);
// The same, for when it has used `cpu_ms` of CPU time, or after `wall_ms` if that is sooner.
void instance_limit_time(struct instance *instance, uint64_t cpu_ms, uint64_t wall_ms);

// Never waits and loses nothing: if the host has no memory to queue the message, the instance is ended.
void instance_send(struct instance *instance, struct abi_message message, struct slice payload);
// The same, from outside this instance's own events.
void instance_relay(struct instance *instance, struct abi_message message, struct slice payload);
void instance_send_setting(struct instance *instance, enum abi_setting setting, struct slice value);
// Whether a message of any size would go straight into the ring.
bool instance_has_room(struct instance *instance);

// A hold keeps the instance and its slots, even after the process has exited.
void instance_hold(struct instance *instance);
void instance_release(struct instance *instance);
// ABI_SLOT_BYTES of shared memory, or NULL if there is no such slot.
void *instance_slot(struct instance *instance, uint32_t slot);
uv_loop_t *instance_loop(const struct instance *instance);
