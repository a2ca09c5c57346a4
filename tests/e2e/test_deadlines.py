"""The deadline of a fetch, and the deadline of a call."""

import socket

import pytest
from helpers import (
    AMPLE_FUEL,
    FOREVER,
    MAYBE_PROCESSED,
    NOT_SENT,
    assert_fetch_failed,
    assert_refused,
    assert_serving,
    body_of,
    fetch,
    fetch_request,
)

from harness import http
from harness.polling import wait_until
from harness.upstream import hang, pause, trickle

SERVER_OPTIONS = {"egress_deadline": "1500ms"}
APPS = ["hello", "fetcher", "relay"]


def test_the_egress_deadline_ends_a_fetch_at_whatever_stage(server, upstream, dns):
    dns.stalled.add("late.test")
    routes = [
        upstream.route(hang),
        upstream.route(b"HTTP/1.1 200 OK\r\nNote: ", trickle()),
        upstream.route(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n", trickle()),
        upstream.route(b"HTTP/1.1 200 OK\r\n\r\n", trickle()),
    ]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endings = {"https://late.test/": NOT_SENT, f"https://127.0.0.1:{silent.getsockname()[1]}/": NOT_SENT}
        endings |= {route.url: MAYBE_PROCESSED for route in routes}
        calls = [server.start_call("fetcher", "get", url=url) for url in endings]
        assert_serving(server)
        for call, ending in zip(calls, endings.values(), strict=True):
            assert_fetch_failed(call.read_reply().value, "deadline", ending)
    wait_until(lambda: all(peer.is_closed for peer in upstream.peers), "the connections are closed")


def test_the_egress_deadline_counts_afresh_on_a_reused_connection(server, upstream):
    route = upstream.route(pause(0.2), http.response())
    assert server.call("relay", "fetch-all", requests=[fetch_request(route.url)] * 10) == [{"ok": 200}] * 10
    assert len(upstream.peers) == 1


@pytest.mark.parametrize(("function", "arguments"), [("spin", {"rounds": FOREVER}), ("sleep", {"millis": 10**9})])
def test_a_calls_deadline_covers_computing_and_sleeping(server, function, arguments):
    server.deploy("hasty", "neighbour", timeout_ms=200, fuel=AMPLE_FUEL)
    assert_refused(server.try_call("hasty", function, **arguments), 504, "deadline")
    server.wait_for_calls(running=0)


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_calls_deadline_covers_its_fetch(server, upstream, method):
    server.deploy("hasty", "relay", timeout_ms=300)
    request = fetch_request(upstream.route(hang).url, method)
    assert_refused(server.try_call("hasty", "fetch", request=request), 504, "deadline")
    wait_until(lambda: all(peer.is_closed for peer in upstream.peers), "its connection is closed")
    assert body_of(fetch(server, upstream.route(http.response(b"next")).url)) == b"next"
