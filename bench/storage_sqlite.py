"""Plain SQLite under the load of bench.storage, with the journal mode, syncing and cache of the host's own database."""

import contextlib
import os
import random
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VALUE_BYTES = 100
LOCK_WAIT_S = 60
PUT = "INSERT INTO pairs VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"


class PlainSqlite:
    """Each measuring method returns operations a second."""

    def __init__(self, path: Path, keys: int) -> None:
        self._path = path
        self._keys = keys
        with contextlib.closing(self._connect()) as connection:
            connection.execute("CREATE TABLE pairs (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID")
            connection.execute("BEGIN")
            connection.executemany(PUT, ((f"{i:010}", bytes(VALUE_BYTES)) for i in range(keys)))
            connection.execute("COMMIT")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=LOCK_WAIT_S, isolation_level=None)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384")
        return connection

    def _random_key(self) -> str:
        return f"{random.randrange(self._keys):010}"

    def _rate(self, step: Callable[[sqlite3.Connection], int], threads: int, seconds: float) -> float:
        started = time.monotonic()

        def repeat(_: int) -> int:
            done = 0
            with contextlib.closing(self._connect()) as connection:
                while time.monotonic() < started + seconds:
                    done += step(connection)
                finished.append(time.monotonic())
            return done

        finished: list[float] = []
        with ThreadPoolExecutor(threads) as pool:
            total = sum(pool.map(repeat, range(threads)))
        # Writers that were asleep on the lock at the end wake late, and that wait is not held against SQLite.
        return total / (min(finished) - started)

    def write_separately(self, writers: int, seconds: float) -> float:
        """Each writer has a thread and a connection, and each write is a transaction."""

        def step(connection: sqlite3.Connection) -> int:
            return connection.execute(PUT, (self._random_key(), os.urandom(VALUE_BYTES))).rowcount

        return self._rate(step, writers, seconds)

    def write_together(self, writers: int, seconds: float) -> float:
        """One connection puts a write of each writer into every transaction, which no grouping can better."""

        def step(connection: sqlite3.Connection) -> int:
            value = os.urandom(VALUE_BYTES)
            connection.execute("BEGIN")
            connection.executemany(PUT, [(self._random_key(), value) for _ in range(writers)])
            connection.execute("COMMIT")
            return writers

        return self._rate(step, 1, seconds)

    def read(self, seconds: float) -> float:
        """One thread, since more would only contend for Python's lock. Each read is a transaction."""

        def step(connection: sqlite3.Connection) -> int:
            return len(connection.execute("SELECT value FROM pairs WHERE key = ?", (self._random_key(),)).fetchall())

        return self._rate(step, 1, seconds)
