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
from harness.polling import PATIENCE_S, wait_until
from harness.sealed import OPERATOR_SPACE, OperatorStore, database

VICTIMS = [["enclave"], ["host"], ["enclave", "host"]]
LONGEST_ROUND_S = 0.15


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
    server.deploy("filer")
    Collection(server, "papers").create()
    kinds = [KeyWriter, KeyWriter, FileWriter, Uploader, Uploader, Deployer]
    writers = [kind(f"{kind.__name__.lower()}-{i}") for i, kind in enumerate(kinds)]
    for writer in writers:
        writer.write_next(server)
    entries, files = len(OperatorStore(site.data).entries), set(site.data.iterdir())

    for number in range(pytestconfig.getoption("kills")):
        is_killed = threading.Event()
        with ThreadPoolExecutor(len(writers)) as pool:
            writing = [pool.submit(writer.write_until_cut_off, server, is_killed) for writer in writers]
            time.sleep(random.Random(number).uniform(0, LONGEST_ROUND_S))  # picks the moment, and waits for nothing
            is_killed.set()
            kill(server, VICTIMS[number % len(VICTIMS)])
        if server.process.poll() is not None:
            server = site.start(no_restart=False)
        for writer, done in zip(writers, writing, strict=True):
            done.result()
            writer.check(server)
        server.disconnect_all()
        wait_until(lambda: not find_leaks(site), f"nothing is leaked after round {number}")
        assert len(processes.children(server.process.pid)) == 1
        assert set(site.data.iterdir()) == files

    # A file and its draft have an entry for each 16 KiB.
    assert len(OperatorStore(site.data).entries) <= entries + 2 * 22
    print({writer.name: (writer.acknowledged, writer.unacknowledged_kept) for writer in writers})
