"""Long work yields, and time is shared between tenants, then apps, then calls."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import AMPLE_FUEL, FOREVER, assert_serving, deploy_copies, tenant_metric

from harness import http
from harness.client import call_request
from harness.polling import wait_until
from harness.units import MIB

APPS = ["hello", "neighbour"]
ROUNDS = 50_000_000  # hundreds of slices
U32_MAX = 2**32 - 1


@pytest.fixture(autouse=True)
def idle(server):
    server.wait_for_calls(running=0)


def wait_for_cpu(server, tenant, microseconds):
    goal = tenant_metric(server, "cpu_microseconds")[tenant] + microseconds
    wait_until(lambda: tenant_metric(server, "cpu_microseconds")[tenant] >= goal, f"{tenant} has computed")


@pytest.mark.parametrize(
    ("guest", "function", "arguments"),
    [
        ("endless", "in-export", {}),
        ("endless-start", "in-start", {}),
        ("endless", "in-realloc", {"text": "x"}),
        ("endless", "in-destructor", {}),
        ("endless", "in-post-return", {}),
        ("neighbour", "fill", {"bytes": 8 * MIB, "times": U32_MAX}),
        ("neighbour", "copy", {"bytes": 8 * MIB, "times": U32_MAX}),
        ("neighbour", "host-calls", {"count": U32_MAX}),
    ],
)
def test_an_endless_loop_yields_is_charged_and_ends_with_its_client(server, guest, function, arguments):
    server.deploy("loop", guest, fuel=AMPLE_FUEL)
    call = server.start_call("loop", function, **arguments)
    server.wait_for_calls(running=1)
    wait_for_cpu(server, "operator", 30_000)
    assert_serving(server)
    assert call.is_pending()
    call.close()
    server.wait_for_calls(running=0)


def test_hello_is_answered_while_a_large_argument_is_lowered(server):
    count = 8 * MIB - 100
    request = http.request("POST", "/rpc/neighbour/sum", b'{"numbers":[' + b"1," * count + b"1]}")
    connection, overtaken = server.connect(), 0
    call = server.connect().send(request)
    while call.is_pending():
        assert connection.exchange(call_request("hello", "hello", name="x")).value == "Hello, x!"
        overtaken += server.metrics()["calls"]["running"]
    assert call.read_reply().value == count + 1
    assert overtaken > 0


def test_moving_bytes_is_charged_to_the_apps_tenant(server):
    server.deploy("mover", "neighbour", server.add_tenant("mover"))
    before = tenant_metric(server, "cpu_microseconds")
    assert server.call("mover", "swallow", text="\n" * (4 * MIB)) == 4 * MIB
    assert len(server.call("mover", "produce", bytes=8 * MIB)) == 8 * MIB
    after = tenant_metric(server, "cpu_microseconds")
    assert after["mover"] - before["mover"] > after["operator"] - before["operator"]


def assert_one_outruns_many(server, crowd_apps, single_app):
    """The single call has three times as much to do as each of the crowd, so with equal turns it would end last."""
    connections = [server.connect() for _ in crowd_apps]
    for connection, app in zip(connections, crowd_apps, strict=True):
        connection.send(call_request(app, "spin", rounds=ROUNDS))
    server.call(single_app, "spin", rounds=3 * ROUNDS)
    assert sum(connection.is_pending() for connection in connections) > len(connections) / 2


def test_an_app_with_200_calls_gets_the_same_share_as_an_app_with_one(server):
    server.deploy("crowded", "neighbour")
    assert_one_outruns_many(server, ["crowded"] * 200, "neighbour")


def test_a_tenant_with_twenty_apps_gets_the_same_share_as_a_tenant_with_one(server):
    apps = deploy_copies(server, "neighbour", 20, server.add_tenant("sprawling"))
    assert_one_outruns_many(server, apps, "neighbour")


def test_a_short_call_overtakes_200_long_ones(server):
    calls = [server.start_call("neighbour", "spin", rounds=FOREVER) for _ in range(200)]
    server.wait_for_calls(running=200)
    assert_serving(server)
    assert server.call("neighbour", "recurse", depth=3) == 3
    assert all(call.is_pending() for call in calls)


def test_time_is_shared_by_weight(server):
    calls = []
    for name, weight in [("light", 1), ("heavy", 4)]:
        server.deploy(name, "neighbour", server.add_tenant(name, weight=weight), fuel=AMPLE_FUEL)
        calls.append(server.start_call(name, "spin", rounds=FOREVER))
    server.wait_for_calls(running=len(calls))
    before = tenant_metric(server, "cpu_microseconds")
    wait_for_cpu(server, "light", 200_000)
    after = tenant_metric(server, "cpu_microseconds")
    assert (after["heavy"] - before["heavy"]) / (after["light"] - before["light"]) == pytest.approx(4, rel=0.3)


def test_a_flood_of_handshakes_starves_neither_calls_nor_itself(server):
    connection = server.connect()
    endless = server.start_call("neighbour", "spin", rounds=FOREVER)
    with ThreadPoolExecutor(32) as pool:
        flood = [pool.submit(lambda: server.connect().close()) for _ in range(600)]
        assert connection.exchange(call_request("hello", "hello", name="x")).value == "Hello, x!"
        assert not all(handshake.done() for handshake in flood)
    assert [handshake.exception() for handshake in flood] == [None] * len(flood)
    assert endless.is_pending()


def test_the_longest_stall_is_reported_with_its_cause(server):
    server.metrics(reset=True)
    server.call("neighbour", "spin", rounds=ROUNDS)
    stall = server.metrics()["longest_stall"]
    assert stall["microseconds"] > 0
    assert stall["activity"].isidentifier()
