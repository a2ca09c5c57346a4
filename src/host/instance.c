#include "host/instance.h"

#include "abi/channel.h"
#include "host/chatter.h"
#include "host/log.h"
#include "local/file.h"
#include "local/text.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// So that a full ring does not keep the sockets waiting.
#define MESSAGES_PER_TURN 32
// After a turn with so many messages, more are sure to come. See nap_if_busy.
#define BUSY_MESSAGES 6
#define NAP_NS 250000
#define CPU_CHECK_MIN_MS 50

struct instance {
    struct launched process;
    struct channel channel;
    const struct instance_events *events;
    void *owner;

    uv_prepare_t before_sleep;
    uv_idle_t stay_awake;
    uv_poll_t doorbell;
    uv_poll_t chatter_poll;
    bool hears_chatter;
    struct chatter chatter;
    uv_signal_t child_signal;
    uv_timer_t kill_timer;
    uint64_t kill_at_ms;
    uint64_t cpu_max_ms;
    unsigned holds;  // one is the running process's

    unsigned traffic;  // messages either way since the last sleep
    bool has_exited;
    bool is_broken;  // its ring can no longer be read
    struct err failure;
    struct instance_end end;
    uint8_t payload[ABI_PAYLOAD_MAX];
};

static void kill_process(struct instance *instance) {
    if (!instance->has_exited) {
        kill(-instance->process.pid, SIGKILL);
    }
}

static void note_fatal(struct instance *instance, struct slice text) {
    DEFER(buf_free) struct buf safe = buf_with_limit(8 * ERR_MESSAGE_MAX);
    text_put_safe(&safe, slice_take_up_to(&text, ERR_MESSAGE_MAX));
    err_set(&instance->failure, ERR_INTERNAL, "%.*s", (int)safe.len, safe.len ? (const char *)safe.data : "");
}

// False if there was no message.
static bool deliver_next(struct instance *instance) {
    struct abi_message message = {0};
    if (instance->is_broken) {
        return false;
    }
    if (failed(channel_receive(&instance->channel, &message, instance->payload, &instance->failure))) {
        instance->is_broken = true;
        kill_process(instance);
        return false;
    }
    struct slice payload = slice_new(instance->payload, message.len);
    if (message.kind == ABI_FATAL) {
        note_fatal(instance, payload);
    } else if (message.kind == ABI_NOTICE) {
        log_event(LOG_WARNING, "enclave_notice", NULL, "%.*s", (int)payload.len, (const char *)payload.data);
    } else if (message.kind) {
        instance->events->on_message(instance->owner, &message, payload);
    }
    instance->traffic += message.kind != 0;
    return message.kind != 0;
}

static void deliver_batch(struct instance *instance) {
    channel_awake(&instance->channel);
    for (unsigned i = 0; i < MESSAGES_PER_TURN && deliver_next(instance); i++) {
    }
}

static void ring_doorbell(const struct instance *instance) {
    // A full pipe wakes the enclave just as well, and a closed one means that it is exiting.
    ssize_t written = instance->process.ring_fd < 0 ? 0 : write(instance->process.ring_fd, "", 1);
    (void)written;
}

// An active idle handle is what makes libuv poll without sleeping.
static void on_idle(uv_idle_t *handle) {
    (void)handle;
}

// Waking for each request that arrives costs more than passing it on. So while the enclave has a queue to work through
// anyway, we hear only its doorbell for a moment, and then take all that has arrived.
static void nap_if_busy(struct instance *instance) {
    if (instance->traffic >= BUSY_MESSAGES && channel_try_nap(&instance->channel)) {
        struct pollfd doorbell = {.fd = instance->process.woken_fd, .events = POLLIN};
        ppoll(&doorbell, 1, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    instance->traffic = 0;
}

static void on_before_sleep(uv_prepare_t *handle) {
    struct instance *instance = handle->data;
    deliver_batch(instance);
    channel_flush(&instance->channel);
    bool wants_room = instance->events->on_turn && instance->events->on_turn(instance->owner);
    if (channel_should_ring(&instance->channel)) {
        ring_doorbell(instance);
    }
    if (instance->is_broken || channel_try_sleep(&instance->channel, wants_room)) {
        uv_idle_stop(&instance->stay_awake);
        nap_if_busy(instance);
    } else {
        uv_idle_start(&instance->stay_awake, on_idle);
    }
}

static void on_doorbell(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    struct instance *instance = handle->data;
    // Replies leave before the system call that empties the pipe.
    deliver_batch(instance);
    uint8_t rings[256];
    if (read(instance->process.woken_fd, rings, sizeof rings) == 0) {
        uv_poll_stop(handle);
        instance_kill_after(instance, INSTANCE_STOP_MS);
    }
}

static void on_chatter(uv_poll_t *handle, int status, int events) {
    (void)events;
    struct instance *instance = handle->data;
    if (!chatter_read(&instance->chatter, instance->process.chatter_fd) || status < 0) {
        uv_poll_stop(handle);
    }
}

static void describe_end(struct instance *instance) {
    struct instance_end *end = &instance->end;
    char how[64];
    if (WIFSIGNALED(end->wait_status)) {
        int number = WTERMSIG(end->wait_status);
        (void)snprintf(how, sizeof how, "was ended by signal %d (%s)", number, strsignal(number));
    } else if (WEXITSTATUS(end->wait_status) == ABI_EXIT_OUT_OF_MEMORY) {
        (void)snprintf(how, sizeof how, "ran out of memory");
    } else {
        (void)snprintf(how, sizeof how, "exited with status %d", WEXITSTATUS(end->wait_status));
    }
    (void)snprintf(end->reason, sizeof end->reason, "the enclave %s%s%.320s", how, instance->failure.code ? ": " : "",
                   instance->failure.message);
}

static void on_handle_closed(uv_handle_t *handle) {
    instance_release(handle->data);
}

static void close_handle(struct instance *instance, void *handle) {
    instance_hold(instance);
    uv_close(handle, on_handle_closed);
}

static void on_child_signal(uv_signal_t *handle, int number) {
    (void)number;
    struct instance *instance = handle->data;
    if (waitpid(instance->process.pid, &instance->end.wait_status, WNOHANG) != instance->process.pid) {
        return;
    }
    instance->has_exited = true;
    while (deliver_next(instance)) {
    }
    chatter_finish(&instance->chatter, instance->process.chatter_fd);
    if (instance->hears_chatter) {
        close_handle(instance, &instance->chatter_poll);
    }
    close_handle(instance, &instance->before_sleep);
    close_handle(instance, &instance->stay_awake);
    close_handle(instance, &instance->doorbell);
    close_handle(instance, &instance->child_signal);
    close_handle(instance, &instance->kill_timer);
    instance_release(instance);
}

static void on_first_turn(uv_idle_t *handle) {
    struct instance *instance = handle->data;
    uv_idle_stop(handle);
    uv_prepare_start(&instance->before_sleep, on_before_sleep);
    // The process may have exited before we listened for that.
    on_child_signal(&instance->child_signal, SIGCHLD);
}

static void watch(struct instance *instance, uv_loop_t *loop) {
    uv_prepare_init(loop, &instance->before_sleep);
    uv_idle_init(loop, &instance->stay_awake);
    uv_signal_init(loop, &instance->child_signal);
    uv_timer_init(loop, &instance->kill_timer);
    instance->before_sleep.data = instance->stay_awake.data = instance->doorbell.data = instance;
    instance->child_signal.data = instance->kill_timer.data = instance;
    uv_signal_start(&instance->child_signal, on_child_signal, SIGCHLD);
    uv_poll_start(&instance->doorbell, UV_READABLE, on_doorbell);
    // Otherwise it is read only when the process has ended.
    instance->hears_chatter = uv_poll_init(loop, &instance->chatter_poll, instance->process.chatter_fd) == 0;
    instance->chatter_poll.data = instance;
    if (instance->hears_chatter) {
        uv_poll_start(&instance->chatter_poll, UV_READABLE, on_chatter);
    }
    uv_idle_start(&instance->stay_awake, on_first_turn);
}

result instance_start(uv_loop_t *loop, const struct launch_options *options, const struct instance_events *events,
                      void *owner, struct instance **out, struct err *err) {
    DEFER(freep) struct instance *instance = calloc(1, sizeof *instance);
    REQUIRE_MEMORY(instance, err);
    TRY(launch_enclave(options, &instance->process, err));
    int failure = uv_poll_init(loop, &instance->doorbell, instance->process.woken_fd);
    if (failure) {
        kill_process(instance);
        waitpid(instance->process.pid, NULL, 0);
        launched_free(&instance->process);
        return FAIL(err, ERR_IO, "cannot watch the enclave: %s", uv_strerror(failure));
    }
    channel_init(&instance->channel, &instance->process.region->host, &instance->process.region->enclave);
    instance->events = events;
    instance->owner = owner;
    instance->holds = 1;
    watch(instance, loop);
    *out = TAKE(instance);
    return OK;
}

// Zero if it cannot be read, which leaves the limit on wall time.
static uint64_t cpu_used_ms(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
        return 0;
    }
    return (uint64_t)used.tv_sec * 1000 + (uint64_t)used.tv_nsec / NS_PER_MS;
}

// An enclave has one thread, so it cannot use up its CPU time sooner than that much wall time has passed.
static void on_kill_time(uv_timer_t *handle) {
    struct instance *instance = handle->data;
    uint64_t cpu_left_ms = instance->cpu_max_ms - min_u64(instance->cpu_max_ms, cpu_used_ms(instance->process.pid));
    uint64_t wall_left_ms = instance->kill_at_ms - min_u64(instance->kill_at_ms, uv_now(handle->loop));
    if (cpu_left_ms && wall_left_ms) {
        uv_timer_start(handle, on_kill_time, min_u64(max_u64(cpu_left_ms, CPU_CHECK_MIN_MS), wall_left_ms), 0);
        return;
    }
    instance->end.was_killed = true;
    kill_process(instance);
}

void instance_limit_time(struct instance *instance, uint64_t cpu_ms, uint64_t wall_ms) {
    if (!instance->has_exited) {
        instance->cpu_max_ms = cpu_ms;
        instance->kill_at_ms = uv_now(instance_loop(instance)) + wall_ms;
        uv_timer_start(&instance->kill_timer, on_kill_time, min_u64(cpu_ms, wall_ms), 0);
    }
}

void instance_kill_after(struct instance *instance, uint64_t delay_ms) {
    instance_limit_time(instance, UINT64_MAX, delay_ms);
}

void instance_stop(struct instance *instance) {
    fd_close(&instance->process.ring_fd);
    instance_kill_after(instance, INSTANCE_STOP_MS);
}

void instance_send(struct instance *instance, struct abi_message message, struct slice payload) {
    instance->traffic++;
    if (!channel_send(&instance->channel, message, payload)) {
        err_set(&instance->failure, ERR_MEMORY, "the host had no memory for a message to it");
        kill_process(instance);
    }
}

void instance_relay(struct instance *instance, struct abi_message message, struct slice payload) {
    if (!instance->has_exited) {
        instance_send(instance, message, payload);
        // This instance's own turn, which rings its doorbell, may have passed already.
        uv_idle_start(&instance->stay_awake, on_idle);
    }
}

void instance_send_setting(struct instance *instance, enum abi_setting setting, struct slice value) {
    while (value.len) {
        struct abi_message message = {.kind = ABI_SETTING, .a = setting};
        instance_send(instance, message, slice_take_up_to(&value, ABI_PAYLOAD_MAX));
    }
}

bool instance_has_room(struct instance *instance) {
    return channel_has_room(&instance->channel, ABI_PAYLOAD_MAX);
}

void instance_hold(struct instance *instance) {
    instance->holds++;
}

void instance_release(struct instance *instance) {
    if (--instance->holds) {
        return;
    }
    describe_end(instance);
    instance->events->on_end(instance->owner, &instance->end);
    channel_free(&instance->channel);
    launched_free(&instance->process);
    free(instance);
}

void *instance_slot(struct instance *instance, uint32_t slot) {
    return slot < ABI_SLOT_COUNT ? instance->process.region->slots[slot] : NULL;
}

uv_loop_t *instance_loop(const struct instance *instance) {
    return instance->doorbell.loop;
}
