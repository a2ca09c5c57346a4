"""An app that waits, waits alone."""

import pytest
from helpers import assert_serving, body_of, deploy_copies, fetch, start_fetches, statuses_fetched, within_budget

from harness import http
from harness.polling import wait_until

APPS = ["hello", "fetcher", "relay"]


@pytest.mark.parametrize("count", [1, 9, 200])
def test_everything_else_goes_on_while_fetches_wait(server, upstream, count):
    gate = upstream.gate()
    calls = start_fetches(server, ["fetcher"], upstream.route(gate, http.response()), count)
    assert_serving(server)
    assert server.exchange(http.request("GET", "/healthz")).status == 200
    assert server.call("fetcher", "get", url=upstream.route(http.response(b"quick")).url)["ok"]["preview"] == "quick"
    server.deploy("meanwhile", "hello")
    assert server.metrics()["calls"]["running"] == count
    assert all(call.is_pending() for call in calls)
    gate.open()
    assert statuses_fetched(calls) == [200] * count


def test_waiting_calls_resume_in_any_order_each_with_its_own_response(server, upstream):
    gates = [upstream.gate() for _ in range(12)]
    routes = [upstream.route(gate, http.response(b"%d" % i)) for i, gate in enumerate(gates)]
    calls = [start_fetches(server, ["fetcher"], route, 1)[0] for route in routes]
    for i in reversed(range(12)):
        gates[i].open()
        assert calls[i].read_reply().value["ok"]["preview"] == str(i)
        assert all(call.is_pending() for call in calls[:i])


def test_a_guest_can_fetch_from_its_own_server(server):
    roots = [list(server.tls.get_ca_certs(binary_form=True)[0])]
    outcome = fetch(server, f"{server.url}/rpc/hello/hello", method="post", body='{"name":"me"}', ca_roots_der=roots)
    assert b"Hello, me!" in body_of(outcome)


def test_a_stalled_dns_server_holds_only_those_who_ask_it(server, upstream, dns):
    names = {f"stalled-{i}.test" for i in range(20)}
    dns.stalled |= names
    calls = [server.start_call("fetcher", "get", url=f"https://{name}/") for name in names]
    wait_until(lambda: names <= set(dns.questions), "every name has been asked for")
    assert_serving(server)
    assert body_of(fetch(server, upstream.route(http.response(b"found")).url_at("upstream.test"))) == b"found"
    assert all(call.is_pending() for call in calls)


def test_calls_that_fill_their_tenants_memory_can_all_still_finish(start_server, upstream):
    server, gate = start_server(memory="40M"), upstream.gate()
    server.deploy("fetcher")
    route = upstream.route(gate, http.response(b"x" * 20_000))
    calls = []
    while not server.metrics()["calls"]["queued"]:
        calls.append(server.start_call("fetcher", "get", url=route.url))
        wait_until(lambda: len(route.requests) + server.metrics()["calls"]["queued"] == len(calls), "the call waits")
    gate.open()
    assert statuses_fetched(calls) == [200] * len(calls)


@pytest.mark.parametrize(("memory", "count"), [("40M", 64), ("512M", 1000)])
def test_waiting_calls_are_limited_by_memory_alone(start_server, upstream, memory, count):
    server, gate = start_server(memory=memory), upstream.gate()
    server.deploy("hello")
    with within_budget(server):
        apps = deploy_copies(server, "fetcher", 4)
        calls = start_fetches(server, apps, upstream.route(gate, http.response()), count)
        assert_serving(server)
        assert server.metrics()["calls"]["running"] == count
        gate.open()
        assert statuses_fetched(calls) == [200] * count
