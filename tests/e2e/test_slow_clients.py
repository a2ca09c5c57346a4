"""Slow clients time out, and cost only their own buffers."""

import contextlib

import pytest
from helpers import assert_refused, assert_serving, within_budget

from harness import http
from harness.client import call_request, dial
from harness.polling import wait_until
from harness.units import MIB

SERVER_OPTIONS = {"client_timeout": "1s"}
APPS = ["hello", "neighbour"]
UNFINISHED_HEAD = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nNote: "
UNFINISHED_BODY = http.request("POST", "/rpc/hello/hello", fields={"Content-Length": 16 * MIB}) + b"{"


def wait_until_alone(server):
    wait_until(lambda: server.metrics()["connections"]["inbound"] == 1, "only the asking connection is left")


def test_an_unfinished_handshake_is_dropped(server):
    with dial(server.port) as silent, dial(server.port) as halting:
        halting.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert_serving(server)
        assert [plain.makefile("rb").read()[:1] in (b"", b"\x15") for plain in (silent, halting)] == [True, True]


def test_a_stalled_head_or_body_gets_408(server):
    connections = [server.connect().send(start) for start in (UNFINISHED_HEAD, UNFINISHED_BODY)]
    assert_serving(server)
    for connection in connections:
        assert_refused(connection.read_reply(), 408)
        assert connection.read_to_end() == b""


@pytest.mark.parametrize("start", [UNFINISHED_HEAD, UNFINISHED_BODY], ids=["head", "body"])
def test_a_byte_at_a_time_does_not_put_the_timeout_off(server, start):
    connection = server.connect().send(start)
    wait_until(lambda: not connection.send(b" ").is_pending(), "the server gives up")
    assert_refused(connection.read_reply(), 408)


def test_a_reply_that_is_never_read_is_dropped(server):
    connection = server.start_call("neighbour", "produce", bytes=15 * MIB)
    wait_until(lambda: not connection.is_pending(), "the reply has begun")
    assert_serving(server)
    wait_until_alone(server)
    with pytest.raises(EOFError):
        connection.read_reply()


def test_neither_a_long_call_nor_a_pause_between_calls_counts_as_slow(server):
    resting = server.connect()
    assert resting.exchange(call_request("hello", "hello", name="a")).value == "Hello, a!"
    assert server.call("neighbour", "hold", bytes=1, millis=1500) is True
    assert resting.exchange(call_request("hello", "hello", name="b")).value == "Hello, b!"


def test_an_idle_connection_is_closed(start_server):
    server = start_server(client_timeout="100ms")

    def try_to_get_served():
        # On a busy machine this client can itself be too slow for so short a timeout.
        with contextlib.suppress(OSError, EOFError):
            connection = server.connect()
            return connection if connection.exchange(http.request("GET", "/healthz")).status == 200 else None

    assert wait_until(try_to_get_served, "a request is answered").read_to_end() == b""


def test_500_slow_clients_hold_no_guest_memory_and_keep_nobody_out(start_server):
    server = start_server(memory="40M", client_timeout="60s")
    server.deploy("hello")
    with within_budget(server):
        slow = [server.connect().send(start) for start in [UNFINISHED_HEAD, UNFINISHED_BODY] * 250]
        assert_serving(server)
        assert server.metrics()["calls"]["running"] == 0
    for connection in slow:
        connection.close()
    wait_until_alone(server)
