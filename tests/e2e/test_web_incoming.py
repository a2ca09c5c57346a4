"""Apps that export wasi:http/incoming-handler."""

import os

import pytest

from harness import http
from harness.units import KIB, MIB

APPS = ["web", "gateway", "hello"]
SERVER_OPTIONS = {"memory": "40M"}
GREETING = b"Hello from the enclave!\n"


def ask(server, target, method="GET", body=None, name="localhost", **fields):
    fields = {"Host": name} | {field.replace("_", "-"): value for field, value in fields.items()}
    with server.connect(name) as connection:
        return connection.send(http.request(method, target, body, fields)).read_whole_reply()


def seen(reply):
    return reply.body.decode().splitlines()


@pytest.mark.parametrize("target", ["/apps/web", "/apps/web/", "/apps/web/a/b?c"])
def test_an_app_answers_under_its_prefix(server, target):
    reply = ask(server, target)
    assert (reply.status, reply.body, reply.head.get("content-type")) == (200, GREETING, "text/plain")


def test_the_guest_sees_the_request_without_the_prefix(server):
    reply = ask(server, "/apps/gateway/a%20b?c=d", "PROPFIND", X_One="1", X_Forwarded_Prefix="/lie", Upgrade="h2c")
    assert seen(reply) == ["9PROPFIND localhost /a%20b?c=d", "x-one: 1", "x-forwarded-prefix: /apps/gateway"]


@pytest.mark.parametrize("target", ["/", "/healthz", "/v1/apps", "/apps/web/", "/metrics?x"])
def test_every_path_at_its_host_name_is_the_apps(server, target):
    assert seen(ask(server, target, name="gateway.localhost"))[0] == f"0 gateway.localhost {target}"


def test_calls_and_requests_with_our_tokens_stay_ours_at_a_host_name(server):
    assert ask(server, "/rpc/gateway/ping", "POST", b"{}", name="gateway").value == "pong"
    assert "apps" in ask(server, "/v1/apps", name="gateway", **server.authorization()).ok()
    assert "authorization: Bearer theirs" in seen(
        ask(server, "/v1/apps", name="gateway", Authorization="Bearer theirs")
    )


def test_a_host_header_alone_reaches_the_app_but_takes_no_route_of_ours(server):
    assert ask(server, "/anything", Host="web.localhost:443").body == GREETING
    assert ask(server, "/healthz", Host="web.localhost").ok() == {"status": "ok"}
    assert ask(server, "/anything", Host="hello.localhost").status == 404


def test_a_connection_for_one_app_reaches_no_other(server):
    assert ask(server, "/apps/web/", name="hello").status == 421
    assert ask(server, "/", name="hello", Host="web").status == 421


def test_an_app_without_a_handler_says_so(server):
    reply = ask(server, "/apps/hello/")
    assert reply.status == 404
    assert "does not export wasi:http/incoming-handler" in reply.error


def test_the_access_rule_covers_both_routes_and_its_token_is_hidden(server):
    server.deploy("closed", "gateway", access="private")
    assert ask(server, "/apps/closed/").status == 401
    assert ask(server, "/", name="closed").status == 401
    assert ask(server, "/", name="closed", Authorization="Bearer wrong").status == 401
    assert seen(ask(server, "/", name="closed", **server.authorization())) == ["0 closed /"]
    both = ask(server, "/", name="closed", X_App_Auth=server.admin_token, Authorization="Basic eDp5")
    assert seen(both)[1:] == ["authorization: Basic eDp5"]


def test_one_connection_carries_many_requests(server):
    connection = server.connect()
    requests = [("HEAD", "/apps/web/"), ("GET", "/apps/gateway/silent"), ("GET", "/apps/web/")]
    connection.send(b"".join(http.request(*each) for each in requests))
    assert connection.read_head().start_line == "HTTP/1.1 200 OK"
    assert connection.read_whole_reply().status == 500
    assert connection.read_whole_reply().body == GREETING


@pytest.mark.parametrize("size", [0, 1, 32 * KIB, 32 * KIB + 1, 8 * MIB])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_is_echoed_while_it_is_sent(server, size, is_chunked):
    body = os.urandom(size)
    request = http.request("POST", "/apps/gateway/echo", body)
    if is_chunked:
        parts = [body[at : at + 5000] for at in range(0, size, 5000)]
        request = http.request("POST", "/apps/gateway/echo", None, {"Transfer-Encoding": "chunked"}) + http.chunked(
            parts
        )
    assert server.connect().send_while_reading(request).read_whole_reply().body == body


def test_a_client_that_expects_100_gets_it_before_the_response(server):
    fields = {"Content-Length": MIB, "Expect": "100-continue"}
    connection = server.connect().send(http.request("POST", "/apps/gateway/echo", None, fields))
    assert connection.read_reply().status == 100
    assert connection.send_while_reading(bytes(MIB)).read_whole_reply().body == bytes(MIB)


def test_an_unread_body_is_never_taken_for_a_request(server):
    smuggled = http.request("GET", "/healthz") * 2000
    connection = server.connect().send(http.request("POST", "/apps/web/", smuggled))
    assert connection.read_whole_reply().head.get("Connection") == "close"
    assert connection.read_to_end() == b""


def test_an_http_1_0_client_gets_a_long_body_without_chunks(server):
    connection = server.connect().send(http.head("GET /apps/gateway/fill HTTP/1.0", {"x-count": MIB}))
    assert connection.read_head().get("Transfer-Encoding") is None
    assert connection.read_to_end() == bytes(MIB)


@pytest.mark.parametrize("status", [204, 304])
def test_a_status_without_a_body_sends_none(server, status):
    connection = server.connect().send(
        http.request("GET", "/apps/gateway/fill", None, {"x-status": status, "x-count": MIB})
    )
    assert connection.read_whole_reply().status == status
    assert connection.send(http.request("GET", "/apps/web/")).read_whole_reply().body == GREETING


def test_a_1xx_is_not_accepted_as_the_status(server):
    assert ask(server, "/apps/gateway/fill", x_status=101).status == 200


@pytest.mark.parametrize(
    ("target", "fields", "cause"),
    [
        ("/silent", {}, "returned without setting a response"),
        ("/refuse", {}, "answered with the error loop-detected"),
        ("/fill", {"x_length": "ten"}, "Content-Length must be one whole number"),
        ("/fields", {"x_count": 125}, "limits of 128 headers"),
    ],
)
def test_a_guest_without_a_valid_response_gives_500(server, target, fields, cause):
    reply = ask(server, f"/apps/gateway{target}", **fields)
    assert reply.status == 500
    assert cause in reply.error


@pytest.mark.parametrize("fields", [{"x_end": "trap"}, {"x_end": "drop"}, {"x_length": MIB + 1}, {"x_length": MIB - 1}])
def test_a_body_that_goes_wrong_is_never_taken_for_whole(server, fields):
    with pytest.raises(EOFError):
        ask(server, "/apps/gateway/fill", x_count=MIB, **fields)


def test_fields_keep_order_and_case_and_refuse_what_would_break_a_message(server):
    assert seen(ask(server, "/apps/gateway/fields", x_count=124)) == [
        *["ok"] * 4,
        *["invalid-syntax", "invalid-syntax", "forbidden", "immutable"],
        "1 0",
        *["One: 1", "one: again", "TWO: a", "TWO: b"],
    ]


def test_a_client_that_does_not_read_holds_back_only_its_own_guest(server):
    connection = server.connect().send(http.request("GET", "/apps/gateway/fill", None, {"x-count": 1 << 50}))
    connection.read_head()
    server.wait_for_calls(running=1)
    assert ask(server, "/apps/web/").body == GREETING
    connection.close()
    server.wait_for_calls(running=0)


def test_the_calls_deadline_ends_an_endless_body(server):
    server.deploy("brief", "gateway", timeout_ms=200)
    connection = server.connect().send(
        http.request("POST", "/apps/brief/echo", bytes(40 * KIB), {"Content-Length": MIB})
    )
    assert connection.read_head().content_length == MIB
    assert len(connection.read_to_end()) == 40 * KIB
