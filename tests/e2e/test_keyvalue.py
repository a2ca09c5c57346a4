"""What a guest gets from wasi:keyvalue."""

import itertools

import pytest
from helpers import assert_serving

from harness.keeper import Bucket, StoreError, Value, items, summaries
from harness.polling import wait_until
from harness.units import KIB, MIB

APPS = ["hello", "keeper", "counter"]
SMALL = Value("small", 10)
NAMES = (f"bucket-{i}" for i in itertools.count())


@pytest.fixture
def name():
    return next(NAMES)


@pytest.fixture
def bucket(server, name):
    return Bucket(server, name=name)


def test_the_counter_example_counts_each_page(server):
    assert [server.call("counter", "visit", page=page)["ok"] for page in "aaba"] == [1, 2, 1, 3]


@pytest.mark.parametrize("size", [0, 1, 4 * KIB, 16 * KIB, 16 * KIB + 1, 64 * KIB, 64 * KIB + 1, 16 * MIB])
def test_a_value_comes_back_until_it_is_deleted(bucket, size):
    value = Value("0123456", size)
    assert (bucket.get("key"), bucket.call("exists", key="key")) == (None, False)
    bucket.set("key", value)
    assert (bucket.get("key"), bucket.call("exists", key="key")) == (value.summary, True)
    for _ in range(2):
        bucket.call("delete", key="key")
        assert bucket.get("key") is None


def test_keys_are_any_text_and_are_listed_in_the_order_of_their_bytes(bucket):
    values = {key: Value(f"of {key}", 20) for key in ["", "\0", "a", "a\0", "é", "\uffff", "🔑" * 256]}
    bucket.set_many(dict(reversed(values.items())))
    assert list(bucket.contents().items()) == list(summaries(values).items())


def test_buckets_and_apps_do_not_see_each_other(server):
    server.deploy("twin", "keeper")
    places = [("keeper", "a", "bc"), ("keeper", "ab", "c"), ("keeper", "", "abc"), ("twin", "a", "bc")]
    for size, (app, name, key) in enumerate(places):
        Bucket(server, app, name).set(key, Value("x", size))
    for size, (app, name, key) in enumerate(places):
        assert Bucket(server, app, name).contents() == {key: Value("x", size).summary}


def test_data_outlasts_a_new_deploy_but_not_the_app(server):
    server.deploy("passing", "keeper")
    Bucket(server, "passing").set("key", SMALL)
    server.deploy("passing", "keeper")
    assert Bucket(server, "passing").get("key") == SMALL.summary
    server.manage("DELETE", "/v1/apps/passing").ok()
    server.deploy("passing", "keeper")
    assert Bucket(server, "passing").contents() == {}


def test_get_many_answers_in_order_and_set_many_keeps_the_last_of_a_key(bucket):
    bucket.call("set-many", items=items({"a": Value("old", 100 * KIB)}) + items({"a": SMALL, "c": SMALL}))
    found = bucket.call("get-many", keys=["c", "b", "a"])
    assert [each and (each["key"], each["size"]) for each in found] == [("c", 10), None, ("a", 10)]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"k" * 1025: SMALL}, "a key has 1025 bytes, and the limit is 1024"),
        ({"large": Value("x", 16 * MIB + 1)}, "the limit is 16777216"),
        ({str(i): SMALL for i in range(255)}, "the batch has 257 keys, and the limit is 256"),
        ({str(i): Value("x", 16 * KIB) for i in range(32)}, "524288"),
    ],
)
def test_a_batch_above_a_limit_changes_nothing(server, bucket, values, words):
    blobs = set((server.data / "blobs").iterdir())
    with pytest.raises(StoreError, match=words):
        bucket.set_many({"first": SMALL, "blob": Value("x", 100 * KIB), **values})
    assert bucket.contents() == {}
    wait_until(lambda: set((server.data / "blobs").iterdir()) <= blobs, "the batch's blob is gone")


def test_delete_many_deletes_nothing_if_a_key_is_refused(bucket):
    bucket.set("key", SMALL)
    with pytest.raises(StoreError, match="the limit is 1024"):
        bucket.call("delete-many", keys=["key", "k" * 1025])
    assert bucket.get("key") == SMALL.summary


def test_a_bucket_name_has_a_limit(server):
    Bucket(server, name="n" * 128).set("k" * 1024, SMALL)
    with pytest.raises(StoreError, match="name has 129 bytes, and the limit is 128"):
        Bucket(server, name="n" * 129).get("key")


def test_a_listing_skips_nothing_while_its_keys_are_deleted(bucket):
    bucket.fill({f"{i:04}": SMALL for i in range(1000)})
    assert [len(page) for page in bucket.pages()] == [256, 256, 256, 232]
    assert bucket.call("list-keys", cursor=2**64 - 1) == {"keys": [], "cursor": None}
    assert (bucket.call("drain"), bucket.contents()) == (1000, {})


def test_a_cursor_in_a_later_call_counts_the_keys_that_its_bucket_has_then(server, bucket, name):
    other = Bucket(server, name=f"{name}-other")
    bucket.fill({f"{i:04}": SMALL for i in range(600)})
    other.fill({f"x{i:04}": SMALL for i in range(600)})
    cursor = bucket.call("list-keys", cursor=None)["cursor"]
    assert other.call("list-keys", cursor=cursor)["keys"][0] == "x0256"
    assert [bucket.call("list-keys", cursor=cursor)["keys"][0] for _ in range(2)] == ["0256", "0256"]
    bucket.call("list-keys", cursor=None)
    bucket.set("0", SMALL)
    assert bucket.call("list-keys", cursor=cursor)["keys"][0] == "0255"


def test_concurrent_increments_lose_nothing(server, name):
    calls = [Bucket(server, name=name).start("increment", key="count", delta=3) for _ in range(50)]
    assert sorted(call.finish() for call in calls) == list(range(3, 153, 3))
    assert calls[0].get("count") == Value("150", 3).summary


def test_an_increment_never_undoes_a_concurrent_set(server, name):
    adders, setter = [Bucket(server, name=name) for _ in range(8)], Bucket(server, name=name)
    for base in range(1000, 10000, 1000):
        setter.start("set", item=items({"count": Value(str(base), 4)})[0])
        for adder in adders:
            adder.start("increment", key="count", delta=1)
        later = sum(adder.finish() > base for adder in adders)
        setter.finish()
        assert setter.call("increment", key="count", delta=0) == base + later


@pytest.mark.parametrize(
    ("value", "words"),
    [(SMALL, "not a decimal"), (Value("1", 20 * KIB), "not a decimal"), (Value(str(2**64 - 1), 20), "does not fit")],
)
def test_an_increment_that_makes_no_sense_changes_nothing(bucket, value, words):
    bucket.set("key", value)
    with pytest.raises(StoreError, match=words):
        bucket.call("increment", key="key", delta=1)
    assert bucket.get("key") == value.summary


@pytest.mark.parametrize("size", [10 * KIB, 100 * KIB])
def test_the_disk_limit_refuses_writes_and_allows_deletions(server, name, size):
    tenant = server.add_tenant(name)
    server.deploy(name, "keeper", tenant)
    used = server.manage("GET", "/v1/state", tenant=tenant).ok()["disk_used_bytes"]
    server.manage("PUT", f"/v1/tenants/{name}/limits", {"disk_bytes": used + size * 5 // 2}).ok()
    bucket, value = Bucket(server, name), Value("x", size)
    bucket.set_many({"a": value, "b": value})
    with pytest.raises(StoreError, match="the tenant's disk limit"):
        bucket.set("c", value)
    server.manage("PUT", f"/v1/tenants/{name}/limits", {"disk_bytes": 1}).ok()
    bucket.set("a", SMALL)
    bucket.call("delete", key="b")
    assert bucket.contents() == {"a": SMALL.summary}


def test_a_call_that_has_written_runs_to_its_end_though_its_client_leaves(server, bucket, name):
    leaver = Bucket(server, name=name).start("set-slowly", items=items({"debit": SMALL, "credit": SMALL}), millis=300)
    wait_until(lambda: bucket.get("debit"), "the first write is done")
    leaver.connection.close()
    server.wait_for_calls(running=0)
    assert bucket.get("credit") == SMALL.summary


def test_open_buckets_count_against_the_tenants_memory(server):
    server.deploy("hoarder", "keeper", server.add_tenant("hoarder", memory_bytes=4 * MIB))
    assert b"the tenant's memory limit" in server.try_call("hoarder", "hoard-buckets").body
    assert_serving(server)
