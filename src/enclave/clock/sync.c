#include "enclave/clock/sync.h"

#include "enclave/clock/nts_client.h"
#include "enclave/clock/nts_records.h"
#include "enclave/clock/timeline.h"
#include "enclave/edge/notice.h"
#include "enclave/task/share.h"
#include "enclave/task/task.h"

#include <stdlib.h>
#include <string.h>

#define INTERVAL_MIN_MS 10
#define INTERVAL_MAX_NS (3600 * NS_PER_S)
#define BACK_OFF_FIRST_NS NS_PER_S
#define BACK_OFF_MAX_INTERVALS 16

struct source {
    struct nts_client client;
    uint64_t back_off_ns;  // 0 while it answers
    uint64_t retry_at_ns;
    struct err told;  // the failure that the operator last heard of
};

static struct {
    struct source *sources;
    size_t count;
    uint64_t interval_ns;
    uint64_t past_ns;
    struct timeline timeline;
    struct waitq synced;
    uint64_t syncs;
    uint64_t failures;
    struct err last_failure;
} state;

static result add_source(struct slice text, struct buf *names, struct err *err) {
    struct authority server;
    TRY_CTX(authority_parse(text, &server, err), err, "--time-server");
    server.port = server.port ? server.port : NTS_KE_PORT;
    for (size_t i = 0; i < state.count; i++) {
        const struct authority *known = &state.sources[i].client.server;
        REQUIRE(known->port != server.port || strcmp(known->host, server.host) != 0, err, ERR_MALFORMED,
                "--time-server: '%s' is given twice", PRINTABLE(text));
    }
    REQUIRE(state.count < SYNC_SERVERS_MAX, err, ERR_LIMIT, "--time-server: more than the limit of %d servers",
            SYNC_SERVERS_MAX);
    state.sources[state.count++].client.server = server;
    bool is_v6 = strchr(server.host, ':');
    buf_printf(names, "%s%s%s%s:%u", names->len ? " " : "", is_v6 ? "[" : "", server.host, is_v6 ? "]" : "",
               server.port);
    return buf_finish(names, "the list of time servers", err);
}

result sync_init(struct slice servers, struct slice roots, uint64_t interval_ns, struct buf *names, struct err *err) {
    REQUIRE(interval_ns >= INTERVAL_MIN_MS * NS_PER_MS && interval_ns <= INTERVAL_MAX_NS, err, ERR_LIMIT,
            "--time-interval must be from %d ms to 1 hour", INTERVAL_MIN_MS);
    state.interval_ns = interval_ns;
    state.sources = calloc(SYNC_SERVERS_MAX, sizeof *state.sources);
    REQUIRE_MEMORY(state.sources, err);
    while (servers.len) {
        TRY(add_source(slice_take_field(&servers, '\n'), names, err));
    }
    return nts_exchange_init(roots, err);
}

static void note_failure(struct source *source, struct err *failure) {
    err_prefix(failure, "time server %s, port %u", source->client.server.host, source->client.server.port);
    state.failures++;
    state.last_failure = *failure;
    if (strcmp(failure->message, source->told.message) != 0) {
        source->told = *failure;
        notice("%s; %s", failure->message,
               state.syncs ? "trying again" : "no client is served until the time is known");
    }
    source->back_off_ns = source->back_off_ns
                              ? min_u64(2 * source->back_off_ns, BACK_OFF_MAX_INTERVALS * state.interval_ns)
                              : min_u64(BACK_OFF_FIRST_NS, state.interval_ns);
    source->retry_at_ns = task_now_ns() + source->back_off_ns;
}

static bool ask(struct source *source, struct sample *out) {
    struct err err;
    result asked = nts_client_ask(&source->client, state.past_ns, &out->wall_ns, &err);
    timeline_advance(&state.timeline, task_now_ns());
    if (failed(asked)) {
        note_failure(source, &err);
        return false;
    }
    out->elapsed_ns = state.timeline.elapsed_ns;
    source->back_off_ns = 0;
    source->told = (struct err){0};
    return true;
}

// Returns when the next round is due.
static uint64_t run_round(void) {
    struct sample samples[SYNC_SERVERS_MAX];
    size_t count = 0;
    uint64_t retry_at_ns = NO_DEADLINE;
    for (size_t i = 0; i < state.count; i++) {
        struct source *source = &state.sources[i];
        count += source->retry_at_ns <= task_now_ns() && ask(source, &samples[count]);
        retry_at_ns = min_u64(retry_at_ns, source->retry_at_ns);
    }
    if (!count) {
        return retry_at_ns;
    }
    timeline_sync(&state.timeline, samples, count);
    state.past_ns = max_u64(state.past_ns, timeline_wall_ns(&state.timeline));
    state.syncs++;
    waitq_wake_all(&state.synced);
    return task_now_ns() + state.interval_ns;
}

static void keep_time(void *unused) {
    (void)unused;
    for (;;) {
        for (uint64_t due_ns = run_round(); task_now_ns() < due_ns;) {
            struct err err;
            ignore(task_wait(NULL, min_u64(due_ns, task_now_ns() + TIMELINE_STEP_MAX_NS / 2), &err));  // a sleep
            timeline_advance(&state.timeline, task_now_ns());
        }
    }
}

result sync_start(uint64_t past_ns, struct err *err) {
    state.past_ns = past_ns;
    TRY(task_spawn(share_root(), keep_time, NULL, NULL, err));
    while (!state.syncs) {
        TRY(task_wait(&state.synced, NO_DEADLINE, err));
    }
    return OK;
}

struct sync_status sync_status(void) {
    timeline_advance(&state.timeline, task_now_ns());
    return (struct sync_status){
        .wall_ns = timeline_wall_ns(&state.timeline),
        .age_ns = timeline_age_ns(&state.timeline),
        .syncs = state.syncs,
        .failures = state.failures,
        .last_failure = state.last_failure.message,
    };
}
