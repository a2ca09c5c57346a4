"""The store beside a plain map, under seeded changes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.exceptions import InvalidTag
from helpers import within_budget

from harness import paths
from harness.keeper import Bucket, Value, summaries
from harness.polling import wait_until
from harness.sealed import OperatorStore, fields
from harness.units import KIB


def random_key(rng):
    # Keys that differ only at the end have long separators, so three fill an inner node and the tree is deep.
    return rng.choice("ab") * rng.choice([0, 30, 1000, 1000, 1000]) + str(rng.randrange(300))


def random_value(rng):
    limit = rng.choices([1, 100, 2 * KIB, 17 * KIB, 200 * KIB], [5, 60, 25, 8, 2])[0]
    return Value(f"{rng.getrandbits(64):x}", rng.randrange(limit))


def change_at_random(rng, bucket, model, growth):
    count = rng.choice([1, 1, 5, 40])
    if rng.random() < growth:
        values = {random_key(rng): random_value(rng) for _ in range(count)}
        bucket.set_many(values)
        model |= values
    else:
        # A run of neighbours empties whole subtrees.
        start = rng.randrange(len(model) + 1)
        keys = [*sorted(model)[start : start + count], random_key(rng)]
        bucket.call("delete-many", keys=keys)
        for key in keys:
            model.pop(key, None)


def assert_same(bucket, model):
    assert list(bucket.contents().items()) == sorted(summaries(model).items())


@pytest.mark.parametrize("seed", range(2))
def test_the_store_behaves_like_a_map(site, seed):
    rng, model, deepest = random.Random(seed), {}, 0
    site.start()
    empty, blobs = OperatorStore(site.data), site.blobs
    for growth in [0.9, 0.5, 0.2, 0.7]:
        bucket = Bucket(site.start())
        for _ in range(60):
            change_at_random(rng, bucket, model, growth)
            key = random_key(rng)
            assert bucket.get(key) == (model[key].summary if key in model else None)
        assert_same(bucket, model)
        stored = OperatorStore(site.data)
        assert not stored.unreachable_pages
        deepest = max(deepest, stored.levels)
    assert deepest >= 5
    assert Bucket(site.start()).call("drain") == len(model)
    stored = OperatorStore(site.data)
    assert (stored.entries, stored.used_bytes, stored.unreachable_pages) == (empty.entries, empty.used_bytes, set())
    wait_until(lambda: site.blobs == blobs, "the values' blobs are gone")


def test_readers_and_writers_agree_with_a_cold_cache_that_is_too_small(site):
    steady = {f"{i:04}": Value(f"steady {i}", 3 * KIB) for i in range(4000)}
    Bucket(site.start()).fill(steady)
    server, is_over = site.start(), threading.Event()
    large = [Value(str(number), 70 * KIB) for number in range(10)]
    Bucket(server).set("large", large[0])

    def write(seed):
        rng, bucket, model = random.Random(seed), Bucket(server), {}
        for value in large:
            values = {f"{rng.randrange(4000):04}-{seed}": random_value(rng) for _ in range(8)}
            bucket.set_many({**values, "large": value})
            model |= values
            assert bucket.get_many(values) == summaries(values)
        return model

    def read(seed):
        rng, bucket, rounds = random.Random(seed), Bucket(server), 0
        while not is_over.is_set():
            keys = rng.sample(list(steady), 30)
            assert bucket.get_many(keys) == {key: steady[key].summary for key in keys}
            assert bucket.get("large") in [value.summary for value in large]
            rounds += 1
        return rounds

    with within_budget(server), ThreadPoolExecutor(12) as pool:
        readers = [pool.submit(read, seed) for seed in range(6)]
        try:
            models = list(pool.map(write, range(6)))
        finally:
            is_over.set()
        assert all(reader.result() for reader in readers)
    written = {key: value for model in models for key, value in model.items()}
    assert_same(Bucket(server), {**steady, **written, "large": large[-1]})


def test_the_stores_key_opens_an_upload_but_neither_opens_nor_forges_compiled_code(site):
    stored = OperatorStore(site.data)
    app = stored.entries[b"ahello"]
    assert stored.read_blob(app) == paths.guest("hello").read_bytes()
    with pytest.raises(InvalidTag):
        stored.read_blob(stored.entries[b"d" + fields(app.value)["id"] + b"c"])
