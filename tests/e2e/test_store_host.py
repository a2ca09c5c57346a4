"""What the host sees of the store, and what comes of its changing or holding up anything."""

import contextlib

import pytest
from helpers import assert_serving

from harness.keeper import Bucket, Value, items, summaries
from harness.sealed import OPERATOR_SPACE, ROOT_PAGE, database, read_pages
from harness.units import KIB

KEYS = [f"{i:03}" for i in range(40)]
OLD = {key: Value(f"old {key}", KIB) for key in KEYS}
NEW = {key: Value(f"new {key}", KIB) for key in KEYS}
CHUNK = 64 * KIB + 16


def flipped(sealed):
    return sealed[:100] + bytes([sealed[100] ^ 1]) + sealed[101:]


# Each gets one of the tenant's pages as it is and as it was, another of its pages, and one of the operator's.
PAGE_ATTACKS = {
    "alter": lambda now, **_: flipped(now),
    "cut": lambda now, **_: now[:10],
    "swap": lambda sibling, **_: sibling,
    "swap between tenants": lambda foreign, **_: foreign,
    "replay": lambda before, **_: before,
    "drop": lambda **_: None,
}


def put_page(site, place, sealed):
    with database(site.data) as connection:
        connection.execute("DELETE FROM pages WHERE space = ? AND page = ?", place)
        if sealed:
            connection.execute("INSERT INTO pages VALUES (?, ?, ?)", (*place, sealed))


def assert_detected(site, function, **arguments):
    """The call ends, so the guest gets neither a value nor an error. The other tenant is served."""
    reply = site.server.try_call("theirs", function, bucket="", **arguments)
    assert reply.status >= 500, reply
    assert "the host has" in reply.error
    Bucket(site.server).set_many(NEW)
    assert Bucket(site.server).contents() == summaries(NEW)


@pytest.fixture
def history(site):
    """The pages before and after the tenant's values changed, and where the changed ones lie."""
    bucket = Bucket(site.start(), "theirs")
    bucket.set_many(OLD)
    before = read_pages(site.data)
    bucket.set_many(NEW)
    now = read_pages(site.data)
    site.server.stop()
    return before, now, sorted(place for place in now if now[place] != before[place])


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("attack", PAGE_ATTACKS)
def test_a_changed_page_is_detected_and_harms_its_tenant_alone(site, history, attack, is_running):
    before, now, changed = history
    # Leaves from the middle, since those at the ends are read, and so cached, when the store is opened.
    sibling, place = changed[6:8]
    if is_running:
        site.start()
    pages = {"now": now[place], "before": before[place], "sibling": now[sibling], "foreign": now[OPERATOR_SPACE, 16]}
    put_page(site, place, PAGE_ATTACKS[attack](**pages))
    if not is_running:
        site.start()
    assert_detected(site, "get-many", keys=KEYS)
    assert_detected(site, "set-many", items=items(OLD))
    put_page(site, place, now[place])
    assert Bucket(site.server, "theirs").contents() == summaries(NEW)


@pytest.mark.parametrize("attack", PAGE_ATTACKS)
def test_a_changed_root_closes_its_tenant_alone(site, history, attack):
    before, now, changed = history
    root = changed[0]
    assert root[1] == ROOT_PAGE
    pages = {"now": now[root][:40].ljust(200), "before": before[root], "sibling": now[changed[1]]}
    put_page(site, root, PAGE_ATTACKS[attack](**pages, foreign=now[OPERATOR_SPACE, ROOT_PAGE]))
    assert_serving(site.start())
    assert site.state(site.tenant)["state"] == "damaged"
    assert "cannot be opened" in site.server.try_call("theirs", "get", bucket="", key="000").error


def test_rolling_back_everything_is_detected_while_running_and_lowers_the_version_otherwise(site, history):
    before, _, changed = history
    site.start()
    version = site.state(site.tenant)["version"]
    for place in changed:
        put_page(site, place, before[place])
    assert_detected(site, "get-many", keys=KEYS)
    assert Bucket(site.start(), "theirs").contents() == summaries(OLD)
    assert site.state(site.tenant)["version"] < version


BLOB_ATTACKS = {
    "alter": lambda now, before: flipped(now),
    "cut": lambda now, before: now[:CHUNK],
    "reorder": lambda now, before: now[CHUNK:] + now[:CHUNK],
    "replay": lambda now, before: before,
    "drop": lambda now, before: None,
}


@pytest.mark.parametrize("attack", BLOB_ATTACKS)
def test_a_changed_blob_is_detected_and_harms_its_tenant_alone(site, attack):
    bucket, versions = Bucket(site.start(), "theirs"), []
    for seed in ["old", "new"]:
        known = site.blobs
        bucket.set("large", Value(seed, 128 * KIB))
        (path,) = site.blobs - known
        versions.append(path.read_bytes())
    path.unlink()
    if sealed := BLOB_ATTACKS[attack](*reversed(versions)):
        path.write_bytes(sealed)
    assert_detected(site, "get", key="large")
    site.start()
    assert_detected(site, "get", key="large")
    Bucket(site.server, "theirs").call("delete", key="large")


def test_the_data_folder_holds_no_name_key_or_value(site):
    values = {"secret-key": Value("secret-value", 100), "secret-large": Value("secret-value", 100 * KIB)}
    Bucket(site.start(), "theirs", "secret-bucket").set_many(values)
    site.kill("host")
    everything = b"".join(path.name.encode() + path.read_bytes() for path in site.data.rglob("*") if path.is_file())
    assert len(everything) > 100 * KIB
    for word in [b"secret-", b"theirs", b"keeper", b"hello", b"other", b"\0asm\x0d\0\x01\0"]:
        assert word not in everything


@contextlib.contextmanager
def commits_held_up(site):
    with database(site.data) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def test_calls_and_reads_go_on_while_a_commit_is_held_up_and_its_writers_share_the_next(site, history):
    server = site.start()
    version = site.state(site.tenant)["version"]
    writers = [Bucket(server, "theirs") for _ in KEYS]
    with commits_held_up(site):
        for writer, item in zip(writers, items(OLD), strict=True):
            writer.start("set", item=item)
        server.wait_for_calls(running=len(writers))
        assert_serving(server)
        assert Bucket(server, "theirs").contents() == summaries(NEW)
        assert all(writer.connection.is_pending() for writer in writers)
    for writer in writers:
        writer.finish()
    assert site.state(site.tenant)["version"] - version <= 3
    assert writers[0].contents() == summaries(OLD)
