"""Measures a guest's durable writes and reads beside plain SQLite's. Exits with 1 if a goal is missed."""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.pages import replace_figures
from bench.probe import Probe, Samples
from bench.stage import AMPLE_FUEL
from bench.storage_sqlite import PlainSqlite
from harness import paths
from harness.client import call_request
from harness.memory import PeakMemory
from harness.server import Server
from harness.units import MIB

CLIENTS = 32
BUDGET_MIB = 40
GOAL_RATIO = 0.5
FILL_KEYS_PER_CALL = 25_600
PAGE = paths.ROOT / "docs/storage.md"
COLUMNS = ["Keys", "Load", "Cloister", "SQLite", "Ratio", "Goal", "SQLite, batched", "`hello` median / p99", "Memory"]


@dataclass(frozen=True)
class Run:
    rate: float
    hello: Samples
    peak_bytes: int


@dataclass(frozen=True)
class Row:
    keys: int
    load: str
    ours: Run
    sqlite_rate: float = 0
    batched_rate: float = 0

    @property
    def is_met(self) -> bool:
        is_sound = not self.ours.hello.failures and self.ours.peak_bytes <= BUDGET_MIB * MIB
        return is_sound and self.ours.rate >= GOAL_RATIO * self.sqlite_rate

    def cells(self) -> list[str]:
        ours = self.ours
        rates = [f"{ours.rate:,.0f}/s", f"{self.sqlite_rate:,.0f}/s"] if self.sqlite_rate else ["", ""]
        return [
            f"{self.keys:,}",
            self.load,
            *rates,
            f"{ours.rate / self.sqlite_rate:.2f}" if self.sqlite_rate else "",
            "MISSED" if not self.is_met else "met" if self.sqlite_rate else "",
            f"{self.batched_rate:,.0f}/s ({ours.rate / self.batched_rate:.2f})" if self.batched_rate else "",
            f"{ours.hello.percentile(0.5):.2f} / {ours.hello.percentile(0.99):.2f} ms",
            f"{ours.peak_bytes / MIB:.1f} MiB",
        ]


def _fill(server: Server, keys: int) -> None:
    for first in range(0, keys, FILL_KEYS_PER_CALL):
        server.call("churner", "fill", first=first, count=min(FILL_KEYS_PER_CALL, keys - first))


def _run(server: Server, function: str | None, keys: int, seconds: float) -> Run:
    clients = [server.connect() for _ in range(CLIENTS if function else 0)]
    probe = Probe(server.port, server.ca_file)
    with PeakMemory(server.enclave_pid) as peak:
        probe.start()
        started = time.monotonic()
        for client in clients:
            client.send(call_request("churner", function or "", keys=keys, millis=round(seconds * 1000)))
        time.sleep(seconds)
        rate = sum(client.read_reply().value for client in clients) / (time.monotonic() - started)
        hello = probe.finish()
    server.disconnect_all()
    return Run(rate, hello, peak.bytes)


def measure(keys: int, seconds: float, platform: str) -> list[Row]:
    print(f"measuring with {keys:,} keys", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="cloister-bench-") as name:
        folder = Path(name)
        with Server(folder, memory=f"{BUDGET_MIB}M", platform=platform) as server:
            server.deploy("hello")
            server.deploy("churner", tenant=server.add_tenant("neighbour"), fuel=AMPLE_FUEL)
            _fill(server, keys)
            idle, writes, reads = (_run(server, function, keys, seconds) for function in [None, "write", "read"])
        plain = PlainSqlite(folder / "plain.db", keys)
        write_rates = plain.write_separately(CLIENTS, seconds), plain.write_together(CLIENTS, seconds)
        return [
            Row(keys, "none", idle),
            Row(keys, "writes", writes, *write_rates),
            Row(keys, "reads", reads, plain.read(seconds)),
        ]


def table(rows: Sequence[Row]) -> str:
    lines = [COLUMNS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _publish(rows: Sequence[Row], platform: str, seconds: float) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    hardware = f"{os.cpu_count()} cores of {model[1] if model else 'an unknown processor'}"
    caption = f"Measured on the `{platform}` platform, on {hardware}, for {seconds:g} s a figure."
    replace_figures(PAGE, caption, table(rows))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.storage", description=__doc__)
    parser.add_argument("--keys", nargs="+", type=int, default=[10_000, 1_000_000], help="default: 10000 1000000")
    parser.add_argument("--seconds", type=float, default=5, help="for each figure; default: 5")
    parser.add_argument("--platform", default="sim", help="default: sim")
    parser.add_argument("--write-docs", action="store_true", help="rewrite the figures in docs/storage.md")
    arguments = parser.parse_args()
    rows = [row for keys in arguments.keys for row in measure(keys, arguments.seconds, arguments.platform)]
    print(table(rows))
    if arguments.write_docs:
        _publish(rows, arguments.platform, arguments.seconds)
    return 0 if all(row.is_met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
