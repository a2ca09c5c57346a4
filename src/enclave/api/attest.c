// The exchange of RA-TLS version 2, in which a client asks for our quote, and may then present its own.

#include "enclave/api/handlers.h"
#include "enclave/attest/quoting.h"
#include "enclave/egress/peer.h"

#include <string.h>

#define STATUS_NO_CONTENT 204
#define MESSAGE_BYTE_COST_NS 10

// No larger than what the server gathers before it starts a task, so a slow client holds none here.
static result read_message(struct exchange *exchange, struct ratls_message *out, struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(EXCHANGE_GATHER_BYTES);
    TRY(exchange_read_all(exchange, &body, err));
    TRY(ratls_parse_request(buf_slice(&body), out, err));
    return task_step(body.len * MESSAGE_BYTE_COST_NS, err);
}

static result answer(struct api_request *request, const struct ratls_message *asked, struct err *err) {
    SSL *tls = request->exchange->stream.tls;
    uint8_t key_hash[RATLS_HASH_BYTES];
    TRY(ratls_key_hash(SSL_get_certificate(tls), key_hash, err));
    REQUIRE(memcmp(key_hash, asked->leaf, sizeof key_hash) == 0, err, ERR_NOT_FOUND,
            "'leaf' is not the hash of this connection's key");
    DEFER(ratls_message_free) struct ratls_message reply = {.mode = asked->mode};
    TRY(quoting_prove(tls, asked->mode, asked->context, &reply, err));

    const X509 *client = SSL_get0_peer_certificate(tls);
    reply.wants_client_evidence = client && ratls_claim(client, OID_APP_ID, &(struct slice){0});
    if (reply.wants_client_evidence) {
        struct attested_caller *caller = &request->exchange->binding.caller;
        crypto_random(caller->context, sizeof caller->context);
        caller->has_context = true;
        memcpy(reply.client_context, caller->context, sizeof caller->context);
    }
    ratls_put_reply(&request->reply, &reply);
    return OK;
}

static result check_caller(const struct release *release, SSL *tls, const struct ratls_message *evidence,
                           struct attested_caller *caller, struct err *err) {
    const X509 *leaf = SSL_get0_peer_certificate(tls);
    struct quote quote;
    struct slice code_hash;
    TRY(quote_parse(buf_slice(&evidence->quote), &quote, err));
    ratls_claim(leaf, OID_CODE_HASH, &code_hash);
    REQUIRE(quote.tee == TEE_SGX && caller_list_matches(&release->settings.callers, quote.measurement, code_hash), err,
            ERR_DENIED, "its MRENCLAVE and code hash are not on the app's list (--require-caller)");
    TRY(peer_verify(evidence, tls, RATLS_PRESENT, caller->context, err));
    caller->leaf = leaf;
    caller->is_simulated = quote_is_simulated(&quote);
    memcpy(caller->mrenclave, quote.measurement.data, sizeof caller->mrenclave);
    return OK;
}

// The app asked for this work, so it is done on the app's time and memory.
static result check_for_app(struct exchange *exchange, const struct ratls_message *evidence, struct err *err) {
    struct app *found = NULL;
    TRY(app_find(binding_app(&exchange->binding), &found, err));
    TRY(binding_check_claims(&exchange->binding, &found->release->claims, err));
    DEFER(app_dropp) struct app *app = app_hold(found);
    DEFER(release_dropp) struct release *release = release_hold(app->release);
    DEFER(charge_end) struct charge charge = {0};
    TRY(charge_begin(&charge, &app->inbox, request_cost_bytes() + EXCHANGE_GATHER_BYTES, err));
    DEFER(task_scope_leave) struct task_scope outer =
        task_scope_enter((struct task_scope){.share = &app->share, .account = &app->inbox});
    return check_caller(release, exchange->stream.tls, evidence, &exchange->binding.caller, err);
}

static result take_evidence(struct exchange *exchange, const struct ratls_message *evidence, struct err *err) {
    struct attested_caller *caller = &exchange->binding.caller;
    bool was_asked = caller->has_context && memcmp(caller->context, evidence->context, sizeof caller->context) == 0;
    caller->has_context = false;
    caller->leaf = NULL;
    REQUIRE(was_asked, err, ERR_DENIED, "'context' is not one that this connection was given and has yet to use");
    result checked = check_for_app(exchange, evidence, err);
    if (checked.code == ERR_MEMORY || checked.code == ERR_BUSY || checked.code == ERR_MISDIRECTED) {
        return checked;
    }
    REQUIRE(!failed(checked), err, ERR_DENIED, "the caller is refused: %s", err->message);
    exchange_reply(exchange, (struct reply){.status = STATUS_NO_CONTENT});
    return OK;
}

result attest_post(struct api_request *request, struct err *err) {
    // A quote for a key that an app's owner holds would let that owner pose as the enclave.
    TRY(binding_check_attested(&request->exchange->binding, err));
    DEFER(ratls_message_free) struct ratls_message message = {0};
    TRY(read_message(request->exchange, &message, err));
    return message.mode == RATLS_PRESENT ? take_evidence(request->exchange, &message, err)
                                         : answer(request, &message, err);
}
