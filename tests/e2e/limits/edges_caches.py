"""The sizes of caches. Each attempt puts so many things in one, and sees whether the first is still there."""

from edges import edge, wait_edge
from helpers import body_of, deploy_copies, fetch, start_fetches, statuses_fetched
from peering import Peering

from harness import dcap, http
from harness.documents import Collection
from harness.pccs import serve_as_pccs
from harness.peer import Peer
from harness.upstream import Upstream

AGAIN = "it is made again"


def _shares(count, most):
    return [min(most, count - start) for start in range(0, count, most)]


@edge("Idle connections", "128", None, "one is closed", is_costly=True)
def idle_in_all(rig, count):
    server, _ = rig.start_stopped_server()
    gate = rig.upstream.gate()
    calls = start_fetches(server, deploy_copies(server, "fetcher", 3), rig.upstream.route(gate, http.response()), count)
    gate.open()
    assert statuses_fetched(calls) == [200] * count
    return {count: None, count - 1: "one is closed"}[server.metrics()["connections"]["outbound"]]


def _fill_sessions(rig, shares):
    names = [f"session-{i}.test" for i in range(max(shares))]
    for name in names:
        rig.fixture("dns").add(name, "127.0.0.1")
    server = rig.start_server()
    apps = deploy_copies(server, "relay", len(shares))
    with Upstream(rig.fixture("authority").issue(names)) as upstream:
        route = upstream.route(http.response(fields={"Connection": "close"}), Peer.close)
        visits = [(app, name) for app, share in zip(apps, shares, strict=True) for name in names[:share]]
        for app, name in [*visits, visits[0]]:
            body_of(fetch(server, route.url_at(name), app=app))
    return None if route.requests[-1].peer.is_resumed else AGAIN


@edge("Saved TLS sessions", "16", None, AGAIN)
def sessions_of_an_app(rig, count):
    return _fill_sessions(rig, [count])


@edge("Saved TLS sessions", "256", None, AGAIN, is_costly=True)
def sessions_in_all(rig, count):
    return _fill_sessions(rig, _shares(count, 16))


def _fill_queries(rig, shares):
    server = rig.start_server()
    shelves = [Collection(server, "shelf", server.add_tenant(f"t{i}").token).create() for i in range(len(shares))]
    searches = [(shelf, f"a+{i}") for shelf, share in zip(shelves, shares, strict=True) for i in range(share)]
    for shelf, pattern in [*searches, searches[0]]:
        shelf.search(pattern)
    return {0: None, 1: AGAIN}[server.metrics()["code"]["pattern_compiles"] - len(searches)]


@edge("Compiled queries", "16", None, AGAIN)
def queries_of_a_tenant(rig, count):
    return _fill_queries(rig, [count])


@edge("Compiled queries", "256", None, AGAIN, is_costly=True)
def queries_in_all(rig, count):
    return _fill_queries(rig, _shares(count, 16))


def _fill_collateral(rig, platforms, millis):
    """No quote of ours leads to Intel's root, but that shows only once its collateral has been fetched."""
    routes = serve_as_pccs(rig.upstream, dcap.Maker().collateral())
    server, pass_time = rig.start_stopped_server(collateral=routes["rootcacrl"].url.removesuffix("rootcacrl"))
    peer = Peering(rig, server)
    for platform in [*range(platforms), 0]:
        rig.fixture("monkeypatch").setattr(dcap, "FMSPC", platform.to_bytes(6))
        peer.answer_with(dcap.Maker(measurement=peer.measurement).quote)
        assert "root" in peer.fetch()["err"]
        pass_time(millis)
    return {0: None, 1: AGAIN}[len(routes["tcb"].requests) - platforms]


@edge("Collateral from a PCCS", "8", None, AGAIN)
def collateral_of_platforms(rig, count):
    return _fill_collateral(rig, count, 1)


@wait_edge("Collateral from a PCCS", "10 s", None, AGAIN)
def unproven_collateral(rig, millis):
    return _fill_collateral(rig, 1, millis)
