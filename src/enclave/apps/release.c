#include "enclave/apps/release.h"

#include "enclave/compile/artifact.h"
#include "enclave/http/exchange.h"
#include "enclave/json/exports.h"
#include "enclave/json/lookup.h"
#include "enclave/memory/stack.h"
#include "enclave/net/tls.h"
#include "wire/json_write.h"

#include <inttypes.h>
#include <stdlib.h>

// The small blocks of a release and of its app.
#define RECORD_BYTES (2 * KIB)
#define EXPORTS_MAX_BYTES (8 * KIB)
#define NO_EXPORTS "null"

size_t request_cost_bytes(void) {
    return stack_cost_bytes(TASK_STACK_BYTES) + TLS_CONNECTION_BYTES;
}

uint64_t release_limit(const struct release *release, enum limit limit) {
    return limit_of_app(&release->settings.limits, &release->tenant->terms.limits, limit);
}

result release_new(struct tenant *tenant, struct release_settings *settings, struct release **out, struct err *err) {
    struct release *release = *out = malloc(sizeof *release);
    REQUIRE_MEMORY(release, err);
    *release = (struct release){.tenant = tenant,
                                .settings = *settings,
                                .code.needs = &release->needs,
                                .exports = buf_with_limit(EXPORTS_MAX_BYTES),
                                .owns_upload = true,
                                .owns_artifact = true,
                                .references = 1};
    *settings = (struct release_settings){0};
    return OK;
}

result release_apply_settings(struct release *release, struct err *err) {
    const struct rule *rule = &release->settings.rule;
    if (rule_has(rule, RULE_ISSUER)) {
        struct issuer_options options = {
            .url = rule_get(rule, RULE_ISSUER),
            .jwks_uri = rule_get(rule, RULE_JWKS_URI),
            .audience = rule_get(rule, RULE_AUDIENCE),
            .roles_claim = rule_get(rule, RULE_ROLES_CLAIM),
            .tenant = release->tenant,
            .waiting_bytes = request_cost_bytes() + EXCHANGE_GATHER_BYTES,
        };
        TRY(issuer_new(&options, &release->issuer, err));
    }
    struct egress_policy policy = {
        .allowed = release->settings.has_allow_list ? &release->settings.allowed_hosts : NULL,
        .private_hosts = &release->tenant->terms.private_hosts,
        .connections_max = &release->connections_max,
        .deadline_ms = &release->egress_deadline_ms,
        .claims = &release->claims,
    };
    return egress_new(policy, &release->egress, err);
}

static result check_fit(const struct release *release, struct err *err) {
    const struct component_needs *needs = &release->needs;
    REQUIRE(needs->guest_bytes <= release_limit(release, LIMIT_APP_MEMORY), err, ERR_UNSUPPORTED,
            "the app starts with %zu bytes of memory and tables, and its memory limit (--app-memory) is %" PRIu64,
            needs->guest_bytes, release_limit(release, LIMIT_APP_MEMORY));
    REQUIRE(needs->table_elements <= release_limit(release, LIMIT_TABLE_ELEMENTS), err, ERR_UNSUPPORTED,
            "the app starts with %" PRIu32 " table elements, and its limit (--max-table-elements) is %" PRIu64,
            needs->table_elements, release_limit(release, LIMIT_TABLE_ELEMENTS));

    const struct account *tenant = &release->tenant->account;
    size_t code_bytes = code_cost_bytes(&release->code);
    size_t call_bytes = needs->guest_bytes + needs->runtime_bytes + request_cost_bytes();
    size_t left_free = call_bytes / ACCOUNT_SHARE_RATIO;
    REQUIRE(code_bytes + call_bytes + left_free + RECORD_BYTES <= account_ceiling(tenant), err, ERR_UNSUPPORTED,
            "the app can never fit: its code takes %zu bytes of memory and one call %zu more, and this tenant can hold "
            "at most %zu of the server's budget (--memory) of %zu",
            code_bytes, call_bytes + left_free, account_ceiling(tenant), arena_budget_bytes());
    return OK;
}

static result list_no_exports(struct release *release, struct err *err) {
    buf_free(&release->exports);
    buf_put_text(&release->exports, NO_EXPORTS);
    return buf_finish(&release->exports, "the list of exports", err);
}

static result list_exports(struct release *release, const struct component *component, struct err *err) {
    result listed = json_exports(component, &release->exports, err);
    return listed.code == ERR_LIMIT ? list_no_exports(release, err) : listed;
}

static result copy_count(struct lookup entry, const char *key, struct buf *out, struct err *err) {
    struct lookup member;
    struct slice digits = {0};
    uint64_t count = 0;
    TRY(lookup_member(entry, slice_from_text(key), &member, err));
    TRY(member.kind == JSON_NUMBER ? lookup_text(member, &digits, err) : OK);
    REQUIRE(slice_to_u64(digits, &count), err, ERR_MALFORMED, "%s is no count", key);
    json_member_u64(out, key, count);
    return OK;
}

static result copy_exports(struct slice stored, struct buf *out, struct err *err) {
    struct lookup list;
    struct lookup_walk walk;
    TRY(json_check(stored, err));
    TRY(lookup_root(stored, &list, err));
    TRY(lookup_first(list, &walk, err));
    json_open(out, '[');
    while (walk.has_item) {
        struct json_string name;
        TRY(lookup_member_string(walk.item, "name", &name, err));
        json_open(out, '{');
        json_key(out, "name");
        json_string(out, name.raw);  // no function's name needs an escape
        TRY(copy_count(walk.item, "param_count", out, err));
        TRY(copy_count(walk.item, "result_count", out, err));
        json_close(out, '}');
        TRY(lookup_next(&walk, err));
    }
    json_close(out, ']');
    TRY(buf_finish(out, "the list of exports", err));
    REQUIRE(slice_equal(buf_slice(out), stored), err, ERR_MALFORMED, "it is not as json_exports writes it");
    return OK;
}

result release_take_exports(struct release *release, struct slice stored, struct err *err) {
    if (slice_is(stored, NO_EXPORTS)) {
        return list_no_exports(release, err);
    }
    result copied = copy_exports(stored, &release->exports, err);
    if (copied.code != ERR_MALFORMED && copied.code != ERR_LIMIT) {
        return copied;
    }
    release->is_stale = true;
    return list_no_exports(release, err);
}

result release_build(struct release *release, const struct progress_listener *progress, struct component **outline,
                     struct err *err) {
    struct tenant *tenant = release->tenant;
    release->code.artifact.source = release->upload_hash;
    TRY(compile_component(&tenant->compiles, tenant->space, progress, &release->upload, &release->upload_hash,
                          &release->code.artifact.blob, err));
    DEFER(buf_free) struct buf directory = {0};
    TRY(code_load_outline(&release->code, &tenant->account, &directory, outline, err));
    TRY(code_describe(&release->code, tenant, buf_slice(&directory), component_stack_class(*outline), err));
    release->needs = component_needs(*outline);
    TRY(check_fit(release, err));
    TRY(list_exports(release, *outline, err));
    return account_check(&tenant->account, RECORD_BYTES + code_record_bytes(&release->code), err);
}

void release_publish(struct release *release) {
    blob_hold_begin(&release->holds[0], &release->upload.name);
    blob_hold_begin(&release->holds[1], &release->code.artifact.blob.name);
    release->record = (struct charge){
        &release->tenant->account,
        RECORD_BYTES + code_record_bytes(&release->code) + release->exports.capacity +
            release->settings.allowed_hosts.patterns.capacity + release->settings.rule.fields.capacity +
            release->settings.callers.entries.capacity + release->settings.config.capacity +
            release->claims.extensions.capacity + (release->issuer ? RECORD_BYTES : 0),
    };
    account_force(release->record.account, release->record.bytes);
}

void release_swap_claims(struct release *release, struct claims *claims) {
    struct charge record = release->record;
    record.bytes = record.bytes - release->claims.extensions.capacity + claims->extensions.capacity;
    charge_end(&release->record);
    release->record = record;
    account_force(record.account, record.bytes);
    struct claims old = release->claims;
    release->claims = *claims;
    *claims = old;
}

struct release *release_hold(struct release *release) {
    release->references++;
    return release;
}

void release_drop(struct release *release) {
    if (--release->references) {
        return;
    }
    code_end(&release->code);
    if (release->owns_artifact) {
        blob_delete(&release->code.artifact.blob.name);
    }
    if (release->owns_upload) {
        blob_delete(&release->upload.name);
    }
    blob_hold_end(&release->holds[0]);
    blob_hold_end(&release->holds[1]);
    if (release->egress) {
        egress_free(release->egress);
    }
    if (release->issuer) {
        issuer_drop(release->issuer);
    }
    release_settings_free(&release->settings);
    claims_free(&release->claims);
    buf_free(&release->exports);
    charge_end(&release->record);
    free(release);
}
