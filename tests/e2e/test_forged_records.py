"""A tenant can work out its own store's key, and with the host's help write anything there. That must fool nobody."""

import hashlib

import pytest
from commanding import manage

from harness import components
from harness.sealed import Entry, OperatorStore, fields

HONEST, FALSE = components.generate(1), components.generate(2)


@pytest.fixture
def store(site):
    server = site.start()
    server.deploy("honest", HONEST)
    server.deploy("false", FALSE)
    server.stop()
    return OperatorStore(site.data)


def code_key(store, app):
    return b"d" + fields(store.entries[b"a" + app].value)["id"] + b"c"


def test_another_apps_compiled_code_does_not_run_under_an_apps_hash(site, store):
    store.entries[code_key(store, b"honest")] = store.entries[code_key(store, b"false")]
    store.forge()
    server = site.start()
    assert server.call("honest", "answer") == 1
    assert server.metrics()["code"]["compiles"] == 1


def test_an_app_cannot_take_the_hash_of_another_component(site, store):
    entry = store.entries[b"afalse"]
    claimed = hashlib.sha256(HONEST).digest()
    store.entries[b"afalse"] = Entry(entry.value.replace(hashlib.sha256(FALSE).digest(), claimed), entry.blob)
    store.forge()
    server = site.start()
    assert server.apps()["false"]["code_hash"] == claimed.hex()
    reply = server.try_call("false", "answer")
    assert (reply.status, "does not match its hash" in reply.error) == (500, True)


def forge_code_field(store, name, value):
    key = code_key(store, b"honest")
    entry = store.entries[key]
    parts = [
        part for field, content in (fields(entry.value) | {name: value}).items() for part in (field.encode(), content)
    ]
    store.entries[key] = Entry(b"".join(len(part).to_bytes(4, "little") + part for part in parts), entry.blob)
    store.forge()


FORGED_EXPORTS = {
    "another app": b'[]},{"name":"invented","exports":[]',
    "nothing": b"",
    "no list": b'{"a":1}',
    "another member": b'[{"name":"answer","param_count":0,"result_count":1,"tenant":"x"}]',
    "a count that is none": b'[{"name":"answer","param_count":-1,"result_count":1}]',
    "a line end": b"[\n]",
    "no UTF-8": b'[{"name":"\xff","param_count":0,"result_count":1}]',
}


@pytest.mark.parametrize("case", FORGED_EXPORTS)
def test_a_forged_list_of_exports_is_not_shown_and_is_made_again(site, store, case):
    forge_code_field(store, "exports", FORGED_EXPORTS[case])
    server = site.start()
    true = [{"name": "answer", "param_count": 0, "result_count": 1}]
    apps, loaded = server.apps(), {app["name"]: app for app in manage(server, "wasm_list")["apps"]}
    assert apps.keys() == loaded.keys() == {"hello", "keeper", "honest", "false"}
    assert (apps["honest"]["exports"], loaded["honest"]["exports"], apps["false"]["exports"]) == (None, [], true)
    assert server.call("honest", "answer") == 1
    assert server.apps()["honest"]["exports"] == true


@pytest.mark.parametrize("name", ["memory_bytes", "guest_bytes", "runtime_bytes", "table_elements"])
def test_no_call_runs_on_forged_needs(site, store, name):
    stated = int.from_bytes(fields(store.entries[code_key(store, b"honest")].value)[name], "little")
    forge_code_field(store, name, (0 if stated else 1).to_bytes(8, "little"))
    server = site.start()
    assert server.call("honest", "answer") == 1
    assert server.metrics()["code"]["compiles"] == 1
