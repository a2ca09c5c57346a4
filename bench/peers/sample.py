"""Loads one system for a while, and says what that cost it."""

import json
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from bench.measure import CPUS
from bench.peers.stage import LOAD_CPUS, Stage, pinned
from bench.peers.systems import System
from harness import paths
from harness.client import Connection, client_context

GENERATOR = paths.BUILD / "bench/peers-load"
SETTLE_S = 0.02  # for the work that follows the last reply


@dataclass(frozen=True)
class Load:
    requests: list[bytes]  # sent in turn
    expected: str  # in every reply's body
    connections: int = 32
    in_flight: int | None = None  # by default, one request on each connection
    mode: Literal["keep", "full", "resumed"] = "keep"  # or a new connection for each request, with such a handshake


@dataclass(frozen=True)
class Contender:
    name: str
    system: System
    load: Load
    is_pinned: bool = True


@dataclass(frozen=True)
class Sample:
    rate: float
    cpu_us: float  # for each request
    median_us: float
    failures: int
    crossings: dict[str, float]  # for each request; empty for a peer


def _crossings(system: System) -> Counter[str]:
    return Counter(system.server.metrics()["boundary"] if system.server else {})


def _verify(contender: Contender) -> None:
    """Unlike the generator, checks the certificate, and shows a reply that is wrong."""
    with Connection(contender.system.port, client_context(contender.system.ca_file)) as connection:
        for request in contender.load.requests:
            reply = connection.send(request).read_whole_reply()
            if reply.status != 200 or contender.load.expected.encode() not in reply.body:
                raise RuntimeError(f"{contender.name} answered {reply!r}, without {contender.load.expected!r}")


class Sampler:
    """Keeps its connections from one sample to the next."""

    def __init__(self, stage: Stage, contender: Contender) -> None:
        _verify(contender)
        self.contender, load, folder = contender, contender.load, stage.folder()
        files = [folder / str(number) for number in range(len(load.requests))]
        for file, request in zip(files, load.requests, strict=True):
            file.write_bytes(request)
        shape = [load.connections, load.in_flight or load.connections, load.mode]
        command = [GENERATOR, contender.system.port, *shape, load.expected, *files]
        with pinned(LOAD_CPUS if contender.is_pinned else CPUS):
            self._generator = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
            )
        stage.enter_context(self._generator)
        stage.callback(self._generator.kill)

    def _run(self, seconds: float) -> Any:
        assert self._generator.stdin
        assert self._generator.stdout
        self._generator.stdin.write(f"{seconds}\n".encode())
        if not (line := self._generator.stdout.readline()):
            raise RuntimeError(f"the load on {self.contender.name} ended with status {self._generator.wait()}")
        time.sleep(SETTLE_S)
        return json.loads(line)

    def take(self, seconds: float) -> Sample:
        system, mode = self.contender.system, self.contender.load.mode
        priming = self._run(0)
        crossings_before, cpu_before = _crossings(system), system.cpu_seconds()
        tally = self._run(seconds)
        cpu_seconds, crossings = system.cpu_seconds() - cpu_before, _crossings(system)
        crossings.subtract(crossings_before)
        if not (replies := tally["replies"]):
            raise RuntimeError(f"{self.contender.name} gave no good reply: {tally}")
        if tally["resumptions"] != (tally["handshakes"] if mode == "resumed" else 0):
            raise RuntimeError(f"not all handshakes with {self.contender.name} were of the kind asked for: {tally}")
        return Sample(
            rate=replies / tally["seconds"],
            cpu_us=cpu_seconds / replies * 1e6,
            median_us=tally["median_us"],
            failures=priming["failures"] + tally["failures"],
            crossings={name: count / replies for name, count in crossings.items()},
        )
