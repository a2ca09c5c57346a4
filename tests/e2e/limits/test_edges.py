"""Each limit admits an input of exactly its size, and refuses the next by name, within a fixed budget."""

import contextlib
import subprocess

import pytest
from all_edges import EDGES
from edges import NAMES, TINY, Rig, refusal_in
from helpers import assert_refused, assert_serving, body_of, fetch, within_budget

from harness import http, paths
from harness.client import call_request
from harness.polling import PATIENCE_S, wait_until
from harness.ratls import PATH
from harness.upstream import hang

APPS = ["hello", "neighbour", "hoarder", "poller", "relay", "gateway", "locksmith", "filer", "keeper"]
SERVER_OPTIONS = {"memory": "64M"}
CASES = [
    pytest.param(each, id=each.attempt.__name__, marks=[pytest.mark.costly] if each.is_costly else []) for each in EDGES
]


@pytest.fixture
def rig(request, server, upstream, tmp_path, start_server):
    with contextlib.ExitStack() as cleanup:
        yield Rig(server, upstream, tmp_path, start_server, next(NAMES), request.getfixturevalue, cleanup)


@pytest.mark.parametrize("edge", CASES)
def test_a_limit_is_reached_but_not_passed(edge, server, rig):
    with within_budget(server):
        for size in range(1, edge.limit + 1) if edge.adds_one else [edge.limit]:
            refusal = refusal_in(edge.attempt(rig, size))
            assert edge.is_within(refusal), refusal
        refusal = refusal_in(edge.attempt(rig, edge.limit + edge.step))
    assert refusal, "it was not refused"
    assert (refusal[0], edge.words in refusal[1]) == (edge.status, True), refusal
    assert_serving(server)


def test_an_apps_settings_have_a_limit_together(server):
    hosts = [".".join([f"{i:063}", "b" * 63, "c" * 63, "d" * 61]) for i in range(64)]
    config = [f"k{i:02}={'v' * 61}" for i in range(64)]
    assert server.deploy("full", TINY, allow_host=hosts[:40], set=config)["allow_hosts"] == hosts[:40]
    assert_refused(server.try_deploy("full", TINY, allow_host=hosts, set=config), 413, "larger than the limit")
    assert server.apps()["full"]["allow_hosts"] == hosts[:40]


def first_answered(connections):
    wait_until(lambda: not all(each.is_pending() for each in connections), "one is answered")
    return next(each for each in connections if not each.is_pending())


def test_sixteen_deploys_wait_for_the_compiler(relayed):
    server, relay = relayed()
    relay.hooks["COMPILE"] = lambda link, job: None
    deploys = [server.connect().send(server.deploy_request(f"app-{i}", TINY)) for i in range(1 + 16 + 1)]
    refused = first_answered(deploys)
    assert_refused(refused.read_reply(), 503, "16 deploys waiting for the compiler")
    server.manage("GET", "/healthz").ok()
    assert all(each.is_pending() for each in deploys if each is not refused)


def test_a_shorter_egress_deadline_ends_idling_sooner(rig):
    server, pass_time = rig.start_stopped_server(egress_deadline="20s")
    server.deploy("relay")
    body_of(fetch(server, rig.upstream.route(http.response()).url))
    for millis, idle in ((19_999, 1), (1, 0)):
        pass_time(millis)
        assert server.metrics()["connections"]["outbound"] == idle


@pytest.mark.costly
def test_1024_calls_wait_in_an_apps_queue(start_server):
    server = start_server(memory="1G", client_timeout="60s")
    server.deploy("neighbour", max_calls=1)
    connections = [server.connect() for _ in range(1 + 1024)]
    for connection in connections:
        connection.send(call_request("neighbour", "sleep", millis=10**9))
    server.wait_for_calls(1, queued=1024)
    assert_refused(server.try_call("neighbour", "spin", rounds=1), 503, "the queue is full")


@pytest.mark.costly
def test_a_silent_dns_server_is_given_up_before_the_egress_deadline(server, dns):
    dns.stalled.add("silent-for-good.test")
    assert "DNS" in fetch(server, "https://silent-for-good.test/")["err"]


@pytest.mark.costly
def test_a_client_gives_up_on_a_server_that_sends_no_quote(upstream):
    upstream.route(hang, path=PATH)
    command = [paths.CLOISTER, "verify", f"https://localhost:{upstream.port}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30 + PATIENCE_S, check=False)
    assert (done.returncode != 0, "no reply in 30 s" in done.stderr) == (True, True), done.stderr
