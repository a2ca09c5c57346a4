#include "seeds.h"

#include "clients.h"
#include "disk.h"
#include "host.h"
#include "lies.h"
#include "seams.h"

#include <inttypes.h>
#include <stdio.h>

static void finish(void) {
    host_check_region_for_plaintext();
    world_end_life(ENDING_FINISHED);
}

static void pick_mood(void) {
    struct run *run = &world->run;
    run->mood = one_in(4) ? MOOD_SLOW : MOOD_LYING;
    run->lie_odds = 16U << roll(6);
    for (uint64_t count = 1 + roll(3); count; count--) {
        run->lie_kinds |= 1U << roll(LIE_COUNT);
    }
}

static void queue_work(void) {
    for (unsigned client = 0; client < CLIENT_COUNT; client++) {
        for (uint64_t count = 1 + roll(3); count; count--) {
            enum operation operation = (enum operation)roll(OPERATION_COUNT);
            // A deploy costs as much as the rest of a run.
            operation = operation == DEPLOY && one_in(2) ? CALL : operation;
            client_queue(client, operation);
            if (operation_witness(operation) != operation) {
                client_queue(client, operation_witness(operation));
            }
        }
    }
    host_when_idle(finish);
}

// Each client reads back what it has written in this run, or tried to.
void seeds_resume(void) {
    for (unsigned client = 0; client < CLIENT_COUNT; client++) {
        const struct knowledge *known = &world->run.clients[client];
        const struct {
            const struct cell *cell;
            enum operation read;
        } reads[] = {{&known->value, GET_VALUE},
                     {&known->file, READ_FILE},
                     {&known->document, DOWNLOAD},
                     {&known->app, CALL_DEPLOYED}};
        for (size_t i = 0; i < COUNT_OF(reads); i++) {
            if (reads[i].cell->last_sent > 1) {
                client_queue(client, reads[i].read);
            }
        }
    }
    client_queue(0, UPLOAD);
    client_queue(0, SEARCH);
    host_when_idle(finish);
}

static bool restart(void) {
    struct run *run = &world->run;
    narrate("the power is cut");
    disk_lose_power();
    run->tolerates_failure = false;
    if (one_in(2)) {
        run->mood = MOOD_SLOW;
    }
    // No enclave can tell that its whole store is an older one. Only lies about pages can make it so.
    uint32_t about_pages = 1U << LIE_SHIRK | 1U << LIE_SUBSTITUTE | 1U << LIE_REFUSE | 1U << LIE_ALTER_HEADER |
                           1U << LIE_INVENT | 1U << LIE_REWRITE | 1U << LIE_ALTER_PAYLOAD | 1U << LIE_DROP |
                           1U << LIE_REPEAT;
    run->may_be_rolled_back = (run->lies_told || run->mood == MOOD_LYING) && (run->lie_kinds & about_pages);
    return world_run_life(LIFE_RESUME);
}

void seeds_run(uint64_t first, uint64_t last) {
    const struct run start = world->run;
    unsigned broken = 0;
    for (uint64_t seed = first; seed <= last; seed++) {
        struct run *run = &world->run;
        *run = start;
        (void)snprintf(run->name, sizeof run->name, "seed %" PRIu64, seed);
        run->dice = seed;
        run->dice = roll(UINT64_MAX);
        run->right_answers = 0;
        pick_mood();
        const char *mood = run->mood == MOOD_SLOW ? "slow" : "lying";
        bool restarts = one_in(3);
        bool has_passed = false;
        if (world_fork(&has_passed)) {
            bool drains = one_in(3);
            host_stop_after(restarts && !one_in(3) ? 1 + roll(60) : 0, drains);
            queue_work();
            return;
        }
        has_passed = has_passed && (!restarts || restart());
        broken += !has_passed;
        printf("%s: %s host=%s lies=%u right=%u failed=%u restarted=%d stopped=%d trace=%016" PRIx64 "\n", run->name,
               has_passed ? "passed" : "BROKEN", mood, run->lies_told, run->right_answers, run->failures, restarts,
               run->ending == ENDING_STOPPED, run->trace);
    }
    REAL(_exit)(broken > 0);
}
