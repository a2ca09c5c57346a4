"""Searches at --memory 40M, beside other ways to search encrypted text."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from bench.measure import CPUS, OTHER_CPUS
from bench.probe import Probe, Samples
from bench.search_stage import NEEDLE, Searcher, pieces, words
from harness import paths
from harness.memory import PeakMemory
from harness.units import MIB

ROUNDS = 3
PROBE_S = 6
BUDGET_BYTES = 40 * MIB
OPENSSL = f"openssl enc -d -aes-256-ctr -bufsize 65536 -K {'0' * 64} -iv {'0' * 32} -in"


@dataclass(frozen=True)
class Verdict:
    measure: str
    goal: str
    measured: str
    is_met: bool


def at_least(measure: str, goal: float, ratios: list[float], note: str) -> Verdict:
    ratio = statistics.median(ratios)
    return Verdict(
        measure, f"{goal:.3g}", f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}); {note}", ratio >= goal
    )


def _write_encrypted(file: Path, block: bytes, size: int) -> None:
    encryptor = Cipher(algorithms.AES(bytes(32)), modes.CTR(bytes(16))).encryptor()
    with file.open("wb") as out:
        for piece in pieces(block, size):
            out.write(encryptor.update(piece))
        os.fsync(out.fileno())


def _run_peer(command: str) -> tuple[float, int]:
    """A peer may use every core. Returns its time and its count."""
    os.sched_setaffinity(0, CPUS)
    started = time.perf_counter()
    output = subprocess.run(["sh", "-c", command], capture_output=True, check=True).stdout
    seconds = time.perf_counter() - started
    os.sched_setaffinity(0, OTHER_CPUS)
    return seconds, int(output)


def against_peers(searcher: Searcher, name: str, block: bytes, size: int, folder: Path) -> Iterator[Verdict]:
    file, pattern_file = folder / "encrypted", folder / "patterns"
    literals = [NEEDLE, *words(999, 10, 14, seed=3)]
    _write_encrypted(file, block, size)
    pattern_file.write_text("\n".join(literals) + "\n")
    for measure, goal, patterns, command in [
        (
            "Literal, against 5 MB batches with a byte loop",
            15,
            [NEEDLE],
            f"{paths.BUILD}/bench/byte-loop {file} {NEEDLE}",
        ),
        ("Literal, against `openssl enc -d` into `rg -c`", 3, [NEEDLE], f"{OPENSSL} {file} | rg -c -F {NEEDLE}"),
        ("1,000 literals, against the same", 3.5, literals, f"{OPENSSL} {file} | rg -c -F -f {pattern_file}"),
    ]:
        searcher.search(name, *patterns)
        rounds = [(searcher.search(name, *patterns), *_run_peer(command)) for _ in range(ROUNDS)]
        if any(ours.statistics["matches"] != count for ours, _, count in rounds):
            raise RuntimeError(f"the counts differ: {measure}: {rounds}")
        speed = statistics.median(ours.bytes_per_s for ours, _, _ in rounds)
        yield at_least(measure, goal, [theirs / ours.seconds for ours, theirs, _ in rounds], f"{speed / 1e9:.2f} GB/s")


def in_budget(searcher: Searcher, middling: str, largest: str) -> Verdict:
    with PeakMemory(searcher.collection.server.enclave_pid) as peak:
        rounds = [(searcher.search(middling), searcher.search(largest)) for _ in range(ROUNDS)]
    growth = statistics.median(small.bytes_per_s / large.bytes_per_s for small, large in rounds)
    small, large = (run.statistics["bytes"] / 1e9 for run in rounds[0])
    measured = f"{peak.bytes / MIB:.1f} MiB resident; {growth:.2f} of the time per byte of {small:.2f} GB"
    return Verdict(
        f"{large:.2f} GB at `--memory 40M`", "in budget; linear", measured, peak.bytes <= BUDGET_BYTES and growth < 1.2
    )


def small_documents(searcher: Searcher, prefix: str, one_file: str) -> Verdict:
    rounds = [(searcher.search(prefix), searcher.search(one_file)) for _ in range(ROUNDS)]
    ratios = [many.bytes_per_s / one.bytes_per_s for many, one in rounds]
    measure = f"{rounds[0][0].statistics['documents']:,} documents of 10 KB, against one file"
    return at_least(measure, 1 / 3, ratios, f"{rounds[0][0].bytes_per_s / 1e9:.2f} GB/s")


def hello_meanwhile(searcher: Searcher, name: str) -> Verdict:
    server = searcher.collection.server
    server.deploy("hello")

    def probe_during(work: Callable[[], object]) -> Samples:
        probe, end = Probe(server.port, server.ca_file), time.monotonic() + PROBE_S
        probe.start()
        while time.monotonic() < end:
            work()
        return probe.finish()

    idle, busy = probe_during(lambda: time.sleep(PROBE_S)), probe_during(lambda: searcher.search(name))
    median, p99 = (busy.percentile(share) - idle.percentile(share) for share in (0.5, 0.99))
    is_met = median <= 0.5 and p99 <= 3 and not busy.failures
    return Verdict("`hello` during a search", "median +0.5 ms, p99 +3 ms", f"{median:+.2f} ms, {p99:+.2f} ms", is_met)
