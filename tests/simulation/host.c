#include "host.h"

#include "clients.h"
#include "lies.h"
#include "network.h"
#include "requests.h"

#include <inttypes.h>
#include <sys/mman.h>

static struct {
    struct abi_region *region;
    struct channel channel;
    bool is_asleep;
    bool is_ready;
    bool has_heard_fatal;
    bool has_progressed;
    uint64_t next_turn_ns;
    uint64_t messages_taken, last_message;
    bool drains;
    void (*when_idle)(void);
    uint64_t idle_from_ns;
} host;

struct abi_region *host_region(void) {
    return host.region;
}

static void narrate_message(const char *sender, const struct abi_message *message, struct slice payload) {
    narrate("%s: kind %u, id %" PRIx64 ", a %" PRIu64 ", b %" PRIu64 ", %zu bytes", sender, message->kind, message->id,
            message->a, message->b, payload.len);
}

void host_send(struct abi_message message, struct slice payload) {
    narrate_message("host", &message, payload);
    host.has_progressed = true;
    lie_or_send(&host.channel, message, payload);
}

static void send_setting(enum abi_setting setting, struct slice value) {
    host_send((struct abi_message){.kind = ABI_SETTING, .a = setting}, value);
}

void host_start(enum abi_role role) {
    host.region = mmap(NULL, sizeof *host.region, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(host.region != MAP_FAILED);
    channel_init(&host.channel, &host.region->host, &host.region->enclave);
    send_setting(ABI_SETTING_SIMULATED_KEY, SLICE("thirty-two bytes for the CPU key"));
    if (role == ABI_ROLE_SERVER) {
        uint64_t minute_ms = 60000;
        send_setting(ABI_SETTING_CA_CERT, parcel_slice(&world->ca_cert));
        send_setting(ABI_SETTING_CA_KEY, parcel_slice(&world->ca_key));
        send_setting(ABI_SETTING_SERVER_NAMES, SLICE("localhost\n"));
        send_setting(ABI_SETTING_ADMIN_TOKEN, SLICE(ADMIN_TOKEN));
        send_setting(ABI_SETTING_EGRESS_ROOTS, parcel_slice(&world->ca_cert));
        send_setting(ABI_SETTING_EGRESS_DEADLINE_MS, SLICE_OF(minute_ms));
        send_setting(ABI_SETTING_CLIENT_TIMEOUT_MS, SLICE_OF(minute_ms));
        send_setting(ABI_SETTING_TIME_INTERVAL_MS, SLICE_OF(minute_ms));
    }
    host_send((struct abi_message){.kind = ABI_START, .a = role},
              role == ABI_ROLE_COMPILER ? parcel_slice(&world->job) : SLICE(""));
}

void host_when_idle_after(uint64_t ns, void (*next)(void)) {
    host.when_idle = next;
    host.idle_from_ns = world->run.now_ns + ns;
}

void host_when_idle(void (*next)(void)) {
    host_when_idle_after(0, next);
}

void host_stop_after(uint64_t messages, bool drains) {
    host.last_message = host.messages_taken + messages;
    host.drains = drains;
}

static void stop(void) {
    if (!host.drains) {
        world_end_life(ENDING_KILLED);
    }
    // A request that the enclave has not begun to read is dropped.
    world->run.tolerates_failure = true;
    host.when_idle = NULL;
    clients_start_no_more();
    host_send((struct abi_message){.kind = ABI_DRAIN}, SLICE(""));
}

void host_check_region_for_plaintext(void) {
    if (contains(SLICE_OF(*host.region), SLICE(SECRET))) {
        violation("there is plaintext in shared memory");
    }
}

uint64_t host_pick_time(void) {
    return world->run.now_ns + (world->run.mood == MOOD_PROMPT || one_in(2) ? 0 : roll_size(20000) * NS_PER_US);
}

bool host_is_due(uint64_t time_ns) {
    if (time_ns > world->run.now_ns) {
        host.next_turn_ns = min_u64(host.next_turn_ns, time_ns);
    }
    return time_ns <= world->run.now_ns;
}

// After a lie, a dead end is the liar's own doing.
static _Noreturn void give_up(const char *why) {
    if (!world->run.lies_told) {
        violation("%s", why);
    }
    narrate("%s", why);
    world_end_life(ENDING_KILLED);
}

static void dispatch(const struct abi_message *message, struct slice payload) {
    narrate_message("enclave", message, payload);
    if (message->kind == ABI_READY) {
        host.is_ready = true;
    } else if (message->kind == ABI_FATAL || message->kind == ABI_NOTICE) {
        narrate("it says: %.*s", (int)payload.len, payload.data);
        if (message->kind == ABI_FATAL && !world->run.lies_told) {
            violation("the enclave stopped for no reason of the host's: %.*s", (int)payload.len, payload.data);
        }
        host.has_heard_fatal |= message->kind == ABI_FATAL;
    } else if (message->kind == ABI_DRAINED) {
        MUST(world->run.lies_told || (host.drains && !network_has_clients()));
        world_end_life(ENDING_KILLED);
    } else if (message->kind == ABI_COMPILED) {
        parcel_set(&world->outcome, payload);
        world_end_life(ENDING_FINISHED);
    } else if (!network_serve(message, payload) && !requests_serve(message, payload)) {
        violation("the enclave sent a message of kind %u", message->kind);
    }
}

static void take_messages(uint64_t most) {
    static uint8_t payload[ABI_PAYLOAD_MAX];
    for (; most; most--) {
        struct abi_message message;
        struct err err;
        if (failed(channel_receive(&host.channel, &message, payload, &err))) {
            give_up(err.message);
        }
        if (!message.kind) {
            return;
        }
        if (++host.messages_taken == host.last_message) {
            stop();
        }
        host.has_progressed = true;
        dispatch(&message, slice_new(payload, message.len));
    }
}

static void take_turn(uint64_t most_messages) {
    host.has_progressed = false;
    host.next_turn_ns = UINT64_MAX;
    lie_unprompted(&host.channel);
    // A liar may have put back the count that this side has published.
    host.region->enclave.sent.value = max_u64(host.region->enclave.sent.value, host.channel.taken);
    take_messages(most_messages);
    requests_complete();
    host.has_progressed |= host.is_ready && clients_run();
    host.has_progressed |= network_run();
    channel_flush(&host.channel);
}

void host_hear_doorbell(void) {
    host.is_asleep = false;
}

void host_run_between_slices(void) {
    bool is_prompt = world->run.mood == MOOD_PROMPT;
    world->run.now_ns += is_prompt ? 20 * NS_PER_US : roll_size(2000) * NS_PER_US;
    if (!is_prompt && !host.is_asleep && one_in(2)) {
        take_turn(roll(8));
    }
}

static bool call_if_idle(void) {
    if (!host.when_idle || !host.is_ready || clients_are_busy() || requests_are_pending() ||
        !host_is_due(host.idle_from_ns)) {
        return false;
    }
    TAKE(host.when_idle)();
    return true;
}

void host_run_while_enclave_sleeps(uint64_t timeout_ns) {
    uint64_t wake_ns = world->run.now_ns + min_u64(timeout_ns, UINT64_MAX - world->run.now_ns);
    if (host.is_asleep && channel_has_input(&host.channel) && !world->run.lies_told) {
        violation("the enclave went to sleep without ringing for its messages");
    }
    channel_awake(&host.channel);
    for (bool is_woken = false; !is_woken;) {
        take_turn(UINT64_MAX);
        is_woken = channel_should_ring(&host.channel);
        if (is_woken || host.has_progressed || call_if_idle()) {
            continue;
        }
        uint64_t next_ns = min_u64(host.next_turn_ns, wake_ns);
        if (next_ns == UINT64_MAX || (!host.is_ready && host.next_turn_ns == UINT64_MAX)) {
            give_up("the enclave waits for nothing");
        }
        world->run.now_ns = max_u64(world->run.now_ns, next_ns);
        is_woken = next_ns == wake_ns;
    }
    host.is_asleep = one_in(4) && channel_try_sleep(&host.channel, false);
}

void host_on_exit(int status) {
    take_messages(UINT64_MAX);
    // Whoever has moved the indices may not find the last message.
    bool may_have_missed_it = world->run.lie_kinds >> LIE_MOVE_INDEX & 1;
    if (!world->run.lies_told || status != 1 || !(host.has_heard_fatal || may_have_missed_it)) {
        violation("the enclave exited with status %d, and did not say why", status);
    }
    host_check_region_for_plaintext();
    world_end_life(ENDING_STOPPED);
}
