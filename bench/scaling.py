"""Measures the CPU time of each kind of input at n and 10n. Exits with 1 if it grows more than twentyfold."""

import argparse
import itertools
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.pages import hardware, markdown_table, replace_figures
from bench.scaling_inputs import GUESTS, INPUTS, Input, Stage
from harness import paths, processes
from harness.certificates import Authority
from harness.server import Server
from harness.upstream import Upstream

FACTOR = 10
GOAL_RATIO = 20
ROUNDS = 3
# A round repeats its work until it has cost this much, so that small inputs are above the clock's noise.
ROUND_S = 0.01
PAGE = paths.ROOT / "docs/testing.md"
COLUMNS = ["Input", "n", "CPU at n", "At 10n", "Ratio"]


@dataclass(frozen=True)
class Row:
    kind: Input
    small_s: float
    large_s: float

    @property
    def is_met(self) -> bool:
        return self.large_s <= GOAL_RATIO * self.small_s

    def cells(self) -> list[str]:
        times = [f"{seconds * 1000:.2f} ms" for seconds in (self.small_s, self.large_s)]
        ratio = f"{self.large_s / self.small_s:.1f}" + ("" if self.is_met else " MISSED")
        return [self.kind.name, f"{self.kind.size:,}", *times, ratio]


def cpu_s(server: Server, with_compiler: bool) -> float:
    """The serving enclave's. The kernel counts that of compilers, once they have ended, in ticks."""
    own = time.clock_gettime(processes.cpu_clock(server.enclave_pid))
    return own + (processes.ended_children_cpu_s(server.process.pid) if with_compiler else 0)


def measure(stage: Stage, kind: Input, size: int) -> float:
    """The best round's time for doing the work once."""
    work = kind.prepare(stage, size)
    rounds = []
    for _ in range(1 if kind.compiles else ROUNDS):
        start_s = cpu_s(stage.server, kind.compiles)
        for count in itertools.count(1):
            work()
            if (spent_s := cpu_s(stage.server, kind.compiles) - start_s) >= (
                10 * ROUND_S if kind.compiles else ROUND_S
            ):
                rounds.append(spent_s / count)
                break
    return min(rounds)


def run(folder: Path, kinds: list[Input]) -> list[Row]:
    authority = Authority(folder / "authority")
    options = {"memory": "512M", "egress_ca": authority.pem_file, "allow_private_egress": True, "client_timeout": "60s"}
    rows = []
    with Server(folder, **options) as server, Upstream(authority.issue()) as upstream:
        for guest in GUESTS:
            server.deploy(guest, max_handles=65536)
        stage = Stage(server, upstream, server.connect())
        for kind in kinds:
            rows.append(Row(kind, measure(stage, kind, kind.size), measure(stage, kind, FACTOR * kind.size)))
            print(*rows[-1].cells(), sep="  ", file=sys.stderr)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the inputs whose names hold this")
    parser.add_argument("--write-docs", action="store_true", help=f"put the figures into {PAGE.name}")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = run(Path(folder), [kind for kind in INPUTS if arguments.only in kind.name])
    table = markdown_table(COLUMNS, [row.cells() for row in rows])
    print(table)
    if arguments.write_docs:
        replace_figures(PAGE, f"On the `sim` platform, with {hardware()}:", table, block="scaling")
    return 0 if all(row.is_met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
