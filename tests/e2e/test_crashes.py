"""Kills at seeded moments, while keys, files, documents and apps are written. `--kills` says how many."""

import contextlib
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import processes
from harness.crashes import Deployer, FileWriter, KeyWriter, Uploader
from harness.documents import Collection
from harness.keeper import Bucket
from harness.polling import PATIENCE_S, wait_until
from harness.sealed import OPERATOR_SPACE, OperatorStore, database

VICTIMS = [["enclave"], ["host"], ["enclave", "host"]]


def await_moment(writer, writing, rng):
    """Lets a write finish, and returns at some point of the next, however fast or busy the machine is."""
    started, before = time.monotonic(), writer.acknowledged
    wait_until(lambda: writer.acknowledged > before or writing.done(), f"{writer.name} has got on")
    time.sleep(rng.random() * (time.monotonic() - started))


def kill(server, victims):
    pids = {"host": server.process.pid, "enclave": server.enclave_pid}
    restarts = server.log.count("serving again")
    for victim in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pids[victim], signal.SIGKILL)
    if "host" in victims:
        server.process.wait(PATIENCE_S)
    else:
        wait_until(lambda: server.log.count("serving again") > restarts, "the enclave has been restarted")


def find_leaks(site):
    """What is on the disk without the sealed tree leading to it, and the reverse."""
    store = OperatorStore(site.data)
    wanted = {entry.blob[:16].hex() for entry in store.entries.values() if entry.blob}
    with database(site.data) as connection:
        listed = dict(connection.execute("SELECT lower(hex(name)), space FROM blobs"))
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    on_disk = {path.name for path in site.blobs}
    operators = {name for name, space in listed.items() if space == OPERATOR_SPACE}
    return store.unreachable_pages | (on_disk ^ set(listed)) | (wanted ^ operators)


def test_kills_lose_nothing_acknowledged_tear_nothing_and_leak_nothing(site, pytestconfig):
    server = site.start(no_restart=False)
    at_first = set(OperatorStore(site.data).entries), site.blobs, set(site.data.iterdir())
    server.deploy("filer")
    Collection(server, "papers").create()
    kinds = [KeyWriter, KeyWriter, FileWriter, Uploader, Uploader, Deployer]
    writers = [kind(f"{kind.__name__.lower()}-{i}") for i, kind in enumerate(kinds)]
    for writer in writers:
        writer.write_next(server)

    for number in range(pytestconfig.getoption("kills")):
        is_killed = threading.Event()
        with ThreadPoolExecutor(len(writers)) as pool:
            writing = [pool.submit(writer.write_until_cut_off, server, is_killed) for writer in writers]
            try:
                await_moment(writers[number % len(writers)], writing[number % len(writers)], random.Random(number))
            finally:
                is_killed.set()
            kill(server, VICTIMS[(number + number // len(writers)) % len(VICTIMS)])
        if server.process.poll() is not None:
            server = site.start(no_restart=False)
        for writer, done in zip(writers, writing, strict=True):
            done.result()
            writer.check(server)
        server.disconnect_all()
        wait_until(lambda: not find_leaks(site), f"nothing is leaked after round {number}")
        assert len(processes.children(server.process.pid)) == 1

    for writer in writers:
        print(f"{writer.name}: {writer.acknowledged} writes, of which {writer.unacknowledged_kept} were never answered")
    Bucket(server).call("drain")
    for target in ["apps/filer", f"apps/{writers[-1].name}", "docs/papers"]:
        server.manage("DELETE", f"/v1/{target}").ok()
    wait_until(
        lambda: (set(OperatorStore(site.data).entries), site.blobs, set(site.data.iterdir())) == at_first,
        "removing what was written has left nothing of it",
    )
