#include "enclave/clock/floor.h"

#include "enclave/edge/notice.h"
#include "enclave/store/disk.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"
#include "enclave/trust/envelope.h"

#include <string.h>

// No store has this space: see tenants/registry.c.
#define FLOOR_SPACE 3
#define FLOOR_PAGE 0
#define PURPOSE "clock floor"
// The next write starts when this much of the lead is left.
#define MARGIN_NS NS_PER_S

static struct {
    struct key key;
    struct digest source;
    uint64_t wanted_ns;
    uint64_t settled_ns;  // the last write that the host has answered
    bool has_started;
    bool is_writing;
    bool is_failing;
    struct waitq settled;
} state;

result floor_init(const struct key *sealing_key, const struct digest *source, struct err *err) {
    state.source = *source;
    return key_derive(sealing_key, PURPOSE, SLICE(""), &state.key, err);
}

result floor_load(struct floor *out, struct err *err) {
    *out = (struct floor){0};
    DEFER(buf_free) struct buf sealed = buf_with_limit(KIB);
    DEFER(buf_free) struct buf plain = buf_with_limit(KIB);
    result loaded = disk_read(FLOOR_SPACE, FLOOR_PAGE, &sealed, err);
    if (!failed(loaded)) {
        loaded = envelope_open(&state.key, PURPOSE, buf_slice(&sealed), &plain, err);
    }
    // Refusing to start would stop every upgrade, and no host: it can as well say that there is no floor.
    if (loaded.code == ERR_HOST) {
        notice("the clock's floor was sealed by another enclave or machine, or is damaged; starting without it");
        return OK;
    }
    if (loaded.code == ERR_NOT_FOUND) {
        return OK;
    }
    TRY_CTX(loaded, err, "the clock's floor");
    struct slice fields = buf_slice(&plain);
    REQUIRE(slice_take_copy(&fields, out, sizeof *out), err, ERR_HOST, "the clock's floor is cut short");
    return OK;
}

void floor_start(uint64_t saved_ns) {
    state.wanted_ns = state.settled_ns = saved_ns;
    state.has_started = true;
}

static result save(uint64_t wall_ns, struct err *err) {
    struct floor floor = {wall_ns, state.source};
    DEFER(buf_free) struct buf sealed = buf_with_limit(KIB);
    TRY(envelope_seal(&state.key, PURPOSE, SLICE_OF(floor), &sealed, err));
    DEFER(disk_changes_free) struct disk_changes changes = disk_changes_new(FLOOR_SPACE);
    uint8_t *room = NULL;
    TRY(disk_put_page(&changes, FLOOR_PAGE, sealed.len, &room, err));
    memcpy(room, sealed.data, sealed.len);
    return disk_commit(&changes, err);
}

static void write_floor(void *unused) {
    (void)unused;
    while (state.settled_ns < state.wanted_ns) {
        uint64_t wall_ns = state.wanted_ns;
        struct err err;
        // A full disk must not stop the clock, or nothing would expire. To the floor it is like a rollback.
        bool has_failed = failed(save(wall_ns, &err));
        if (has_failed && !state.is_failing) {
            notice("cannot save the clock's floor, so a restart could set the clock back: %s", err.message);
        }
        state.is_failing = has_failed;
        state.settled_ns = wall_ns;
        waitq_wake_all(&state.settled);
    }
    state.is_writing = false;
}

static result start_writing(struct err *err) {
    if (!state.is_writing && state.settled_ns < state.wanted_ns) {
        TRY(task_spawn(share_root(), write_floor, NULL, NULL, err));
        state.is_writing = true;
    }
    return OK;
}

void floor_raise(uint64_t shown_ns, uint64_t source_ns) {
    // The lead counts from the source, or each quick restart would put the clock further ahead.
    if (state.has_started && max_u64(shown_ns, source_ns + MARGIN_NS) > state.wanted_ns) {
        state.wanted_ns = max_u64(shown_ns, source_ns + FLOOR_LEAD_NS);
    }
    struct err err;
    ignore(start_writing(&err));  // The next read tries again.
}

result floor_await(uint64_t shown_ns, struct err *err) {
    while (state.has_started && state.settled_ns < shown_ns) {
        TRY(start_writing(err));
        TRY(task_wait(&state.settled, NO_DEADLINE, err));
    }
    return OK;
}
