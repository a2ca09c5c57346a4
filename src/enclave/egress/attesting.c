#include "enclave/egress/attesting.h"

#include "enclave/attest/dependencies.h"
#include "enclave/attest/peer_policy.h"
#include "enclave/attest/quoting.h"
#include "enclave/attest/servers.h"
#include "enclave/egress/fetch.h"
#include "enclave/egress/peer.h"
#include "enclave/egress/transfer.h"
#include "enclave/json/control.h"
#include "enclave/task/task.h"
#include "wire/base64.h"

#define STATUS_SWITCHING_PROTOCOLS 101
#define STATUS_OK 200
#define STATUS_NO_CONTENT 204
#define MESSAGE_BYTE_COST_NS 10

static result send_all(struct http_stream *stream, struct slice bytes, struct err *err) {
    while (bytes.len) {
        bool is_blocked = false;
        TRY(http_stream_offer(stream, &bytes, &is_blocked, err));
        TRY(is_blocked ? socket_wait(stream->socket, NO_DEADLINE, err) : OK);
    }
    return OK;
}

static result send_message(struct http_stream *stream, const struct authority *authority,
                           const struct ratls_message *message, struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    DEFER(buf_free) struct buf whole = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    ratls_put_request(&body, message);
    buf_put_text(&whole, "POST " RATLS_PATH " HTTP/1.1\r\nHost: ");
    authority_put(&whole, authority);
    buf_printf(&whole, "\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n", body.len);
    buf_put(&whole, buf_slice(&body));
    TRY(buf_finish(&body, "the request for attestation", err));
    TRY(buf_finish(&whole, "the request for attestation", err));
    return send_all(stream, buf_slice(&whole), err);
}

static result read_message(struct http_stream *stream, struct buf *body, struct err *err) {
    for (struct http_event event = {HTTP_NEED_INPUT}; event.kind != HTTP_GOT_END;) {
        TRY(http_stream_poll(stream, &event, err));
        buf_put(body, event.body);
        TRY(buf_finish(body, "its reply", err));
        if (event.kind == HTTP_NEED_INPUT) {
            REQUIRE(!stream->is_closed, err, ERR_CLOSED, "it closed the connection");
            TRY(socket_wait(stream->socket, NO_DEADLINE, err));
        }
    }
    return task_step(body->len * MESSAGE_BYTE_COST_NS, err);
}

// Any request may get 1xx replies first (RFC 9110, 15.2).
static result read_reply(struct http_stream *stream, struct buf *body, struct err *err) {
    for (unsigned interim_count = 1;; interim_count++) {
        TRY(read_message(stream, body, err));
        unsigned status = stream->parser.head.status;
        if (status / 100 != 1 || status == STATUS_SWITCHING_PROTOCOLS) {
            return OK;
        }
        REQUIRE(interim_count <= TRANSFER_INTERIM_MAX, err, ERR_LIMIT,
                "there are more 1xx replies than the limit of %d", TRANSFER_INTERIM_MAX);
        http_stream_next(stream);
    }
}

static struct slice text_member(struct json_object *document, const char *name) {
    struct slice text;
    return control_text(json_object_object_get(document, name), &text) ? text : (struct slice){0};
}

static result explain_status(unsigned status, struct slice body, struct err *err) {
    DEFER(control_free) struct json_object *document = NULL;
    ignore(control_parse(body, &document, err));  // the status alone will do
    struct slice reason = text_member(document, "error");
    return FAIL(err, ERR_DENIED, "it answered " RATLS_PATH " with status %u%s%s", status, reason.len ? ": " : "",
                PRINTABLE(reason));
}

// `reply` is NULL if none is due.
static result converse(struct http_stream *stream, const struct authority *authority,
                       const struct ratls_message *message, struct ratls_message *reply, struct err *err) {
    DEFER(buf_free) struct buf body = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    TRY(send_message(stream, authority, message, err));
    TRY(read_reply(stream, &body, err));
    const struct http_head *head = &stream->parser.head;
    if (head->status != (reply ? STATUS_OK : STATUS_NO_CONTENT)) {
        return explain_status(head->status, buf_slice(&body), err);
    }
    REQUIRE(head->keeps_alive, err, ERR_CLOSED, "it closed the connection");
    http_stream_next(stream);
    return reply ? ratls_parse_reply(buf_slice(&body), reply, err) : OK;
}

static result read_opinion(struct slice body, struct err *err) {
    DEFER(control_free) struct json_object *document = NULL;
    TRY(control_parse(body, &document, err));
    struct json_object *success = json_object_object_get(document, "success");
    REQUIRE(json_object_is_type(success, json_type_boolean) && json_object_get_boolean(success), err, ERR_DENIED,
            "it refuses the quote: %s", PRINTABLE(text_member(document, "error")));
    REQUIRE(!slice_is_nocase(text_member(document, "tcbStatus"), "Revoked"), err, ERR_DENIED,
            "it says that the platform is revoked");
    return OK;
}

static result add_token(struct outgoing *request, struct slice token, struct err *err) {
    DEFER(buf_free) struct buf value = buf_with_limit(ATTESTATION_SERVERS_MAX_BYTES);
    buf_put_text(&value, "Bearer ");
    buf_put(&value, token);
    TRY(buf_finish(&value, "its token", err));
    return token.len ? outgoing_add_header(request, SLICE("Authorization"), buf_slice(&value), err) : OK;
}

static result ask_server(struct egress *egress, struct slice url, struct slice quote, struct err *err) {
    DEFER(buf_free) struct buf question = buf_with_limit(RATLS_MESSAGE_MAX_BYTES);
    buf_put_text(&question, "{\"quote\":\"");
    base64_encode(BASE64_STANDARD, quote, &question);
    buf_put_text(&question, "\"}");
    TRY(buf_finish(&question, "the quote", err));

    DEFER(outgoing_free) struct outgoing request = {0};
    TRY(outgoing_begin(&request, "POST", url, &(uint64_t){question.len}, err));
    TRY(outgoing_add_header(&request, SLICE("Content-Type"), SLICE("application/json"), err));
    TRY(add_token(&request, attestation_servers_token(url), err));
    TRY(outgoing_end(&request, err));
    request.is_repeatable = true;  // asking changes nothing
    DEFER(fetched_free) struct fetched response = {0};
    DEFER(buf_free) struct buf body = buf_with_limit(CONTROL_MAX_BYTES);
    TRY(fetch_small(egress, &request, buf_slice(&question), &response, &body, err));
    REQUIRE(response.status == STATUS_OK, err, ERR_DENIED, "it answered with status %u", response.status);
    return read_opinion(buf_slice(&body), err);
}

static result check_server(struct http_stream *stream, struct egress *egress, const struct outgoing *request,
                           struct ratls_message *reply, struct err *err) {
    const struct peer_policy *policy = request->trust.policy;
    const X509 *leaf = SSL_get0_peer_certificate(stream->tls);
    TRY(peer_policy_check_leaf(policy, leaf, err));
    struct ratls_message question = {.mode = policy->mode};
    TRY(ratls_key_hash(leaf, question.leaf, err));
    crypto_random(question.context, sizeof question.context);
    TRY(converse(stream, &request->authority, &question, reply, err));
    struct quote quote;
    TRY(quote_parse(buf_slice(&reply->quote), &quote, err));
    TRY(peer_policy_check_quote(policy, &quote, err));
    TRY(dependencies_check(egress_dependencies(egress), leaf, &quote, err));
    TRY(peer_verify(reply, stream->tls, policy->mode, question.context, err));
    for (struct slice rest = buf_slice(&policy->servers), url; slice_take_prefixed(&rest, &url);) {
        TRY_CTX(ask_server(egress, url, buf_slice(&reply->quote), err), err, "the attestation server %s",
                PRINTABLE(url));
    }
    return OK;
}

static result present(struct http_stream *stream, const struct authority *authority, struct slice context,
                      struct err *err) {
    REQUIRE(SSL_get_certificate(stream->tls), err, ERR_DENIED, "there is no app to present");
    DEFER(ratls_message_free) struct ratls_message evidence = {.mode = RATLS_PRESENT};
    ASSERT(slice_take_copy(&context, evidence.context, sizeof evidence.context));
    TRY(quoting_prove(stream->tls, RATLS_PRESENT, evidence.context, &evidence, err));
    return converse(stream, authority, &evidence, NULL, err);
}

result attesting_run(struct connection *connection, struct egress *egress, const struct outgoing *request,
                     struct err *err) {
    struct http_stream *stream = &connection->stream;
    DEFER(ratls_message_free) struct ratls_message reply = {0};
    TRY_CTX(check_server(stream, egress, request, &reply, err), err, "the server is not attested");
    if (reply.wants_client_evidence) {
        TRY_CTX(present(stream, &request->authority, SLICE_OF(reply.client_context), err), err,
                "the server did not accept this app's attestation");
    }
    // It would be taken for the response to the app's request.
    REQUIRE(!stream->unparsed.len, err, ERR_MALFORMED, "the server sent more than its attestation");
    return OK;
}
