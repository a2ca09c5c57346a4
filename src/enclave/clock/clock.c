#include "enclave/clock/clock.h"

#include "enclave/clock/floor.h"
#include "enclave/clock/sync.h"
#include "enclave/clock/timeline.h"
#include "enclave/edge/notice.h"
#include "enclave/platform/platform.h"
#include "enclave/task/task.h"
#include "enclave/trust/posture.h"
#include "wire/json_write.h"

#include <inttypes.h>

// Asking the host for the time can leave the enclave, so between two questions we add the task clock.
#define ASK_EVERY_NS NS_PER_S
// A start this far ahead is more than the floor's lead and one jump of the host's clock explain.
#define WORTH_A_NOTICE_NS (FLOOR_LEAD_NS + TIMELINE_STEP_MAX_NS)

static struct {
    bool has_servers;
    bool forgets_floor;
    bool has_started;
    struct digest source;
    uint64_t shown_ns;
} state;

static uint64_t host_wall_ns(void) {
    static uint64_t asked_at_ns;
    static uint64_t answer_ns;
    uint64_t now_ns = task_now_ns();
    if (!answer_ns || now_ns - asked_at_ns > ASK_EVERY_NS) {
        asked_at_ns = now_ns;
        answer_ns = platform_wall_ns();
    }
    return answer_ns + (now_ns - asked_at_ns);
}

static uint64_t source_ns(void) {
    if (!state.has_started) {
        return 0;
    }
    return state.has_servers ? sync_status().wall_ns : host_wall_ns();
}

static result use_servers(const struct clock_options *options, struct err *err) {
    DEFER(buf_free) struct buf source = buf_with_limit(MIB);
    TRY(sync_init(options->servers, options->roots, options->interval_ns, &source, err));
    posture_add("time_servers", buf_slice(&source));
    if (options->roots.len) {
        TRY(posture_add_roots("time_roots", options->roots, err));
    } else {
        posture_add("time_roots", SLICE("egress_roots"));
    }
    buf_put_u8(&source, '\n');
    buf_put(&source, options->roots);
    TRY(buf_finish(&source, "the time servers' roots", err));
    return crypto_hash(buf_slice(&source), &state.source, err);
}

result clock_init(const struct clock_options *options, const struct key *sealing_key, struct err *err) {
    state.has_servers = options->servers.len;
    state.forgets_floor = options->forgets_floor;
    TRY(state.has_servers ? use_servers(options, err) : OK);
    return floor_init(sealing_key, &state.source, err);
}

result clock_start(struct err *err) {
    struct floor floor = {0};
    TRY(state.forgets_floor ? OK : floor_load(&floor, err));
    bool is_from_source = digest_equal(&floor.source, &state.source);
    TRY(state.has_servers ? sync_start(is_from_source ? floor.wall_ns : 0, err) : OK);
    state.has_started = true;

    uint64_t ahead_ns = floor.wall_ns - min_u64(floor.wall_ns, source_ns());
    // Or the operator could put the clock anywhere, by running the enclave once without these time servers.
    if (state.has_servers && !is_from_source && ahead_ns > TIMELINE_HOLDOVER_NS) {
        notice("the clock was %" PRIu64 " s ahead before these time servers were set; it now follows them",
               ahead_ns / NS_PER_S);
        floor.wall_ns = 0;
    } else if (ahead_ns > WORTH_A_NOTICE_NS) {
        notice("the clock has already shown a time %" PRIu64 " s ahead of %s, and stands still until then; "
               "if that time was wrong, start once with --reset-clock",
               ahead_ns / NS_PER_S, state.has_servers ? "the time servers'" : "this machine's");
    }
    state.shown_ns = floor.wall_ns;
    floor_start(floor.wall_ns);
    return OK;
}

uint64_t clock_peek_ns(void) {
    state.shown_ns = max_u64(state.shown_ns, source_ns());
    return state.shown_ns;
}

void clock_raise_floor(void) {
    floor_raise(clock_peek_ns(), source_ns());
}

uint64_t clock_wall_ns(void) {
    clock_raise_floor();
    return state.shown_ns;
}

result clock_check(struct err *err) {
    REQUIRE(state.has_started, err, ERR_BUSY, "the time is not known yet");
    REQUIRE(!state.has_servers || sync_status().age_ns < TIMELINE_HOLDOVER_NS, err, ERR_BUSY,
            "the time is not known: no time server has answered for a day");
    return OK;
}

result clock_read_durably(uint64_t *wall_ns, struct err *err) {
    TRY(clock_check(err));
    *wall_ns = clock_wall_ns();
    return floor_await(*wall_ns, err);
}

void clock_write_metrics(struct buf *json) {
    json_member_text(json, "source", state.has_servers ? "nts" : "host");
    json_member_u64(json, "ahead_ms", (clock_peek_ns() - source_ns()) / NS_PER_MS);
    if (state.has_servers) {
        struct sync_status status = sync_status();
        json_member_u64(json, "sync_age_ms", status.age_ns / NS_PER_MS);
        json_member_u64(json, "syncs", status.syncs);
        json_member_u64(json, "failures", status.failures);
        json_member_text(json, "last_failure", status.last_failure);
    }
}
