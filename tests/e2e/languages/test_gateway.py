"""examples/gateway, in JavaScript. It is deployed once, and finds each test's upstream through a secret."""

import json

import pytest

from harness import http, projects
from harness.peer import Peer


@pytest.fixture(scope="module", autouse=True)
def _gateway(shared_server, tmp_path_factory):
    projects.deploy(shared_server, projects.build_example("gateway", tmp_path_factory.mktemp("gateway")), "--public")
    assert shared_server.cli("secret", "set", "gateway", "API_KEY", stdin="sk_sealed").returncode == 0


@pytest.fixture(autouse=True)
def _api(server, upstream):
    assert server.cli("secret", "set", "gateway", "API_URL", stdin=f"https://127.0.0.1:{upstream.port}").returncode == 0


def ask(server, method, target, body=None, fields=None):
    return server.connect().send(http.request(method, f"/apps/gateway{target}", body, fields)).read_whole_reply()


def test_a_request_goes_on_with_the_sealed_key_and_without_the_clients_own_fields(server, upstream):
    route = upstream.route(http.response(b'{"id":1}', 201, {"Content-Type": "application/json"}), path="/orders")
    reply = ask(server, "POST", "/orders?dry=1", b"tea", {"Content-Type": "text/plain", "Cookie": "a=b"})
    assert (reply.status, reply.head.get("Content-Type"), reply.body) == (201, "application/json", b'{"id":1}')
    (request,) = route.requests
    assert (request.method, request.target, request.body) == ("POST", "/orders?dry=1", b"tea")
    assert request.head.get("Authorization") == "Bearer sk_sealed"
    assert request.head.get("Content-Type") == "text/plain"
    assert request.head.get("Cookie") is None


def test_events_arrive_as_the_api_writes_them(server, upstream):
    gate = upstream.gate()
    head = http.head("HTTP/1.1 200 OK", {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
    upstream.route(head + b"9\r\ndata: 1\n\n\r\n", gate, http.chunked([b"data: 2\n\n"]), path="/events")
    connection = server.connect()
    assert connection.exchange(http.request("GET", "/apps/gateway/events")).status == 200
    assert connection.read_chunk() == b"data: 1\n\n"
    gate.open()
    assert list(iter(connection.read_chunk, b"")) == [b"data: 2\n\n"]


def test_a_large_answer_passes_whole(server, upstream):
    data = bytes(range(256)) * 16_384
    upstream.route(http.response(data), path="/large")
    assert ask(server, "GET", "/large").body == data


def test_an_api_that_hangs_up_gives_502(server, upstream):
    upstream.route(Peer.reset, path="/down")
    reply = ask(server, "GET", "/down")
    assert (reply.status, json.loads(reply.body)) == (502, {"error": "the API cannot be reached"})
