"""TLS and HTTP/1.1 as clients meet them."""

import os
import socket
import ssl
import subprocess

import pytest
from cryptography import x509
from helpers import assert_refused, assert_serving, connect_strictly

from harness import http
from harness.client import Connection, call_request, client_context, dial
from harness.units import KIB, MIB

APPS = ["hello", "neighbour"]
HEALTHZ = http.request("GET", "/healthz")
BODY = b'{"name":"you"}'


def hello_head(fields):
    return http.request("POST", "/rpc/hello/hello", fields=fields)


def test_healthz_answers_json_over_tls_1_3(server):
    connection = server.connect()
    reply = connection.exchange(HEALTHZ)
    assert reply.ok() == {"status": "ok"}
    assert reply.head.get("Content-Type").startswith("application/json")
    assert connection.socket.version() == "TLSv1.3"


def test_tls_1_2_is_refused(server):
    context = client_context(server.ca_file)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        Connection(server.port, context)


def test_each_start_has_a_new_tls_key(start_server, tmp_path):
    keys = []
    for _ in range(2):
        with start_server(data=tmp_path / "data", may_exit=True) as server:
            keys.append(x509.load_der_x509_certificate(server.connect().socket.getpeercert(True)).public_key())
    assert keys[0] != keys[1]


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_curl_needs_only_the_ca_with_the_machines_own_openssl_settings(server, host):
    environment = {name: value for name, value in os.environ.items() if name != "OPENSSL_CONF"}
    command = ["curl", "-sS", "--cacert", server.ca_file, f"https://{host}:{server.port}/rpc/hello/hello", "-d", BODY]
    output = subprocess.check_output(command, env=environment | {"no_proxy": "*"})
    assert output.strip() == b'{"status":"ok","returns":[{"type":"string","value":"Hello, you!"}]}'


def test_plain_http_is_dropped(server):
    with dial(server.port) as plain:
        plain.sendall(HEALTHZ)
        assert b"HTTP" not in plain.makefile("rb").read()
    assert_serving(server)


def test_a_connection_is_kept_alive_across_successes_and_failures(server):
    connection = server.connect()
    for _ in range(20):
        assert connection.exchange(call_request("hello", "hello", name="a")).value == "Hello, a!"
        assert connection.exchange(call_request("hello", "hello", name=1)).status == 400
        assert connection.exchange(http.request("GET", "/nowhere")).status == 404


@pytest.mark.parametrize(
    "request_bytes",
    [http.request("GET", "/healthz", fields={"Connection": "close"}), b"GET /healthz HTTP/1.0\r\n\r\n"],
    ids=["asked", "HTTP/1.0"],
)
def test_a_connection_closes_with_close_notify_after_its_last_reply(server, request_bytes):
    connection = connect_strictly(server)
    reply = connection.exchange(request_bytes)
    assert (reply.status, reply.head.get("Connection")) == (200, "close")
    assert connection.socket.recv(1) == b""


def test_pipelined_requests_are_answered_in_order(server):
    greetings = [call_request("hello", "hello", name=str(i)) for i in range(200)]
    connection = server.connect().send(call_request("neighbour", "hold", bytes=1, millis=100) + b"".join(greetings))
    assert connection.read_reply().value is True
    assert [connection.read_reply().value for _ in greetings] == [f"Hello, {i}!" for i in range(200)]


def test_a_request_may_arrive_a_byte_at_a_time(server):
    connection = server.connect()
    for byte in http.request("POST", "/rpc/hello/hello", BODY):
        connection.send(bytes([byte]))
    assert connection.read_reply().value == "Hello, you!"


@pytest.mark.parametrize(
    "body",
    [
        http.chunked([BODY]),
        http.chunked(bytes([byte]) for byte in BODY),
        b"%X;note=1\r\n%b\r\n0\r\nTrailer: ignored\r\n\r\n" % (len(BODY), BODY),
    ],
    ids=["one chunk", "a chunk for each byte", "extension and trailer"],
)
def test_a_chunked_body_is_read(server, body):
    connection = server.connect().send(hello_head({"Transfer-Encoding": "chunked"}) + body + HEALTHZ)
    assert connection.read_reply().value == "Hello, you!"
    assert connection.read_reply().ok() == {"status": "ok"}


def test_expect_100_continue_is_answered_before_the_body(server):
    connection = server.connect()
    assert connection.exchange(hello_head({"Expect": "100-continue", "Content-Length": len(BODY)})).status == 100
    assert connection.exchange(BODY).value == "Hello, you!"


def test_a_refused_request_is_not_told_to_continue(server):
    fields = {"Expect": "100-continue", "Content-Length": MIB}
    assert server.exchange(http.request("PUT", "/v1/apps/other", fields=fields)).status == 401


def test_the_unread_body_of_a_refused_request_is_never_taken_for_a_request(server):
    connection = server.connect()
    last = http.request("GET", "/nowhere", fields={"Connection": "close"})
    assert connection.exchange(http.request("POST", "/nowhere", HEALTHZ) + last).status == 404
    assert b'"ok"' not in connection.read_to_end()


def test_large_bodies_pass_both_ways(server):
    assert server.call("neighbour", "swallow", text="x" * (8 * MIB)) == 8 * MIB
    assert server.call("neighbour", "produce", bytes=8 * MIB) == "x" * (8 * MIB)


@pytest.mark.parametrize(
    ("method", "target", "status"),
    [
        ("GET", "/", 404),
        ("GET", "/healthz/more", 404),
        ("POST", "/healthz", 405),
        ("GET", "/rpc/hello/hello", 405),
        ("POST", "/rpc/nobody/hello", 404),
        ("POST", "/rpc/hello/nothing", 404),
        ("GET", "/rpc/nobody/schema", 404),
    ],
)
def test_a_wrong_route_or_method_is_refused(server, method, target, status):
    reply = server.exchange(http.request(method, target))
    assert (reply.status, bool(reply.error)) == (status, True)


MALFORMED = {
    "not HTTP": (b"hello there\r\n\r\n", 400),
    "two framings": (hello_head({"Content-Length": 5, "Transfer-Encoding": "chunked"}) + http.chunked([]), 400),
    "two lengths": (hello_head({"Content-Length": 2, "content-length": 3}) + b"{} ", 400),
    "negative length": (hello_head({"Content-Length": -1}), 400),
    "length beyond 64 bits": (hello_head({"Content-Length": 2**64 + 2}) + b"{}", 400),
    "unknown coding": (hello_head({"Transfer-Encoding": "gzip"}), 400),
    "bad chunk size": (hello_head({"Transfer-Encoding": "chunked"}) + b"zz\r\n", 400),
    "space before colon": (hello_head({"Content-Length ": 0}), 400),
    "NUL in a field": (hello_head({"Note": "a\0b"}), 400),
    "huge field": (hello_head({"Note": "x" * (100 * KIB)}), 431),
    "too many fields": (hello_head({f"Note-{i}": "x" for i in range(10_000)}), 431),
    "huge body": (hello_head({"Content-Length": 16 * MIB + 1}), 413),
}


@pytest.mark.parametrize("case", MALFORMED)
def test_a_malformed_request_is_refused_and_ends_its_connection(server, case):
    request, status = MALFORMED[case]
    connection = server.connect()
    assert_refused(connection.exchange(request), status)
    assert connection.read_to_end() == b""
    assert_serving(server)


def test_a_chunked_body_above_the_limit_is_refused(server):
    request = hello_head({"Transfer-Encoding": "chunked"}) + http.chunked([b" " * MIB] * 16 + [b"{}"])
    assert_refused(server.exchange(request), 413, str(16 * MIB))


def test_a_forged_tls_record_ends_only_that_connection(server):
    connection, other = server.connect(), server.connect()
    socket.socket.sendall(connection.socket, b"\x17\x03\x03\x00\x20" + bytes(32))
    with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
        connection.read_reply()
    assert other.exchange(HEALTHZ).status == 200
