"""Calls `hello` at a steady rate on one connection, from a process of its own.

Usage: python -m bench.probe PORT CA_FILE. It prints a line when it is ready, measures from the first line on its
standard input to the end of that input, and then prints the samples as JSON.
"""

import gc
import json
import select
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import paths
from harness.client import Connection, call_request, client_context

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
            raise RuntimeError("the probe lost its connection")
        return Samples(**json.loads(output))


def measure(connection: Connection) -> Samples:
    samples = Samples()
    answered = due = time.perf_counter()
    while not select.select([sys.stdin], [], [], max(0, due - time.perf_counter()))[0]:
        # A slow reply makes the next calls late. That counts against them, or a long stall would be a single sample.
        started = time.perf_counter() - max(0, answered - due)
        reply = connection.exchange(HELLO)
        answered = time.perf_counter()
        samples.milliseconds.append((answered - started) * 1000)
        samples.failures += b"Hello, probe!" not in reply.body
        due += INTERVAL_S
    return samples


def main(port: str, ca_file: str) -> None:
    gc.disable()
    connection = Connection(int(port), client_context(Path(ca_file)))
    for _ in range(WARM_UP_CALLS):
        connection.exchange(HELLO).ok()
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps(asdict(measure(connection))))


if __name__ == "__main__":
    main(*sys.argv[1:])
