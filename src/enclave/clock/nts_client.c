#include "enclave/clock/nts_client.h"

#include "enclave/clock/nts_packet.h"
#include "enclave/edge/request.h"
#include "enclave/task/task.h"

// Our own deadline falls first. The host's only gives the request back.
#define HOST_TIMEOUT_MS (2 * NTS_ROUND_TRIP_MAX_NS / NS_PER_MS)

static result send_query(struct nts_session *session, const struct nts_query *query, struct request *request,
                         struct err *err) {
    DEFER(buf_free) struct buf packet = buf_with_limit(NTS_REQUEST_MAX_BYTES);
    DEFER(buf_free) struct buf payload = buf_with_limit(ABI_PAYLOAD_MAX);
    TRY(nts_packet_write(session, query, &packet, err));
    buf_put_prefixed(&payload, slice_from_text(session->ntp_server.host));
    buf_put(&payload, buf_slice(&packet));
    TRY(buf_finish(&payload, "the request", err));
    request_send(request,
                 (struct abi_message){.kind = ABI_DATAGRAM, .a = session->ntp_server.port, .b = HOST_TIMEOUT_MS},
                 buf_slice(&payload));
    return OK;
}

static result await_reply(struct request *request, uint64_t deadline_ns, struct completion *done, struct err *err) {
    DEFER(task_scope_leave) struct task_scope outer = task_scope_enter((struct task_scope){.deadline_ns = deadline_ns});
    REQUIRE(!failed(request_wait(request, done, err)) && task_now_ns() < deadline_ns, err, ERR_TIMEOUT,
            "no reply came within %u ms", (unsigned)(NTS_ROUND_TRIP_MAX_NS / NS_PER_MS));
    REQUIRE(done->status == ABI_OK, err, ERR_IO, "no reply came from UDP: %s", abi_status_text(done->status));
    REQUIRE(done->payload.len <= ABI_DATAGRAM_MAX_BYTES, err, ERR_HOST, "the reply is larger than a datagram may be");
    return OK;
}

static result query_time(struct nts_session *session, uint64_t *wall_ns, struct err *err) {
    struct nts_query query;
    crypto_random(&query, sizeof query);
    DEFER(request_freep) struct request *request = NULL;
    TRY(request_new(&request, err));
    uint64_t asked_ns = task_now_ns();
    TRY(send_query(session, &query, request, err));
    struct completion done;
    TRY(await_reply(request, asked_ns + NTS_ROUND_TRIP_MAX_NS, &done, err));
    struct nts_reply reply;
    TRY(nts_packet_read(session, &query, done.payload, &reply, err));
    // The host says how much of the round trip came after the name's lookup. A lie gains it no more than a delay would.
    uint64_t travel_ns = min_u64(task_now_ns() - asked_ns, done.count);
    travel_ns -= min_u64(travel_ns, reply.sent_ns - reply.received_ns);
    *wall_ns = reply.sent_ns + travel_ns / 2;
    return OK;
}

static result check_dates(struct nts_client *client, uint64_t wall_ns, uint64_t past_ns, struct err *err) {
    bool has_expired = max_u64(wall_ns, past_ns) > client->validity.until_ns;
    if (has_expired || wall_ns < client->validity.from_ns) {
        client->session.cookie_count = 0;
        return FAIL(err, ERR_TLS, "its certificate %s", has_expired ? "has expired" : "is not valid yet");
    }
    return OK;
}

result nts_client_ask(struct nts_client *client, uint64_t past_ns, uint64_t *wall_ns, struct err *err) {
    if (!client->session.cookie_count) {
        TRY_CTX(nts_exchange_run(&client->server, &client->session, &client->validity, err), err,
                "the key exchange failed");
    }
    TRY(query_time(&client->session, wall_ns, err));
    return check_dates(client, *wall_ns, past_ns, err);
}
