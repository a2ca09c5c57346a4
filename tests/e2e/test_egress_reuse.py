"""Reuse of outbound connections and TLS sessions, and what happens when a reused one is dead."""

import ssl
import time

import pytest
from helpers import MAYBE_PROCESSED, assert_fetch_failed, body_of, fetch, start_fetches, statuses_fetched

from harness import http
from harness.peer import Peer
from harness.polling import wait_until
from harness.upstream import Upstream

APPS = ["relay"]
IDLE_PER_APP_MAX = 64
UNSAFE_IDLE_MAX_S = 1
LAST_RESPONSE = http.response(fields={"Connection": "close"})


async def die_if_reused(peer):
    await (peer.cut() if peer.request_count > 1 else peer.send(http.response(b"alive")))


def test_calls_of_one_app_share_a_connection(server, upstream):
    url = upstream.route(http.response()).url
    for method in ["get", "post", "get"]:
        body_of(fetch(server, url, method=method))
    assert [peer.request_count for peer in upstream.peers] == [3]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2], ids=lambda version: version.name)
def test_a_new_connection_resumes_the_apps_session(server, authority, version):
    with Upstream(authority.issue(), newest_tls=version) as upstream:
        url = upstream.route(LAST_RESPONSE, Peer.close).url
        for _ in range(3):
            body_of(fetch(server, url))
        assert [peer.is_resumed for peer in upstream.peers] == [False, True, True]


@pytest.mark.parametrize("response", [http.response(), LAST_RESPONSE], ids=["connection", "session"])
def test_nothing_is_shared_across_apps_names_or_trust_settings(server, upstream, authority, response):
    server.deploy("twin", "relay")
    route = upstream.route(response)
    body_of(fetch(server, route.url))
    body_of(fetch(server, route.url, app="twin"))
    body_of(fetch(server, route.url_at("upstream.test")))
    body_of(fetch(server, route.url, ca_roots_der=[list(authority.der)]))
    assert [(peer.request_count, peer.is_resumed) for peer in upstream.peers] == [(1, False)] * 4


def test_the_next_owner_of_a_name_inherits_no_connection(server, upstream):
    url = upstream.route(http.response()).url
    for owner in [None, server.add_tenant("heir")]:
        server.deploy("passed-on", "relay", owner)
        body_of(fetch(server, url, app="passed-on"))
        server.manage("DELETE", "/v1/apps/passed-on", tenant=owner).ok()
    assert [(peer.request_count, peer.is_resumed) for peer in upstream.peers] == [(1, False)] * 2


def test_bytes_after_a_response_are_never_taken_for_the_next_one(server, upstream):
    assert body_of(fetch(server, upstream.route(http.response(b"one") + http.response(b"stray")).url)) == b"one"
    assert body_of(fetch(server, upstream.route(http.response(b"two")).url)) == b"two"


@pytest.mark.parametrize("method", ["get", "head", "options", "put", "delete"])
def test_a_safe_request_is_repeated_when_a_reused_connection_dies(server, upstream, method):
    route = upstream.route(die_if_reused)
    body_of(fetch(server, route.url))
    assert fetch(server, route.url, method=method)["ok"]["status"] == 200
    assert [peer.request_count for peer in upstream.peers] == [2, 1]


@pytest.mark.parametrize("method", ["post", "patch"])
def test_an_unsafe_request_is_never_repeated(server, upstream, method):
    route = upstream.route(die_if_reused)
    body_of(fetch(server, route.url))
    assert_fetch_failed(fetch(server, route.url, method=method, body="pay"), "", MAYBE_PROCESSED)
    assert [request.method for request in route.requests] == ["GET", method.upper()]


def test_a_request_is_repeated_only_once(server, upstream):
    server.deploy("fetcher")
    gate = upstream.gate()
    calls = start_fetches(server, ["fetcher"], upstream.route(gate, http.response()), 3)
    gate.open()
    assert statuses_fetched(calls) == [200] * 3
    deadly = upstream.route(Peer.cut)
    assert_fetch_failed(server.call("fetcher", "get", url=deadly.url), "", MAYBE_PROCESSED)
    assert len(deadly.requests) == 2


def test_a_connection_that_closed_while_idle_is_not_used(server, upstream):
    gate = upstream.gate()
    body_of(fetch(server, upstream.route(http.response(), gate, Peer.close).url))
    gate.open()
    wait_until(lambda: upstream.peers[0].is_closed, "the upstream has closed")
    assert body_of(fetch(server, upstream.route(http.response(b"paid")).url, method="post")) == b"paid"


def test_an_app_opens_no_more_connections_than_its_limit(server, upstream):
    server.deploy("narrow", "fetcher", max_connections=2)
    gate = upstream.gate()
    route = upstream.route(gate, http.response())
    calls = start_fetches(server, ["narrow"], route, 2)
    assert_fetch_failed(server.call("narrow", "get", url=route.url), "connections", "(the request was not sent)")
    assert body_of(fetch(server, upstream.route(http.response(b"other app")).url)) == b"other app"
    gate.open()
    assert statuses_fetched(calls) == [200] * 2


def test_an_app_at_its_limit_closes_an_idle_connection_for_a_new_one(server, upstream):
    server.deploy("single", "relay", max_connections=1)
    route = upstream.route(http.response())
    body_of(fetch(server, route.url, app="single"))
    body_of(fetch(server, route.url_at("upstream.test"), app="single"))
    wait_until(lambda: [peer.is_closed for peer in upstream.peers] == [True, False], "the first is closed")


def test_an_app_keeps_only_so_many_idle_connections(server, upstream):
    server.deploy("crowd", "fetcher")
    gate = upstream.gate()
    calls = start_fetches(server, ["crowd"], upstream.route(gate, http.response()), IDLE_PER_APP_MAX + 4)
    gate.open()
    assert statuses_fetched(calls) == [200] * len(calls)
    wait_until(lambda: sum(not peer.is_closed for peer in upstream.peers) == IDLE_PER_APP_MAX, "the rest are closed")


def test_an_unsafe_request_takes_no_connection_that_has_been_idle_for_long(server, upstream):
    url = upstream.route(http.response()).url
    body_of(fetch(server, url))
    time.sleep(UNSAFE_IDLE_MAX_S * 1.2)
    body_of(fetch(server, url, method="post"))
    assert [peer.request_count for peer in upstream.peers] == [1, 1]


def test_a_request_is_not_repeated_once_any_reply_has_come(server, upstream):
    body_of(fetch(server, upstream.route(http.response()).url))
    route = upstream.route(b"HTTP/1.1 100 Continue\r\n\r\n", Peer.cut)
    assert_fetch_failed(fetch(server, route.url), "cut", MAYBE_PROCESSED)
    assert [request.peer.request_count for request in route.requests] == [2]
