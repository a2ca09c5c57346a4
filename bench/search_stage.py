"""What the search benchmark searches, and the servers that it searches on."""

import contextlib
import os
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.measure import ENCLAVE_CPUS, OTHER_CPUS
from harness import http, processes
from harness.documents import Collection, Findings
from harness.epc import Epc
from harness.server import Server
from harness.units import MIB

NEEDLE = "Cloister"
BLOCK_BYTES = 10_000_000
SMALL_BYTES = 10_000
SMALL_PER_BATCH = 2000
EPC_BYTES = 56 * MIB
LETTERS = "etaoinshrdlcumwfgypbvkjxqz"


def words(count: int, shortest: int, longest: int, seed: int) -> list[str]:
    """Their letters are about as frequent as in English."""
    generator = random.Random(seed)
    weights = [0.87**rank for rank in range(len(LETTERS))]
    return ["".join(generator.choices(LETTERS, weights, k=generator.randint(shortest, longest))) for _ in range(count)]


def make_block() -> bytes:
    """Lines of twelve words. One in a thousand has the needle."""
    generator, vocabulary = random.Random(1), words(20_000, 2, 9, seed=2)
    lines = (
        " ".join(generator.choices(vocabulary, k=12)) + (f" {NEEDLE}\n" if number % 1000 == 0 else "\n")
        for number in range(BLOCK_BYTES // 70)
    )
    return "".join(lines).encode()[: BLOCK_BYTES - 1] + b"\n"


def pieces(block: bytes, size: int) -> Iterator[bytes]:
    for start in range(0, size, len(block)):
        yield block[: size - start]


@dataclass(frozen=True)
class Run:
    seconds: float
    statistics: dict[str, int]
    faults: int

    @property
    def bytes_per_s(self) -> float:
        return self.statistics["bytes"] / self.seconds


@dataclass(frozen=True)
class Searcher:
    collection: Collection
    epc: Epc | None

    def upload(self, name: str, block: bytes, size: int) -> None:
        server = self.collection.server
        fields = server.authorization() | {"Content-Length": size}
        with server.connect() as connection:
            connection.send(http.request("PUT", f"/v1/docs/{self.collection.name}/documents/{name}", None, fields))
            for piece in pieces(block, size):
                connection.send(piece)
            connection.read_reply().ok()

    def upload_small(self, prefix: str, block: bytes, count: int) -> None:
        for first in range(0, count, SMALL_PER_BATCH):
            starts = {i: i * SMALL_BYTES % len(block) for i in range(first, min(first + SMALL_PER_BATCH, count))}
            self.collection.put_many({f"{prefix}{i:06}": block[at : at + SMALL_BYTES] for i, at in starts.items()})

    def search(self, prefix: str, *patterns: str, **options: Any) -> Run:
        """From before the connection to the last byte of the reply, which is parsed afterwards."""
        faults = self.epc.faults if self.epc else 0
        started = time.perf_counter()
        reply = self.collection.try_search(*patterns or [NEEDLE], prefix=prefix, fixed=True, report="counts", **options)
        seconds = time.perf_counter() - started
        return Run(seconds, Findings.parse(reply.whole()).statistics, (self.epc.faults if self.epc else 0) - faults)


@contextlib.contextmanager
def searcher(folder: Path, memory: str, *, is_emulated: bool = False) -> Iterator[Searcher]:
    """All servers use one data folder, one after another."""
    os.sched_setaffinity(0, OTHER_CPUS)
    own = folder / f"server-{time.monotonic_ns()}"
    own.mkdir()
    epc = Epc(own, EPC_BYTES) if is_emulated else None
    with Server(own, data=folder / "data", memory=memory, enclave_path=epc.program if epc else None) as server:
        for pid in [server.enclave_pid, *processes.children(server.enclave_pid)]:
            os.sched_setaffinity(pid, ENCLAVE_CPUS)
        yield Searcher(Collection(server, "bench"), epc)
