"""The memory budget, at the size that is safe on first-generation SGX."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_serving, deploy_copies, start_fetches, statuses_fetched, within_budget

from harness import components, http
from harness.client import call_request
from harness.polling import wait_until
from harness.units import KIB, MIB, WASM_PAGE

SERVER_OPTIONS = {"memory": "40M"}
APPS = ["hello", "neighbour", "hoarder"]
BUDGET = 40 * MIB


@pytest.fixture(autouse=True)
def bounded(server):
    server.wait_for_calls(running=0)
    with within_budget(server):
        yield


def test_growth_past_the_apps_limit_fails_in_that_guest_alone(server):
    limit_pages = BUDGET // 4 // WASM_PAGE
    assert server.call("neighbour", "grow", pages=limit_pages) == -1
    assert server.call("neighbour", "grow", pages=2**16) == -1
    assert server.call("neighbour", "grow", pages=limit_pages - 16) > 0
    assert_serving(server)


def test_an_apps_calls_share_its_limit(server):
    server.deploy("small", "neighbour", memory_bytes=4 * MIB)
    used = server.metrics()["memory"]["used_bytes"]
    with server.start_call("small", "hold", bytes=3 * MIB, millis=10**9):
        wait_until(lambda: server.metrics()["memory"]["used_bytes"] > used + 3 * MIB, "the first call holds its memory")
        assert server.call("small", "hold", bytes=2 * MIB, millis=0) is False
        assert server.call("neighbour", "hold", bytes=2 * MIB, millis=0) is True
    server.wait_for_calls(running=0)
    assert server.call("small", "hold", bytes=2 * MIB, millis=0) is True


def test_calls_that_keep_being_crowded_out_learn_to_wait_for_their_memory(server):
    server.deploy("hungry", "neighbour", memory_bytes=4 * MIB)
    used = server.metrics()["memory"]["used_bytes"]
    with server.start_call("hungry", "hold", bytes=3 * MIB, millis=10**9):
        wait_until(lambda: server.metrics()["memory"]["used_bytes"] > used + 3 * MIB, "the first call holds its memory")
        assert [server.call("hungry", "hold", bytes=2 * MIB, millis=0) for _ in range(2)] == [False, False]
        third = server.start_call("hungry", "hold", bytes=2 * MIB, millis=0)
        server.wait_for_calls(running=1, queued=1)
    assert third.read_reply().value is True


def test_a_tenants_apps_share_its_limit(server):
    tenant = server.add_tenant("frugal", memory_bytes=6 * MIB)
    first, second = deploy_copies(server, "neighbour", 2, tenant)
    used = server.metrics()["memory"]["used_bytes"]
    with server.start_call(first, "hold", bytes=3 * MIB, millis=10**9):
        wait_until(lambda: server.metrics()["memory"]["used_bytes"] > used + 3 * MIB, "the first call holds its memory")
        assert server.call(second, "hold", bytes=3 * MIB, millis=0) is False
        assert server.call("neighbour", "hold", bytes=3 * MIB, millis=0) is True


def test_tables_and_handles_are_limited(server):
    assert server.call("hoarder", "grow-table", entries=1000) == 1
    assert server.call("hoarder", "grow-table", entries=50_000_000) == -1
    assert server.call("hoarder", "make-handles", count=1000) is None
    reply = server.try_call("hoarder", "make-handles", count=50_000_000)
    assert reply.status in (413, 500)
    assert "handles" in reply.error


@pytest.mark.parametrize("size", [WASM_PAGE, MIB, 8 * MIB])
def test_a_guest_finds_nothing_of_earlier_calls_in_its_memory(server, size):
    server.deploy("snoop", "neighbour")
    for app in ["neighbour", "snoop"]:
        server.call("neighbour", "stain", bytes=size)
        assert server.call(app, "find-stain", bytes=size) == 0
        server.call("neighbour", "swallow", text="x" * (size // 2))
        assert server.call(app, "find-stain", bytes=size) == 0


def test_a_guest_finds_nothing_of_a_call_that_was_cut_off(server):
    server.deploy("hasty", "neighbour", timeout_ms=200)
    assert server.try_call("hasty", "hold", bytes=8 * MIB, millis=10**9).status == 504
    assert server.call("neighbour", "find-stain", bytes=8 * MIB) == 0


@pytest.mark.parametrize(
    "component",
    [{"memory_bytes": 11 * MIB}, {"memory_bytes": 4000 * MIB}, {"data": b"\xa5" * (45 * MIB)}],
    ids=["above the app's limit", "above the budget", "upload above the budget"],
)
def test_an_app_that_can_never_fit_is_refused_at_deploy_with_the_numbers(server, component):
    reply = server.try_deploy("giant", components.generate(1, **component))
    assert reply.status in (400, 413)
    assert len(re.findall(r"\d{2,}", reply.error)) >= 2, reply
    assert "giant" not in server.apps()


def test_calls_that_do_not_fit_wait_in_order_without_guest_memory(server, upstream):
    server.deploy("roomy", components.generate(7, memory_bytes=MIB))
    server.deploy("narrow", "fetcher", max_calls=1)
    gate, later = upstream.gate(), upstream.route(http.response())
    calls = start_fetches(server, ["narrow"], upstream.route(gate, http.response()), 1)
    used = server.metrics()["memory"]["tenants_bytes"]
    for place in range(10):
        calls.append(server.start_call("narrow", "get", url=f"{later.url}?{place}"))
        server.wait_for_calls(running=1, queued=place + 1)
    assert server.metrics()["memory"]["tenants_bytes"] - used < 10 * 2 * WASM_PAGE
    assert server.call("roomy", "answer") == 7
    gate.open()
    assert statuses_fetched(calls) == [200] * 11
    assert [request.target for request in later.requests] == [f"{later.path}?{place}" for place in range(10)]


def test_a_full_queue_answers_503_with_retry_after_and_calls_nothing(server, upstream):
    server.deploy("narrow", "fetcher", max_calls=1)
    gate, later = upstream.gate(), upstream.route(http.response())
    calls = start_fetches(server, ["narrow"], upstream.route(gate, http.response()), 1)
    refused = server.metrics()["calls"]["refused"]
    while server.metrics()["calls"]["refused"] == refused:
        assert len(calls) < 2000, "the queue has no bound"
        calls += [server.start_call("narrow", "get", url=later.url) for _ in range(20)]
    assert_serving(server)
    gate.open()
    replies = [call.read_reply() for call in calls]
    assert {reply.status for reply in replies} == {200, 503}
    assert all(int(reply.head.get("Retry-After")) > 0 for reply in replies if reply.status == 503)
    assert len(later.requests) + 1 == sum(reply.status == 200 for reply in replies)


def test_admitted_calls_get_their_second_fiber_when_no_memory_is_left(server, upstream):
    tenant = server.add_tenant("squeezed")
    server.deploy("squeezed", "fetcher", tenant)
    gate = upstream.gate()
    calls = start_fetches(server, ["squeezed"], upstream.route(gate, http.response()), 12)
    server.manage("PUT", "/v1/tenants/squeezed/limits", {"memory_bytes": MIB}).ok()
    gate.open()
    assert statuses_fetched(calls) == [200] * 12


def test_with_default_limits_no_tenant_takes_the_last_of_the_budget(server):
    holders = []
    for name in ["greedy", "greedier"]:
        for app in deploy_copies(server, "neighbour", 4, server.add_tenant(name)):
            for size in [8 * MIB, 4 * MIB, MIB, MIB // 4, 1, 1, 1]:
                holders.append(server.start_call(app, "hold", bytes=size, millis=10**9))
    wait_until(lambda: server.metrics()["calls"]["queued"], "their calls have to queue")
    assert_serving(server)


def test_four_times_the_budget_offered_at_once_is_served_or_refused(server):
    apps = deploy_copies(server, "neighbour", 4)
    arguments = [("hold", {"bytes": 4 * MIB, "millis": 50}), ("swallow", {"text": "x" * (4 * MIB)})]
    requests = [call_request(app, function, **named) for app in apps for function, named in arguments] * 5
    with ThreadPoolExecutor(len(requests)) as pool:
        replies = pool.map(server.exchange, requests)
        assert_serving(server)
        replies = list(replies)
    assert any(reply.status == 200 for reply in replies)
    assert [reply for reply in replies if reply.status not in (200, 503)] == []


def test_an_argument_that_can_never_fit_is_refused(server):
    reply = server.try_call("neighbour", "swallow", text="x" * (12 * MIB))
    assert reply.status in (413, 500), reply
    assert "memory" in reply.error


def test_a_response_that_does_not_fit_fails_that_call_alone(server, upstream):
    server.deploy("fetcher")
    reply = server.try_call("fetcher", "get", url=upstream.route(http.response(bytes(15 * MIB))).url)
    assert b"memory" in reply.body
    assert_serving(server)


def test_1000_apps_are_evicted_and_reloaded_without_compiling_again(start_server, platform):
    if platform != "sim":
        pytest.skip("starting Gramine for each of 1,000 compiles takes longer than a test may")
    server = start_server(memory="40M")
    ballast = random.Random(1).randbytes(48 * KIB)
    connection = server.connect()
    with within_budget(server):
        for i in range(1000):
            connection.exchange(server.deploy_request(f"app-{i}", components.generate(i, data=ballast))).ok()
        for i in [*range(1000), *random.Random(2).sample(range(1000), 200)]:
            assert connection.exchange(call_request(f"app-{i}", "answer")).value == i
        assert {app["loaded"] for app in server.apps().values()} == {True, False}
    code = server.metrics()["code"]
    assert code["compiles"] == 1000
    assert code["evictions"] > 0
