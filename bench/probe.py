"""Calls `hello` at a steady rate on one connection, from a process of its own.

Usage: python -m bench.probe PORT CA_FILE. It prints a line when it begins to call. It times the calls from the first
line on its standard input to the end of that input, and then prints the samples as JSON. A failure counts at any time.
"""

import functools
import gc
import json
import select
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import paths
from harness.client import Connection, call_request, client_context
from harness.units import KIB

INTERVAL_S = 0.020
WARM_UP_CALLS = 10
HELLO = call_request("hello", "hello", name="probe")


@dataclass
class Samples:
    milliseconds: list[float] = field(default_factory=list)
    failures: int = 0

    def percentile(self, share: float) -> float:
        return sorted(self.milliseconds)[round(share * (len(self.milliseconds) - 1))]


class Probe:
    def __init__(self, port: int, ca_file: Path) -> None:
        command = [sys.executable, "-m", "bench.probe", str(port), str(ca_file)]
        self._process = subprocess.Popen(command, cwd=paths.ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdout
        self._process.stdout.readline()

    def start(self) -> None:
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()

    def finish(self) -> Samples:
        output, _ = self._process.communicate()
        if self._process.returncode:
            raise RuntimeError("the probe could not reach the server")
        return Samples(**json.loads(output))


def _exchange(connection: Connection) -> bytes:
    """A short reply is one TLS record. It is not parsed, since that would add a third to the time."""
    try:
        connection.socket.write(HELLO)
        return connection.socket.read(4 * KIB)
    except OSError:
        return b""


def call_until_told(connect: Callable[[], Connection], connection: Connection, samples: Samples) -> Connection:
    """Returns the connection, or the one that replaced it."""
    answered = due = time.perf_counter()
    while not select.select([sys.stdin], [], [], max(0, due - time.perf_counter()))[0]:
        # A slow reply makes the next calls late. That counts against them, or a long stall would be a single sample.
        started = time.perf_counter() - max(0, answered - due)
        reply = _exchange(connection)
        answered = time.perf_counter()
        samples.milliseconds.append((answered - started) * 1000)
        if b"Hello, probe!" not in reply:
            samples.failures += 1
            connection = connect()
        due += INTERVAL_S
    sys.stdin.readline()
    return connection


def main(port: str, ca_file: str) -> None:
    gc.disable()
    connect = functools.partial(Connection, int(port), client_context(Path(ca_file)))
    connection, samples = connect(), Samples()
    for _ in range(WARM_UP_CALLS):
        connection.exchange(HELLO).ok()
    print("ready", flush=True)
    connection = call_until_told(connect, connection, samples)
    samples.milliseconds.clear()
    call_until_told(connect, connection, samples)
    print(json.dumps(asdict(samples)))


if __name__ == "__main__":
    main(*sys.argv[1:])
