"""Crashes, a full disk, and space that comes back."""

import contextlib
import itertools
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_serving

from harness import paths
from harness.keeper import Bucket, StoreError, Value, summaries
from harness.polling import wait_until
from harness.sealed import OperatorStore, read_pages
from harness.units import KIB, MIB

WRITERS = 8
BULK = {f"{i:04}": Value(str(i), 100 * KIB if i % 500 == 0 else 2 * KIB) for i in range(3000)}


def batch_of(writer, number):
    """Three keys far apart, one of them with a blob now and then."""
    sizes = {"a": 10, "m": 3 * KIB, "z": 100 if number % 4 else 70 * KIB}
    return {f"{place}-{writer}": Value(f"{number} ", size) for place, size in sizes.items()}


@pytest.mark.parametrize("victim", ["host", "enclave"])
def test_a_kill_loses_no_acknowledged_write_and_tears_no_batch(site, victim):
    acknowledged, blobs = [0] * WRITERS, len(site.blobs)

    def write(bucket, writer):
        with contextlib.suppress(OSError, EOFError):
            for number in itertools.count(acknowledged[writer] + 1):
                bucket.set_many(batch_of(writer, number))
                acknowledged[writer] = number

    site.start()
    for more in [1, 3, 10, 5]:
        goal = max(acknowledged) + more
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = pool.map(write, [Bucket(site.server) for _ in range(WRITERS)], range(WRITERS))
            try:
                wait_until(lambda goal=goal: min(acknowledged) >= goal, "every writer has got on")
            finally:
                site.kill(victim)
            list(writers)
        bucket = Bucket(site.start())
        for writer, number in enumerate(acknowledged):
            assert bucket.get_many(batch_of(writer, 0)) in [
                summaries(batch_of(writer, n)) for n in (number, number + 1)
            ]
        assert len(site.blobs) == blobs + sum(size > 16 * KIB for size, _ in bucket.contents().values())


def limit_file_size(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def write_until_refused(bucket):
    acknowledged = {}
    for number in range(1000):
        values = {f"{number:03}-{i}": Value(str(number), 3 * KIB) for i in range(16)}
        try:
            bucket.set_many(values)
        except StoreError as refusal:
            if len(acknowledged) < len(values):
                raise
            return acknowledged, str(refusal)
        acknowledged |= values
    raise AssertionError("the disk never filled")


def test_a_full_disk_fails_writes_and_keeps_what_was_acknowledged(site):
    bucket, blobs = Bucket(site.start()), site.blobs
    limit_file_size(site.server, MIB)
    model = {}
    # The first refusals come from the log, which is then emptied, and the last from the database.
    for _ in range(4):
        with contextlib.suppress(StoreError):
            model |= write_until_refused(bucket)[0]
    with pytest.raises(StoreError, match="the server's disk is full"):
        bucket.set_many({f"more-{i}": Value("x", 16 * KIB) for i in range(30)} | {"large": Value("x", 2 * MIB)})
    wait_until(lambda: site.blobs == blobs, "the unfinished blob is gone")
    assert_serving(site.server)
    assert model
    assert bucket.contents() == summaries(model)
    version = site.state()["version"]
    site.kill("host")
    assert Bucket(site.start()).contents() == summaries(model)
    assert site.state()["version"] == version


def test_writes_go_on_once_the_disk_has_room_again(site):
    bucket = Bucket(site.start())
    limit_file_size(site.server, MIB)
    model, refusal = write_until_refused(bucket)
    assert "the server's disk is full" in refusal
    bucket.call("delete", key=model.popitem()[0])
    limit_file_size(site.server, resource.RLIM_INFINITY)
    bucket.fill(BULK)
    assert Bucket(site.start()).contents() == summaries(model | BULK)


def test_deleting_cures_a_file_system_that_is_really_full(site, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    on_small_disk = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=24m none "$0" && exec "$@"', disk]
    if subprocess.run([*on_small_disk, "true"], check=False).returncode:
        pytest.skip("this user may not mount a tmpfs in a namespace of its own")
    subprocess.run(
        [*on_small_disk, sys.executable, "-m", "harness.full_disk", site.data, disk], cwd=paths.ROOT, check=True
    )


def wait_for_space(site, blobs):
    wait_until(lambda: site.database_bytes < 2 * MIB and len(site.blobs) == blobs, "the space is back")


def fill(site, app):
    Bucket(site.start(), app).fill(BULK)
    site.start()
    assert site.database_bytes > 5 * MIB


def test_space_comes_back_after_deleting_keys(site):
    blobs = len(site.blobs)
    fill(site, "keeper")
    Bucket(site.server).call("drain")
    wait_for_space(site, blobs)


def test_space_comes_back_after_shrinking_values(site):
    blobs = len(site.blobs)
    fill(site, "keeper")
    Bucket(site.server).fill(dict.fromkeys(BULK, Value("x", 1)))
    site.server.stop()
    assert site.database_bytes < 3 * MIB
    assert len(site.blobs) == blobs


def test_space_comes_back_after_removing_an_app_though_the_server_is_killed_half_way(site):
    blobs = len(site.blobs)
    Bucket(site.start()).fill({f"tiny-{i}": Value("x", 1) for i in range(8000)}, batch=256)
    fill(site, "keeper")
    site.server.manage("DELETE", "/v1/apps/keeper").ok()
    site.kill("host")
    assert len(OperatorStore(site.data).entries) > 1000
    site.start()
    wait_until(lambda: len(OperatorStore(site.data).entries) == 2, "only hello and its code are left")
    wait_for_space(site, blobs - 2)


def test_space_comes_back_after_removing_a_tenant_and_no_page_of_it_is_left(site):
    blobs = len(site.blobs)
    fill(site, "theirs")
    headers = [sealed for (space, page), sealed in read_pages(site.data).items() if space > 3 and page == 0]
    site.server.manage("DELETE", "/v1/tenants/other").ok()
    wait_for_space(site, blobs - 2)
    assert {space for space, _ in read_pages(site.data)} == {1, 2, 3}  # the server's own
    assert len(headers) == 1
    assert not any(headers[0][:200] in path.read_bytes() for path in site.data.glob("store.db*"))


def test_a_blob_that_nothing_refers_to_goes_at_the_next_start(site):
    note = site.data / "blobs/notes.txt"
    note.write_text("not a blob")
    kept = site.blobs
    (site.data / "blobs" / ("ab" * 16)).write_bytes(b"left by a crash")
    site.start()
    assert site.blobs == kept


def test_a_call_that_ends_while_it_writes_a_blob_leaves_none(site):
    server, blobs = site.start(memory="128M"), site.blobs
    for _ in range(5):
        bucket = Bucket(server).start("set", item={"key": "key", "seed": "x", "size": 16 * MIB})
        wait_until(lambda: site.blobs != blobs, "the blob has been begun")
        bucket.connection.close()
        server.wait_for_calls(running=0)
        Bucket(server).call("delete", key="key")
        wait_until(lambda: site.blobs == blobs, "the blob is gone")
