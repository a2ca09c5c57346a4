"""wasi:http/outgoing-handler, driven through a web app that passes requests on."""

import os
import socket

import pytest

from harness import http
from harness.peer import Peer
from harness.polling import wait_until
from harness.units import GIB, KIB, MIB
from harness.upstream import Upstream, hang

APPS = ["gateway", "hello"]
SERVER_OPTIONS = {"memory": "40M"}

DNS_ERROR, REFUSED, TERMINATED, READ_TIMEOUT, CERTIFICATE, DENIED = 1, 6, 7, 9, 13, 15
BODY_SIZE, INCOMPLETE, RESPONSE_TIMEOUT, PROTOCOL = 17, 25, 33, 35
CHUNKED_HEAD = http.head("HTTP/1.1 200 OK", {"Transfer-Encoding": "chunked"})


def start(server, job, route, method="GET", body=None, app="gateway", **fields):
    fields = {"x-authority": f"{route.host}:{route.port}", "x-path": route.path} | {
        name.replace("_", "-"): value for name, value in fields.items()
    }
    return server.connect().send(http.request(method, f"/apps/{app}/{job}", body, fields))


def ask(*arguments, **fields):
    return start(*arguments, **fields).read_whole_reply()


def chunk(data):
    return http.chunked([data]).removesuffix(http.chunked([]))


def test_a_request_and_its_response_pass_through(server, upstream):
    route = upstream.route(http.response(b"made", 201, {"ETag": '"1"', "Connection": "keep-alive"}))
    reply = ask(server, "proxy", route, "PUT", b"thing", x_own="yes")
    assert (reply.status, reply.body, reply.head.get("etag"), reply.head.get("connection")) == (
        201,
        b"made",
        '"1"',
        None,
    )
    [request] = route.requests
    assert (request.method, request.body, request.head.get("x-own")) == ("PUT", b"thing", "yes")
    assert request.head.get("Host") == f"127.0.0.1:{upstream.port}"


def test_connections_are_reused_and_a_dead_one_is_replaced(server, upstream):
    route = upstream.route(http.response(b"ok"))
    assert [ask(server, "proxy", route).body for _ in range(3)] == [b"ok"] * 3
    assert len(upstream.peers) == 1

    async def die_if_reused(peer):
        await (peer.cut() if peer.request_count > 1 else peer.send(http.response(b"again")))

    assert ask(server, "proxy", upstream.route(die_if_reused)).body == b"again"


def test_events_arrive_as_they_are_written(server, upstream):
    gates = [upstream.gate(), upstream.gate()]
    route = upstream.route(CHUNKED_HEAD, gates[0], chunk(b"data: 1\n\n"), gates[1], http.chunked([b"data: 2\n\n"]))
    connection = start(server, "proxy", route)
    assert connection.read_head().start_line == "HTTP/1.1 200 OK"
    gates[0].open()
    assert connection.read_chunk() == b"data: 1\n\n"
    assert server.call("hello", "hello", name="you") == "Hello, you!"
    assert connection.is_pending()
    gates[1].open()
    assert list(iter(connection.read_chunk, b"")) == [b"data: 2\n\n"]


def test_an_upload_of_unknown_length_goes_in_chunks_as_it_comes(server, upstream):
    received = []

    async def read_chunks(peer):
        while size := int(await peer.plaintext.readline(), 16):
            received.append((await peer.plaintext.readexactly(size + 2))[:-2])
        await peer.plaintext.readline()

    route = upstream.route(read_chunks, http.response(b"done"))
    connection = start(server, "proxy", route, "POST", transfer_encoding="chunked")
    first = os.urandom(40 * KIB)
    connection.send(chunk(first))
    wait_until(lambda: b"".join(received) == first, "the first part has reached the upstream")
    assert connection.send(http.chunked([b"last"])).read_whole_reply().body == b"done"
    assert b"".join(received) == first + b"last"
    assert route.requests[0].head.get("Transfer-Encoding") == "chunked"


def test_a_gigabyte_passes_through_a_small_budget(server, upstream):
    piece = os.urandom(MIB)
    route = upstream.route(http.head("HTTP/1.1 200 OK", {"Content-Length": GIB}), *[piece] * (GIB // MIB))
    server.metrics(reset=True)
    before = server.metrics()["memory"]["used_bytes"]
    connection = start(server, "proxy", route)
    assert connection.read_head().content_length == GIB
    assert all(connection.read_bytes(MIB) == piece for _ in range(GIB // MIB))
    assert server.metrics()["memory"]["peak_bytes"] - before < 4 * MIB


def test_an_upload_larger_than_the_budget_passes_through(server, upstream):
    body = os.urandom(MIB) * 48
    route = upstream.route(http.response(b"got"))
    assert ask(server, "proxy", route, "POST", body).body == b"got"
    assert route.requests[0].body == body


def test_several_fetches_are_in_flight_and_finish_in_any_order(server, upstream):
    gates = [upstream.gate() for _ in range(3)]
    routes = [upstream.route(gate, http.response(b"%d" % index)) for index, gate in enumerate(gates)]
    connection = start(server, "gather", routes[0], x_path=" ".join(route.path for route in routes), x_count=2)
    for route in routes:
        route.wait_for_requests(1)
    connection.read_head()
    for index in (2, 0):
        gates[index].open()
        assert connection.read_chunk() == b"%d" % index
    assert connection.read_chunk() == b""
    wait_until(lambda: routes[1].requests[0].peer.is_closed, "the request that the guest left has been given up")


def test_a_body_written_before_sending_is_buffered_and_gets_a_length(server, upstream):
    route = upstream.route(http.response(b"ok"))
    assert ask(server, "early", route, "POST", x_count=3 * MIB).body == b"ok"
    assert route.requests[0].body == bytes(3 * MIB)


def test_that_buffer_has_a_limit_which_fails_by_name(start_server, upstream):
    server = start_server()
    server.deploy("gateway")
    route = upstream.route(http.response(b"ok"))
    assert ask(server, "early", route, "POST", x_count=16 * MIB).body == b"ok"
    lines = ask(server, "early", route, "POST", x_count=16 * MIB + 1).body.decode().splitlines()
    assert lines[0].startswith(f"error {BODY_SIZE}: the guest wrote more than the limit of 16777216 bytes before it")
    assert lines[1:] == [f"finish error {BODY_SIZE}", f"error {BODY_SIZE}"]
    assert len(route.requests) == 1


@pytest.mark.parametrize("count", [9, 11])
def test_a_body_must_have_its_stated_length(server, upstream, count):
    route = upstream.route(http.response(b"ok"))
    assert f"finish error {BODY_SIZE}" in ask(server, "early", route, "POST", x_count=count, x_length=10).body.decode()
    assert not route.requests


@pytest.mark.parametrize(
    ("steps", "fields", "code"),
    [
        ([Peer.cut], {}, TERMINATED),
        ([b"nonsense\r\n\r\n"], {}, PROTOCOL),
        ([hang], {"x_first_byte_ms": 50}, RESPONSE_TIMEOUT),
        ([CHUNKED_HEAD, hang], {"x_between_bytes_ms": 50}, READ_TIMEOUT),
        ([http.response(b"whole")[:-5], Peer.cut], {}, INCOMPLETE),
        ([], {"x_plain": 1}, DENIED),
        ([], {"x_authority": "missing.test"}, DNS_ERROR),
    ],
)
def test_a_failure_has_its_error_code(server, upstream, steps, fields, code):
    body = ask(server, "early", upstream.route(*steps), **fields).body.decode()
    assert body.split()[1].rstrip(":") == str(code)


def test_a_closed_port_and_a_wrong_certificate_have_theirs(server, upstream, authority):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        reply = ask(server, "proxy", upstream.route(), x_authority=f"127.0.0.1:{unused.getsockname()[1]}")
    assert reply.body == b"error %d\n" % REFUSED
    with Upstream(authority.issue("other.test")) as impostor:
        assert ask(server, "proxy", impostor.route()).body == b"error %d\n" % CERTIFICATE


def test_the_allow_list_applies(server, upstream):
    server.deploy("confined", "gateway", allow_host="example.com")
    assert ask(server, "proxy", upstream.route(), app="confined").body == b"error %d\n" % DENIED
    assert not upstream.peers


def test_an_owner_sets_the_egress_deadline_up_to_the_ceiling(start_server, upstream):
    server = start_server(egress_deadline="100ms")
    tenant = server.add_tenant("acme", egress_deadline_ms=120_000)
    refusal = server.try_deploy("patient", "gateway", tenant, egress_deadline_ms=120_001)
    assert "above this tenant's ceiling of 120000" in refusal.error
    assert server.deploy("patient", "gateway", tenant, egress_deadline_ms=120_000)["timeout_ms"] == 150_000
    server.deploy("gateway")
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"late"))
    patient = start(server, "proxy", route, app="patient")
    route.wait_for_requests(1)
    assert ask(server, "proxy", route).status == 502
    gate.open()
    assert patient.read_whole_reply().body == b"late"


def test_a_client_that_leaves_ends_the_fetch_and_its_memory_returns(server, upstream):
    route = upstream.route(CHUNKED_HEAD, chunk(b"x"), hang)
    connection = start(server, "proxy", route)
    connection.read_head()
    connection.close()
    wait_until(lambda: route.requests[0].peer.is_closed, "the fetch has been given up")
    server.wait_for_calls(running=0)


def test_a_post_is_seen_through_when_the_client_leaves(server, upstream):
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"paid"))
    connection = start(server, "proxy", route, "POST", b"pay")
    route.wait_for_requests(1)
    connection.close()
    assert server.call("hello", "hello", name="you") == "Hello, you!"
    assert server.metrics()["calls"]["running"] == 1
    gate.open()
    server.wait_for_calls(running=0)
