#include "enclave/attest/quoting.h"

#include "enclave/attest/evidence.h"
#include "enclave/attest/identity.h"
#include "enclave/clock/clock.h"
#include "enclave/task/lock.h"

#include <openssl/ssl.h>
#include <string.h>

#define BINDING_COST_NS (30 * NS_PER_US)
#define SPACING_NS (NS_PER_S / QUOTING_PER_S_MAX)
// A lane that has been idle may start this many quotes without a pause.
#define BURST 16
// Clients refuse a quote that is a day old, and a key can stay current for longer if nobody connects.
#define CACHED_MAX_S (IDENTITY_LIFETIME_S / 2)

// Each mode has a lane of its own, so that a flood of challenges holds up neither the others nor apps' fetches.
struct lane {
    struct lock lock;
    size_t queue_max;
    uint64_t due_ns;
};

static struct lane lanes[] = {
    [RATLS_DETERMINISTIC] = {.queue_max = QUOTING_QUEUE_MAX},
    [RATLS_CHALLENGE] = {.queue_max = QUOTING_QUEUE_MAX},
    // Only running calls wait here, and their tenants pay for them.
    [RATLS_PRESENT] = {.queue_max = SIZE_MAX},
};

static struct {
    uint8_t key_hash[RATLS_HASH_BYTES];
    uint64_t made_s;
    struct buf quote;
} cached = {.quote.limit = QUOTE_MAX_BYTES};

static result enter(struct lane *lane, struct lock_turn *turn, struct err *err) {
    REQUIRE(lane->lock.turns.count < lane->queue_max, err, ERR_BUSY, "%zu requests are waiting already",
            lane->queue_max);
    return lock_acquire(&lane->lock, turn, err);
}

static result make_quote(struct lane *lane, const uint8_t report_data[QUOTE_REPORT_DATA_BYTES], struct buf *quote,
                         struct err *err) {
    while (lane->due_ns > task_now_ns() + BURST * SPACING_NS) {
        result slept = task_wait(NULL, lane->due_ns - BURST * SPACING_NS, err);
        TRY(slept.code == ERR_TIMEOUT ? task_step(0, err) : slept);
    }
    lane->due_ns = max_u64(lane->due_ns, task_now_ns()) + SPACING_NS;
    return evidence_quote(report_data, quote, err);
}

static bool take_cached(const uint8_t key_hash[RATLS_HASH_BYTES], struct ratls_message *message) {
    if (!cached.quote.len || memcmp(cached.key_hash, key_hash, RATLS_HASH_BYTES) != 0 ||
        clock_peek_ns() / NS_PER_S - cached.made_s >= CACHED_MAX_S) {
        return false;
    }
    ratls_format_time(cached.made_s, message->quote_time);
    buf_put(&message->quote, buf_slice(&cached.quote));
    return true;
}

static result prove_key(const X509 *leaf, const uint8_t key_hash[RATLS_HASH_BYTES], struct ratls_message *message,
                        struct err *err) {
    if (take_cached(key_hash, message)) {
        return OK;
    }
    struct lane *lane = &lanes[RATLS_DETERMINISTIC];
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(enter(lane, &turn, err));
    if (take_cached(key_hash, message)) {
        return OK;
    }
    uint64_t now_s = clock_peek_ns() / NS_PER_S;
    uint8_t report_data[QUOTE_REPORT_DATA_BYTES];
    ratls_format_time(now_s, message->quote_time);
    TRY(ratls_bind_time(key_hash, message->quote_time, report_data, err));
    TRY(make_quote(lane, report_data, &message->quote, err));
    if (identity_is_current(leaf)) {
        memcpy(cached.key_hash, key_hash, RATLS_HASH_BYTES);
        cached.made_s = now_s;
        buf_clear(&cached.quote);
        buf_put(&cached.quote, buf_slice(&message->quote));
    }
    return OK;
}

static result prove(SSL *connection, enum ratls_mode mode, const uint8_t context[RATLS_CONTEXT_BYTES],
                    struct ratls_message *message, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter(
        (struct task_scope){.deadline_ns = min_u64(task_deadline_ns(), task_now_ns() + QUOTING_WAIT_MAX_NS)});
    const X509 *leaf = SSL_get_certificate(connection);
    uint8_t key_hash[RATLS_HASH_BYTES];
    TRY(ratls_key_hash(leaf, key_hash, err));
    TRY(task_step(BINDING_COST_NS, err));
    if (mode == RATLS_DETERMINISTIC) {
        return prove_key(leaf, key_hash, message, err);
    }
    uint8_t report_data[QUOTE_REPORT_DATA_BYTES];
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(enter(&lanes[mode], &turn, err));
    TRY(ratls_bind_connection(key_hash, connection, mode, context, report_data, err));
    ratls_format_time(clock_peek_ns() / NS_PER_S, message->quote_time);
    return make_quote(&lanes[mode], report_data, &message->quote, err);
}

result quoting_prove(SSL *connection, enum ratls_mode mode, const uint8_t context[RATLS_CONTEXT_BYTES],
                     struct ratls_message *message, struct err *err) {
    message->tee = TEE_SGX;
    message->quote.limit = QUOTE_MAX_BYTES;
    result proved = prove(connection, mode, context, message, err);
    TRY(task_step(0, err));
    REQUIRE(!failed(proved), err, ERR_BUSY, "no quote can be had now: %s", err->message);
    return buf_finish(&message->quote, "the quote", err);
}
