"""A host that lies can deny service, and do nothing else."""

import signal
from dataclasses import replace

import pytest
from helpers import MAYBE_PROCESSED, assert_fetch_failed, assert_serving

from harness import components, http
from harness.polling import PATIENCE_S, wait_until
from harness.rings import HEADER, KINDS, STATUSES, BlobIo, Message
from harness.units import KIB
from harness.upstream import hang, trickle

OUTBOUND = 1 << 63
AN_HOUR_MS = 3_600_000


def version(number):
    """All versions have one size, so that no swap is caught merely by a length."""
    return components.generate(number, data=b"\xa5" * (100 * KIB))


def is_reply_to(link, message, kind):
    return link.requests[message.id].kind == kind


def last_sent(link, kind):
    return next(message for _, message in reversed(link.messages) if message.kind == kind)


def redirected(request, name):
    return replace(request, payload=replace(BlobIo.of(request), name=name).encode())


def flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


# Each attack is set up once version 1 is deployed, and returns the hooks under which version 2 is deployed.


def reflect_the_job(relay):
    return {"COMPILE": lambda link, job: link.enclave.send(Message("DONE", job.id, payload=job.payload))}


def replay_an_old_outcome(relay):
    old = last_sent(relay.links[1], "COMPILED")
    return {"COMPILED": lambda link, outcome: old}


def run_an_old_job_instead(relay):
    old = last_sent(relay.links[0], "COMPILE")
    return {"COMPILE": lambda link, job: replace(job, payload=old.payload)}


def alter_the_job(relay):
    return {"COMPILE": lambda link, job: replace(job, payload=flipped(job.payload))}


def alter_the_outcome(relay):
    return {"COMPILED": lambda link, outcome: replace(outcome, payload=flipped(outcome.payload))}


def give_the_compiler_another_upload(relay):
    old = relay.links[0].written_blobs[0]
    return {"BLOB_READ": lambda link, read: read if link.is_serving else redirected(read, old)}


def give_the_server_other_code(relay):
    old = relay.links[1].written_blobs[0]
    return {"BLOB_READ": lambda link, read: redirected(read, old) if link.is_serving else read}


def hand_back_the_upload_as_code(relay):
    return {"BLOB_READ": lambda link, read: redirected(read, link.written_blobs[-1]) if link.is_serving else read}


def alter_the_code(relay):
    def flip_a_bit(link, write):
        if not link.is_serving:
            link.host.slot(BlobIo.of(write).slot)[0] ^= 1
        return write

    return {"BLOB_WRITE": flip_a_bit}


def repeat_the_codes_first_chunk(relay):
    def rewind(link, read):
        return replace(read, payload=replace(BlobIo.of(read), offset=0).encode()) if link.is_serving else read

    return {"BLOB_READ": rewind}


def assert_deploy_fails_cleanly(server, name, number):
    reply = server.try_deploy(name, version(number))
    assert reply.status >= 500, reply
    assert reply.error


@pytest.mark.parametrize(
    "attack",
    [
        reflect_the_job,
        replay_an_old_outcome,
        run_an_old_job_instead,
        alter_the_job,
        alter_the_outcome,
        give_the_compiler_another_upload,
        give_the_server_other_code,
        hand_back_the_upload_as_code,
        alter_the_code,
        repeat_the_codes_first_chunk,
    ],
)
def test_tampering_with_a_compilation_fails_the_deploy_and_nothing_else(relayed, attack):
    server, relay = relayed()
    server.deploy("first", version(1))
    assert server.call("first", "answer") == 1
    relay.hooks = attack(relay)
    assert_deploy_fails_cleanly(server, "second", 2)
    assert list(server.apps()) == ["first"]
    assert server.call("first", "answer") == 1
    relay.hooks = {}
    server.deploy("second", version(2))
    assert server.call("second", "answer") == 2


def test_swapping_the_outcomes_of_two_jobs_fails_both(relayed):
    """Jobs run one at a time, so the host keeps each outcome, and its blobs, for the next job."""
    server, relay = relayed()
    kept = [Message("DONE", a=STATUSES.index("CRASHED"))]

    def swap(link, done):
        if not is_reply_to(link, done, "COMPILE"):
            return done
        kept.append(done)
        return replace(kept[-2], id=done.id)

    relay.hooks = {"DONE": swap, "BLOB_DELETE": lambda link, delete: link.enclave.send(Message("DONE", delete.id))}
    for number in [1, 2, 1]:
        assert_deploy_fails_cleanly(server, f"app-{number}", number)
    assert server.apps() == {}


def test_the_enclave_enforces_the_egress_deadline_when_the_host_does_not(relayed, upstream):
    server, relay = relayed(egress_deadline="1s")
    server.deploy("fetcher")
    relay.hooks = {"CONNECT": lambda link, connect: replace(connect, b=AN_HOUR_MS), "DEADLINE": lambda link, _: None}
    route = upstream.route(b"HTTP/1.1 200 OK\r\n\r\n", trickle())
    assert_fetch_failed(server.call("fetcher", "get", url=route.url), "deadline", MAYBE_PROCESSED)


def test_the_host_enforces_the_egress_deadline_when_the_enclave_does_not(relayed, upstream):
    server, relay = relayed(egress_deadline="1s")
    server.deploy("fetcher")
    relay.hooks = {"CLOSE": lambda link, close: None if close.id & OUTBOUND else close}
    route = upstream.route(b"HTTP/1.1 200 OK\r\n\r\n", trickle())
    assert "err" in server.call("fetcher", "get", url=route.url)
    wait_until(lambda: upstream.peers[0].is_closed, "the host has closed the connection")


def test_a_forged_end_of_stream_does_not_shorten_a_body(relayed, upstream):
    server, relay = relayed()
    server.deploy("fetcher")
    route = upstream.route(b"HTTP/1.1 200 OK\r\n\r\nthe first half", hang)
    call = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)
    serving = relay.links[0]
    wait_until(lambda: last_sent(serving, "DATA").id & OUTBOUND, "the response has begun")
    relay.hooks = {"DATA": lambda link, data: None if data.id & OUTBOUND else data}
    serving.enclave.send(Message("ENDED", last_sent(serving, "CONNECT").id, a=STATUSES.index("OK")))
    assert_fetch_failed(call.read_reply().value, "close_notify", MAYBE_PROCESSED)


def test_an_altered_response_is_an_error(relayed, upstream):
    server, relay = relayed()
    server.deploy("fetcher")
    server.deploy("hello")
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"balance: 100"))
    call = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)
    relay.hooks = {
        "DATA": lambda link, data: replace(data, payload=flipped(data.payload)) if data.id & OUTBOUND else data
    }
    gate.open()
    assert_fetch_failed(call.read_reply().value, "TLS", MAYBE_PROCESSED)
    assert_serving(server)


NEW_CLIENT = Message("ACCEPTED", 1000)
BROKEN_RULES = {
    "unknown kind": [Message("KIND_COUNT")],
    "kind that only the enclave sends": [Message("CONNECT")],
    "half a header": [bytes(8)],
    "length beyond the ring's count": [HEADER.pack(KINDS.index("DATA"), 64, 1, 0, 0)],
    "payload above the limit": [Message("DATA", 1, payload=bytes(32 * KIB + 8))],
    "second start": [Message("START", a=1)],
    "setting after the start": [Message("SETTING", payload=b"late")],
    "reply to no request": [Message("DONE", 12345)],
    "connection id used twice": [NEW_CLIENT, NEW_CLIENT],
    "inbound connection with an outbound id": [Message("ACCEPTED", OUTBOUND | 1)],
    "data beyond the credit": [NEW_CLIENT.encode() + Message("DATA", NEW_CLIENT.id, payload=bytes(32 * KIB)).encode()],
    "more written than was sent": [NEW_CLIENT, Message("WRITTEN", NEW_CLIENT.id, a=1 << 40)],
}


@pytest.mark.parametrize("case", BROKEN_RULES)
def test_a_host_that_breaks_the_rings_rules_stops_the_enclave(relayed, case):
    server, relay = relayed(may_exit=True)
    serving = relay.links[0]
    # Otherwise the host could see the enclave exit before the relay has passed on its last words.
    server.process.send_signal(signal.SIGSTOP)
    for message in BROKEN_RULES[case]:
        serving.enclave.send(message)
    serving.thread.join(PATIENCE_S)
    server.process.send_signal(signal.SIGCONT)
    assert server.process.wait(PATIENCE_S) != 0
    assert last_sent(serving, "FATAL").payload.decode() in server.log
