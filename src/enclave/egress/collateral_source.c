#include "enclave/egress/collateral_source.h"

#include "enclave/egress/fetch.h"
#include "enclave/memory/ledger.h"
#include "enclave/task/lock.h"
#include "enclave/trust/posture.h"

#include <stdlib.h>

// Anyone can send a quote that names any platform, so collateral is kept for long only once it has served.
#define UNPROVEN_KEPT_S 10
#define PROVEN_KEPT_S 3600
#define PART_COST_NS TASK_SLICE_NS
#define STATUS_OK 200

struct collateral_loan {
    struct collateral collateral;
    struct pccs_plan plan;
    uint64_t fetched_ns;
    uint64_t expires_ns;
    size_t references;
};

static struct {
    struct collateral_loan *file;
    struct buf url;
    struct host_list own_host;
    struct egress *egress;
    struct lock fetching;
    struct collateral_loan *cached[COLLATERAL_CACHED_MAX];
} source = {.url.limit = URL_MAX_BYTES};

static const uint64_t connections_max = 1;

static result loan_new(struct collateral_loan **out, struct err *err) {
    *out = calloc(1, sizeof **out);
    REQUIRE_MEMORY(*out, err);
    (*out)->references = 1;
    return OK;
}

static struct collateral_loan *loan_hold(struct collateral_loan *loan) {
    loan->references++;
    return loan;
}

void collateral_loan_end(struct collateral_loan *loan) {
    if (!--loan->references) {
        collateral_free(&loan->collateral);
        free(loan);
    }
}

const struct collateral *collateral_loan_contents(const struct collateral_loan *loan) {
    return &loan->collateral;
}

void collateral_loan_approve(struct collateral_loan *loan, uint64_t valid_for_s) {
    loan->expires_ns = min_u64(loan->fetched_ns + PROVEN_KEPT_S * NS_PER_S,
                               task_now_ns() + min_u64(valid_for_s, PROVEN_KEPT_S) * NS_PER_S);
}

static bool is_url(struct slice setting) {
    return slice_skip_prefix(&setting, "https://");
}

// The operator named it, so it may be on the operator's own network.
static result use_pccs(struct slice url, struct err *err) {
    struct url parsed;
    TRY(url_parse(url, &parsed, err));
    DEFER(buf_free) struct buf host = buf_with_limit(URL_MAX_BYTES);
    authority_put(&host, &parsed.authority);
    TRY(buf_finish(&host, "the host", err));
    TRY(host_list_add_pattern(&source.own_host, buf_slice(&host), err));
    posture_add("collateral", url);
    buf_put(&source.url, url);
    TRY(buf_finish(&source.url, "the URL", err));
    struct egress_policy policy = {
        .allowed = &source.own_host, .private_hosts = &source.own_host, .connections_max = &connections_max};
    return egress_new(policy, &source.egress, err);
}

static result use_file(struct slice json, struct err *err) {
    struct digest hash;
    TRY(crypto_hash(json, &hash, err));
    DEFER(buf_free) struct buf text = buf_with_limit(KIB);
    buf_put_text(&text, "sha256:");
    buf_put_hex(&text, SLICE_OF(hash));
    TRY(buf_finish(&text, "the file's hash", err));
    posture_add("collateral", buf_slice(&text));
    TRY(loan_new(&source.file, err));
    return collateral_parse(json, &source.file->collateral, err);
}

result collateral_source_init(struct slice setting, struct err *err) {
    if (!setting.len) {
        return OK;
    }
    return is_url(setting) ? use_pccs(setting, err) : use_file(setting, err);
}

static result fetch_item(struct collateral_loan *loan, enum pccs_item item, struct err *err) {
    DEFER(buf_free) struct buf url = buf_with_limit(URL_MAX_BYTES);
    pccs_put_url(&url, buf_slice(&source.url), &loan->plan, item);
    TRY(buf_finish(&url, "the URL", err));
    DEFER(outgoing_free) struct outgoing request = {0};
    TRY(outgoing_begin(&request, "GET", buf_slice(&url), NULL, err));
    TRY(outgoing_end(&request, err));
    DEFER(fetched_free) struct fetched response = {0};
    DEFER(buf_free) struct buf body = buf_with_limit(COLLATERAL_PART_MAX_BYTES);
    TRY(fetch_small(source.egress, &request, (struct slice){0}, &response, &body, err));
    REQUIRE(response.status == STATUS_OK, err, ERR_IO, "it answered with status %u", response.status);
    struct slice chain = {0};
    if (pccs_chain_header(item)) {
        http_head_find(&(struct http_head){.headers = buf_slice(&response.headers)}, pccs_chain_header(item), &chain);
    }
    TRY(pccs_add_answer(&loan->collateral, item, chain, buf_slice(&body), err));
    return task_step(PART_COST_NS, err);
}

static struct collateral_loan *find_cached(const struct pccs_plan *plan) {
    for (size_t i = 0; i < COLLATERAL_CACHED_MAX; i++) {
        struct collateral_loan *loan = source.cached[i];
        if (loan && task_now_ns() < loan->expires_ns && slice_equal(SLICE_OF(loan->plan), SLICE_OF(*plan))) {
            return loan_hold(loan);
        }
    }
    return NULL;
}

static void cache(struct collateral_loan *loan) {
    struct collateral_loan **soonest = &source.cached[0];
    for (size_t i = 1; *soonest && i < COLLATERAL_CACHED_MAX; i++) {
        if (!source.cached[i] || source.cached[i]->expires_ns < (*soonest)->expires_ns) {
            soonest = &source.cached[i];
        }
    }
    collateral_loan_endp(soonest);
    *soonest = loan_hold(loan);
}

static result ask_pccs(const struct pccs_plan *plan, struct collateral_loan **out, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&source.fetching, &turn, err));
    *out = find_cached(plan);
    if (*out) {
        return OK;
    }
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.account = ledger_system()});
    DEFER(collateral_loan_endp) struct collateral_loan *loan = NULL;
    TRY(loan_new(&loan, err));
    loan->plan = *plan;
    for (enum pccs_item item = 0; item < PCCS_ITEM_COUNT; item++) {
        TRY_CTX(fetch_item(loan, item, err), err, "cannot get collateral from the PCCS");
    }
    loan->fetched_ns = task_now_ns();
    loan->expires_ns = loan->fetched_ns + UNPROVEN_KEPT_S * NS_PER_S;
    cache(loan);
    *out = TAKE(loan);
    return OK;
}

result collateral_source_lend(const struct quote *quote, struct collateral_loan **out, struct err *err) {
    if (source.file) {
        *out = loan_hold(source.file);
        return OK;
    }
    REQUIRE(source.egress, err, ERR_DENIED,
            "its quote cannot be verified, since this server was not started with --collateral");
    struct pccs_plan plan;
    TRY(pccs_plan(quote, &plan, err));
    TRY(task_step(PART_COST_NS, err));
    *out = find_cached(&plan);
    return *out ? OK : ask_pccs(&plan, out, err);
}
