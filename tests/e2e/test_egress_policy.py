"""Where an app may connect: its allow-list, and private addresses."""

import pytest
from helpers import NOT_SENT, assert_fetch_failed, body_of, fetch

from harness import http
from harness.upstream import Upstream


@pytest.fixture(scope="module", autouse=True)
def names(dns):
    for name in ["api.upstream.test", "notupstream.test"]:
        dns.add(name, "127.0.0.1")


@pytest.fixture(scope="module")
def closed_server(running_server):
    with running_server(allow_private_egress=False) as server:
        server.deploy("relay")
        yield server


@pytest.mark.parametrize(
    ("patterns", "allowed", "refused"),
    [
        (["upstream.test"], ["upstream.test", "UPSTREAM.TEST"], ["api.upstream.test", "127.0.0.1"]),
        (["*.upstream.test"], ["api.upstream.test"], ["upstream.test", "notupstream.test"]),
        (["upstream.test:{port}", "127.0.0.1:1"], ["upstream.test"], ["127.0.0.1"]),
        (["*:{port}"], ["upstream.test", "127.0.0.1"], []),
        (["*:1"], [], ["upstream.test"]),
        (["none"], [], ["upstream.test", "127.0.0.1"]),
    ],
)
def test_an_allow_list_is_enforced_before_the_host_hears_of_the_name(server, upstream, dns, patterns, allowed, refused):
    server.deploy("relay", allow_host=[pattern.format(port=upstream.port) for pattern in patterns])
    route = upstream.route(http.response(b"in"))
    asked = len(dns.questions)
    for host in refused:
        assert_fetch_failed(fetch(server, route.url_at(host)), "allow", NOT_SENT)
    assert (upstream.peers, dns.questions[asked:]) == ([], [])
    for host in allowed:
        assert body_of(fetch(server, route.url_at(host))) == b"in"


def test_a_narrower_allow_list_also_stops_an_open_connection(server, upstream):
    url = upstream.route(http.response()).url
    server.deploy("relay")
    body_of(fetch(server, url))
    server.deploy("relay", allow_host="none")
    assert_fetch_failed(fetch(server, url), "allow", NOT_SENT)


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "[::ffff:127.0.0.1]", "localhost", "upstream.test"])
def test_loopback_is_refused_by_default_under_any_name(closed_server, upstream, host):
    assert_fetch_failed(fetch(closed_server, upstream.route(http.response()).url_at(host)), "private", NOT_SENT)
    assert upstream.peers == []


def test_one_private_host_and_port_is_opened_to_one_tenant(closed_server, upstream, authority):
    server, route = closed_server, upstream.route(http.response(b"inside"))
    server.deploy("insider", "relay", server.add_tenant("insider", private_hosts=[f"upstream.test:{upstream.port}"]))
    assert body_of(fetch(server, route.url_at("upstream.test"), app="insider")) == b"inside"

    assert_fetch_failed(fetch(server, route.url_at("upstream.test")), "private", NOT_SENT)
    assert_fetch_failed(fetch(server, route.url_at("api.upstream.test"), app="insider"), "private", NOT_SENT)
    with Upstream(authority.issue()) as other_port:
        url = other_port.route(http.response()).url_at("upstream.test")
        assert_fetch_failed(fetch(server, url, app="insider"), "private", NOT_SENT)

    server.manage("PUT", "/v1/tenants/insider/limits", {"private_hosts": []}).ok()
    assert_fetch_failed(fetch(server, route.url_at("upstream.test"), app="insider"), "private", NOT_SENT)
    assert len(route.requests) == 1
