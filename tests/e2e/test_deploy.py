"""Deploying, replacing and removing apps."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_refused, assert_serving, start_fetches, statuses_fetched, tenant_metric

from harness import components, http, paths
from harness.client import call_request
from harness.polling import wait_until
from harness.units import MIB

APPS = ["hello"]


def test_an_app_is_described_with_its_hash_exports_and_default_limits(server):
    app = server.apps()["hello"]
    assert app["code_hash"] == hashlib.sha256(paths.guest("hello").read_bytes()).hexdigest()
    assert app["exports"] == [{"name": "hello", "param_count": 1, "result_count": 1}]
    assert app["memory_bytes"] == server.metrics()["memory"]["budget_bytes"] // 4 == 64 * MIB
    assert app["timeout_ms"] > 60_000, "a call must outlast a fetch that meets the default egress deadline"


def test_the_schema_names_functions_and_their_types(server):
    (function,) = server.exchange(http.request("GET", "/rpc/hello/schema")).ok()["schema"]["functions"]
    assert (function["name"], function["params"]) == ("hello", [{"name": "name", "type": {"kind": "string"}}])


def test_replacing_changes_the_code_and_all_settings(server):
    assert server.deploy("twice", components.generate(1), max_calls=3)["replaced"] is False
    assert server.call("twice", "answer") == 1
    app = server.deploy("twice", components.generate(2))
    assert (app["replaced"], app["max_calls"]) == (True, server.apps()["hello"]["max_calls"])
    assert server.call("twice", "answer") == 2


def test_a_failed_replacement_leaves_the_old_version(server):
    server.deploy("steady", components.generate(1))
    assert server.try_deploy("steady", components.generate(2)[:-3]).status == 400
    assert server.call("steady", "answer") == 1


def test_calls_in_flight_finish_on_the_old_version(server, upstream):
    gate = upstream.gate()
    server.deploy("moving", "fetcher")
    calls = start_fetches(server, ["moving"], upstream.route(gate, http.response()), 3)
    server.deploy("moving", components.generate(2))
    assert server.call("moving", "answer") == 2
    gate.open()
    assert statuses_fetched(calls) == [200] * 3


def test_queued_calls_survive_a_replacement(server, upstream):
    gate = upstream.gate()
    route = upstream.route(gate, http.response())
    server.deploy("narrow", "fetcher", max_calls=1)
    calls = [server.start_call("narrow", "get", url=route.url) for _ in range(3)]
    server.wait_for_calls(running=1, queued=2)
    server.deploy("narrow", "fetcher", max_calls=1)
    gate.open()
    assert statuses_fetched(calls) == [200] * 3


def test_replacing_again_and_again_drops_no_call(server):
    server.deploy("busy", components.generate(0))
    connection, answers = server.connect(), [0]
    with ThreadPoolExecutor(1) as pool:
        deploys = [pool.submit(server.deploy, "busy", components.generate(version)) for version in range(1, 11)]
        while not deploys[-1].done():
            answers.append(connection.exchange(call_request("busy", "answer")).value)
    assert all(deploy.result()["replaced"] for deploy in deploys)
    assert answers == sorted(answers)
    assert server.call("busy", "answer") == 10


def test_a_removed_app_is_gone_and_its_name_is_free(server):
    server.deploy("brief", "hello")
    assert server.manage("DELETE", "/v1/apps/brief").ok() == {"removed": "brief"}
    assert_refused(server.try_call("brief", "hello", name="x"), 404, "brief")
    assert_refused(server.manage("DELETE", "/v1/apps/brief"), 404, "brief")
    assert server.deploy("brief", "hello", server.add_tenant("heir"))["replaced"] is False


def test_removing_lets_calls_in_flight_finish_then_frees_memory_and_disk(start_server, upstream):
    server, gate = start_server(), upstream.gate()
    files = set(server.data.rglob("*"))
    server.deploy("fetcher")
    calls = start_fetches(server, ["fetcher"], upstream.route(gate, http.response()), 2)
    server.manage("DELETE", "/v1/apps/fetcher").ok()
    gate.open()
    assert statuses_fetched(calls) == [200] * 2
    wait_until(lambda: tenant_metric(server, "memory_used_bytes")["operator"] == 0, "its memory is back")
    wait_until(lambda: not [p for p in set(server.data.rglob("*")) - files if p.is_file()], "its blobs are deleted")


def test_a_large_component_is_deployed_while_others_are_served(server):
    component = components.generate(13, code_bytes=MIB // 4, data=b"\xa5" * (13 * MIB))
    deploy = server.connect().send(server.deploy_request("large", component))
    assert_serving(server)
    assert deploy.is_pending()
    deploy.read_reply().ok()
    assert server.call("large", "answer") == 13


def test_the_compile_queue_is_fair_between_tenants(server):
    flooder, modest = server.add_tenant("flooder"), server.add_tenant("modest")
    requests = [
        server.deploy_request(f"flood-{i}", components.generate(i, code_bytes=MIB // 16), flooder) for i in range(8)
    ]
    flood = [server.connect() for _ in requests]
    for connection, request in zip(flood, requests, strict=True):
        connection.send(request)
    server.deploy("modest", components.generate(1), modest)
    assert sum(connection.is_pending() for connection in flood) >= 3
    assert [connection.read_reply().status for connection in flood] == [200] * 8


@pytest.mark.parametrize("name", ["Upper", "-dash", "a.b", "%2e%2e", "a%00b", "x" * 64])
def test_a_bad_name_is_refused(server, name):
    assert_refused(server.try_deploy(name, "hello"), 400, "name")


@pytest.mark.parametrize(
    ("setting", "value"),
    [("fuel", "lots"), ("fuel", 2**64), ("timeout_ms", 0), ("max_calls", -1), ("allow_host", "a b"), ("fule", 1)],
)
def test_a_bad_setting_is_refused(server, setting, value):
    assert_refused(server.try_deploy("unset", "hello", **{setting: value}), 400, setting)
    assert "unset" not in server.apps()
