// The simulated host. It runs only when the enclave sleeps or is between two slices, and time passes only then.
#pragma once

#include "abi/region.h"
#include "world.h"

// Queues the settings and START.
void host_start(enum abi_role role);
struct abi_region *host_region(void);
// Calls `next` once, when the enclave is ready and asleep, and no client or request is waiting.
void host_when_idle(void (*next)(void));
// The same, after this much time.
void host_when_idle_after(uint64_t ns, void (*next)(void));
// Once the enclave has sent this many more messages, ends the life: at once, or when it has drained. 0 is never.
void host_stop_after(uint64_t messages, bool drains);
void host_check_region_for_plaintext(void);

// For the host's other parts.
void host_send(struct abi_message message, struct slice payload);
// When something that a slow host might put off is to happen.
uint64_t host_pick_time(void);
// Makes sure that the host gets a turn at that time. True if it has come.
bool host_is_due(uint64_t time_ns);

// For the seams.
void host_run_while_enclave_sleeps(uint64_t timeout_ns);
void host_run_between_slices(void);
void host_hear_doorbell(void);
_Noreturn void host_on_exit(int status);
