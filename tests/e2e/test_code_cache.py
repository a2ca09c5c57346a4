"""Core modules are compiled once, and are in memory once, for all the apps that may share them."""

import contextlib
import os
import pty
import random
import shutil
import subprocess

import pytest
from helpers import assert_refused, tenant_metric

from harness import components, http, paths
from harness.polling import wait_until
from harness.sealed import Entry, OperatorStore, fields
from harness.units import KIB, MIB

ENTRY_BYTES = 56  # of an artifact's directory


def scripted(answer, engine=1, heap_bytes=MIB):
    """Like a JavaScript guest: one module of an engine and a heap, which the compiler splits."""
    return components.generate(answer, engine=engine, code_bytes=66 * KIB, data=b"\xa5" * heap_bytes)


def counts(server, *names):
    code = server.metrics()["code"]
    return tuple(code[name] for name in names)


def blobs(server):
    return set((server.data / "blobs").iterdir())


@pytest.fixture(scope="module")
def prepared(running_server):
    with running_server() as server:
        server.deploy("first", scripted(1))
    return server.data


@pytest.fixture
def folder(prepared, tmp_path):
    """A data folder in which the operator has the app `first`."""
    return shutil.copytree(prepared, tmp_path / "data")


def test_tenants_share_an_engine_after_a_restart_and_it_goes_with_its_last_app(start_server, folder):
    server = start_server(data=folder, may_exit=True)
    tenants = [server.add_tenant(f"tenant-{i}") for i in range(3)]
    for i, tenant in enumerate(tenants):
        server.deploy(f"app-{i}", scripted(10 + i, heap_bytes=MIB + i * 70 * KIB), tenant)
    assert [server.call(app, "answer") for app in ["first", "app-0", "app-1", "app-2"]] == [1, 10, 11, 12]
    assert counts(server, "modules_reused", "module_loads", "resident_modules") == (3, 5, 5), "4 heaps and 1 engine"

    server.manage("DELETE", "/v1/apps/first").ok()
    for tenant in tenants[:2]:
        server.manage("DELETE", f"/v1/tenants/{tenant.name}").ok()
    assert counts(server, "resident_modules") == (2,)
    server.stop()
    server = start_server(data=folder, may_exit=True)
    assert server.call("app-2", "answer") == 12
    assert counts(server, "compiles") == (0,), "no app depends on the files of another"

    server.manage("DELETE", "/v1/apps/app-2", tenant=tenants[2]).ok()
    assert counts(server, "resident_modules", "resident_bytes") == (0, 0)
    wait_until(lambda: not blobs(server), "all code is deleted")
    assert set(tenant_metric(server, "memory_used_bytes").values()) == {0}


def test_a_module_with_data_is_shared_only_within_its_tenant(server):
    ours, theirs = server.add_tenant("ours"), server.add_tenant("theirs")
    component = components.generate(4711, code_bytes=66 * KIB)
    server.deploy("original", component, ours)
    reused, loads = counts(server, "modules_reused", "module_loads")
    server.deploy("guess", component, theirs)
    assert counts(server, "modules_reused", "module_loads") == (reused, loads + 1)
    server.deploy("copy", component, ours)
    assert counts(server, "modules_reused", "module_loads") == (reused + 1, loads + 1)
    assert [server.call(app, "answer") for app in ["original", "guess", "copy"]] == [4711] * 3


def test_heaps_are_evicted_and_reloaded_around_an_engine_that_stays(start_server, folder):
    server = start_server(data=folder, memory="24M")
    apps = range(12)
    for i in apps:
        server.deploy(f"app-{i}", scripted(i, heap_bytes=3 * MIB // 2))
    for i in [*apps, *random.Random(1).sample(apps, len(apps))]:
        assert server.call(f"app-{i}", "answer") == i
    evictions, loads, module_loads = counts(server, "evictions", "loads", "module_loads")
    assert evictions > 0
    assert len(apps) < loads < module_loads + len(apps)
    assert module_loads <= loads + 1, "each load read a heap at most, and one of them the engine"


def test_a_shared_module_counts_against_each_tenants_limit(start_server, folder):
    server = start_server(data=folder, may_exit=True)
    code_bytes = server.apps()["first"]["code_bytes"]
    assert server.call("first", "answer") == 1
    poor = server.add_tenant("poor", memory_bytes=code_bytes + MIB, app_memory_bytes=2 * MIB)
    reply = server.try_deploy("second", scripted(2), poor, memory_bytes=2 * MIB)
    assert_refused(reply, 400, "can never fit")
    assert int(reply.error.partition("its code takes ")[2].split()[0]) > code_bytes


def test_altered_code_is_not_copied_but_compiled_again(start_server, folder):
    for blob in (folder / "blobs").iterdir():
        contents = bytearray(blob.read_bytes())
        contents[-1] ^= 1
        blob.write_bytes(contents)
    server = start_server(data=folder, may_exit=True)
    server.deploy("second", scripted(2))
    assert (server.call("second", "answer"), *counts(server, "modules_reused")) == (2, 0)


def test_a_forged_list_of_modules_neither_runs_nor_passes_on_other_code(start_server, folder):
    server = start_server(data=folder, may_exit=True)
    server.deploy("honest", components.generate(2))
    server.deploy("false", components.generate(3))
    server.stop()
    store = OperatorStore(folder)
    keys = [b"d" + fields(store.entries[b"a" + app].value)["id"] + b"c" for app in (b"honest", b"false")]
    honest, false = (fields(store.entries[key].value)["modules"] for key in keys)
    assert len(honest) == len(false) == ENTRY_BYTES
    for key, old, new in zip(keys, (honest, false), (false, honest), strict=True):
        store.entries[key] = Entry(store.entries[key].value.replace(old, new), store.entries[key].blob)
    store.forge()
    server = start_server(data=folder, may_exit=True)
    server.deploy("copy", components.generate(2))
    assert counts(server, "modules_reused") == (0,)
    assert [server.call(app, "answer") for app in ["copy", "false", "honest"]] == [2, 3, 2]


def test_a_client_that_asks_gets_each_stage_before_the_reply(server):
    headers = {**server.authorization(), "Cloister-Progress": "yes"}
    connection = server.connect().send(http.request("PUT", "/v1/apps/watched", scripted(5), headers))
    stages = []
    while (reply := connection.read_reply()).status == 102:
        stages.append(reply.head.get("Cloister-Progress"))
    assert stages == ["checking", "compiling 1/2", "compiling 2/2", "storing"]
    assert reply.ok()["name"] == "watched"


def test_a_deploy_behind_another_says_that_it_is_queued(relayed):
    server, relay = relayed()
    relay.hooks = {"COMPILE": lambda link, job: None}
    headers = {**server.authorization(), "Cloister-Progress": "yes"}
    for stage, connection in (both := {"checking": server.connect(), "queued": server.connect()}).items():
        connection.send(http.request("PUT", f"/v1/apps/{stage}", components.generate(1), headers))
        assert connection.read_reply().head.get("Cloister-Progress") == stage
    assert all(connection.is_pending() for connection in both.values())


def shown_on_terminal(server, *arguments):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [paths.CLOISTER, *arguments, "--data", server.data], stdout=subprocess.DEVNULL, stderr=theirs
    ) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 64 * KIB):
                shown += piece
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_the_command_shows_progress_only_on_a_terminal(server, tmp_path):
    path = tmp_path / "shown.wasm"
    path.write_bytes(scripted(6))
    shown = shown_on_terminal(server, "deploy", path)
    for text in ["% ", "Checking the component", "Compiling module 1 of 2", "Compiling module 2 of 2", "Storing"]:
        assert text in shown
    assert shown.endswith("\r\033[K")
    assert shown_on_terminal(server, "deploy", path, "--json") == ""
    assert server.cli("deploy", path).stderr == ""
