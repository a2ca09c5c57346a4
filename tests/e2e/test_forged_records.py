"""A tenant can work out its own store's key, and with the host's help write anything there. That must fool nobody."""

import hashlib

import pytest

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
