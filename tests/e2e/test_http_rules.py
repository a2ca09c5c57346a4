"""What RFC 9110 and 9112 ask of a server and of a client, beyond what ordinary clients exercise."""

import email.utils
import socket
import ssl
import subprocess
import time

import pytest
from helpers import assert_refused, connect_strictly

from harness import http, paths
from harness.polling import PATIENCE_S
from harness.units import KIB, MIB

APPS = ["gateway"]


def visit(server, method, target, fields=None, name="localhost"):
    with server.connect(name) as connection:
        return connection.send(http.request(method, target, None, fields)).read_whole_reply()


def seen(reply):
    return reply.body.decode().splitlines()


def through(route):
    return {"x-authority": f"{route.host}:{route.port}", "x-path": route.path}


@pytest.mark.parametrize("target", ["/healthz", "/nowhere", "/apps/gateway/"])
def test_a_reply_has_a_date(server, target):
    before = int(time.time())
    date = visit(server, "GET", target).head.get("Date")
    moment = email.utils.parsedate_to_datetime(date)
    assert date == email.utils.format_datetime(moment, usegmt=True)
    assert before - 1 <= moment.timestamp() <= time.time() + 1


def test_a_guests_own_date_is_the_only_one(server, upstream):
    date = "Tue, 01 Feb 2000 03:04:05 GMT"
    reply = visit(server, "GET", "/apps/gateway/proxy", through(upstream.route(http.response(fields={"Date": date}))))
    assert [value for name, value in reply.head.fields if name.lower() == "date"] == [date]


def test_allow_lists_head_with_get(server):
    assert visit(server, "POST", "/healthz").head.get("Allow") == "GET, HEAD"


@pytest.mark.parametrize("length", [32 * KIB, 100 * KIB])
def test_a_target_that_is_too_long_gets_414(server, length):
    assert_refused(server.exchange(http.request("GET", "/" + "a" * length)), 414)


def test_a_folded_header_becomes_one_line(server):
    reply = visit(server, "GET", "/apps/gateway/", {"x-note": "one\r\n x-other: two"})
    assert seen(reply)[1] == "x-note: one x-other: two"


@pytest.mark.parametrize("scheme", ["https", "HTTPS"])
def test_an_absolute_target_overrides_the_host_header(server, scheme):
    reply = visit(server, "GET", f"{scheme}://gateway.localhost:8/a?b", {"Host": "other.test"})
    assert seen(reply) == ["0 gateway.localhost:8 /a?b"]


def test_our_own_routes_need_no_host(server):
    assert server.exchange(http.head("GET /healthz HTTP/1.1", {})).status == 200


@pytest.mark.parametrize(
    "request_bytes",
    [
        http.head("GET / HTTP/1.1", {}),
        http.request("GET", "/", None, {"Host": ""}),
        http.request("GET", "/", None, {"Host": "gateway@other.test/a b"}),
        http.request("GET", "http://gateway/"),
        http.request("GET", "*"),
        http.request("CONNECT", "gateway:443"),
    ],
    ids=["no host", "empty host", "invalid host", "other scheme", "asterisk", "tunnel"],
)
def test_a_guest_never_sees_an_invalid_host_or_target(server, request_bytes):
    with server.connect("gateway") as connection:
        assert_refused(connection.send(request_bytes).read_whole_reply(), 400)


def test_options_may_ask_about_the_whole_app(server):
    assert seen(visit(server, "OPTIONS", "*", name="gateway")) == ["6 localhost *"]


def test_headers_that_connection_names_are_not_passed_on(server, upstream):
    hop = {"X-Hop": "1", "X-End": "2", "Connection": "keep-alive , x-HOP"}
    route = upstream.route(http.response(fields=hop))
    reply = visit(server, "GET", "/apps/gateway/proxy", through(route) | hop)
    for head in (route.requests[0].head, reply.head):
        assert (head.get("X-Hop"), head.get("X-End")) == (None, "2")


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 304)])
def test_a_response_without_a_body_may_state_a_length(server, method, status):
    request = http.request(method, "/apps/gateway/fill", None, {"x-status": status, "x-length": 1234})
    with server.connect() as connection:
        # Whether the head goes before the guest has finished depends on where its slice ends.
        for _ in range(10):
            head = connection.send(request).read_head()
            assert (head.start_line.split()[1], head.content_length) == (str(status), 1234)


def test_205_has_no_content(server):
    with server.connect() as connection:
        connection.send(http.request("GET", "/apps/gateway/fill", None, {"x-status": 205, "x-count": 10}))
        assert connection.read_head().get("Content-Length") == "0"
        assert connection.exchange(http.request("GET", "/healthz")).status == 200


def test_a_body_that_finds_no_memory_is_not_called_too_large(server, upstream):
    server.deploy("cramped", "gateway", server.add_tenant("cramped", memory_bytes=6 * MIB))
    reply = visit(server, "POST", "/apps/cramped/early", through(upstream.route()) | {"x-count": 15 * MIB})
    assert seen(reply)[0].startswith("error 38: not enough memory for a body")


def test_close_notify_follows_a_reply_that_leaves_no_room_for_another_record(relayed):
    server, relay = relayed()
    server.deploy("neighbour")
    relay.hooks["WRITTEN"] = lambda link, message: None
    # Its last record takes the bytes in flight to within 32 KiB of the window's 256.
    size = 224 * KIB - 100
    request = http.request("POST", "/rpc/neighbour/produce", b'{"bytes":%d}' % size, {"Connection": "close"})
    with connect_strictly(server) as connection:
        assert len(connection.exchange(request).value) == size
        assert connection.socket.recv(1) == b""


def test_our_client_ends_with_close_notify(authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.load_cert_chain(authority.issue())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_S)
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        command = [paths.CLOISTER, "verify", url]
        with (
            subprocess.Popen(command, env={"HOME": str(tmp_path)}),
            context.wrap_socket(listener.accept()[0], server_side=True, suppress_ragged_eofs=False) as peer,
        ):
            peer.settimeout(PATIENCE_S)
            assert peer.recv(32 * KIB).startswith(b"POST ")
            peer.sendall(http.response(b"{}", 500))
            # An end without close_notify would raise.
            while peer.recv(32 * KIB):
                pass
