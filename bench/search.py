"""Reruns a published SGX search back end's seven rows under the EPC emulator, and compares with peers.

Exits with 1 if a goal is missed.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import search_goals
from bench.pages import hardware, replace_figures
from bench.search_goals import ROUNDS, Verdict
from bench.search_stage import EPC_BYTES, Run, make_block, searcher
from harness import epc, paths

PAGE = paths.ROOT / "docs/search-speed.md"
SMALL_DOCUMENTS = 100_000
# The file, the footprint and the total time, in MB and ms, as published.
PUBLISHED = [
    (19.07, 13.35, 72.81),
    (95.37, 13.35, 416.53),
    (95.37, 125.88, 1053.85),
    (953.70, 29.56, 4132.91),
    (953.70, 62.94, 11427.01),
    (2860, 13.35, 12532.57),
    (2860, 29.56, 74730.53),
]
MIDDLING, LARGEST = "file-953.7-", "file-2860-"


@dataclass(frozen=True)
class Row:
    published_ms: float
    fixed: Run
    governed: Run


def name_of(megabytes: float) -> str:
    return f"file-{megabytes}-"


def measure(folder: Path, scale: float) -> tuple[list[Row], list[Verdict]]:
    block = make_block()
    sizes = {name_of(megabytes): int(megabytes * 1e6 * scale) for megabytes, _, _ in PUBLISHED}
    with searcher(folder, "40M") as small:
        small.collection.create()
        for name, size in sizes.items():
            small.upload(name, block, size)
        small.upload_small("small/", block, int(SMALL_DOCUMENTS * scale))
        verdicts = [
            search_goals.in_budget(small, MIDDLING, LARGEST),
            *search_goals.against_peers(small, MIDDLING, block, sizes[MIDDLING], folder),
            search_goals.small_documents(small, "small/", MIDDLING),
            search_goals.hello_meanwhile(small, LARGEST),
        ]
    ratios = []
    for _ in range(ROUNDS):
        speeds = []
        for is_emulated in (True, False):
            with searcher(folder, "256M", is_emulated=is_emulated) as each:
                speeds.append(each.search(LARGEST).bytes_per_s)
        ratios.append(speeds[0] / speeds[1])
    verdicts.append(search_goals.at_least("Governed under the emulator, against no emulator", 0.9, ratios, "emulated"))
    rows = []
    for megabytes, footprint, published_ms in PUBLISHED:
        with searcher(folder, "256M", is_emulated=True) as paged:
            name = name_of(megabytes)
            # The batch's first touches are no more part of the work than they were there, where the heap is committed.
            paged.search(name_of(95.37), batch_bytes=int(footprint * 1e6))
            rows.append(Row(published_ms, paged.search(name, batch_bytes=int(footprint * 1e6)), paged.search(name)))
    return rows, verdicts


def _cells(run: Run) -> str:
    numbers = run.statistics
    return (
        f"{numbers['peak_footprint_bytes'] / 1e6:.2f} MB | {run.faults:,} | {numbers['decrypt_us'] / 1000:,.0f} ms "
        f"| {numbers['search_us'] / 1000:,.0f} ms | {run.seconds * 1000:,.0f} ms"
    )


def tables(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> str:
    lines = [
        "| Measure | Goal | Measured | |",
        "|---|---|---|---|",
        *(f"| {v.measure} | {v.goal} | {v.measured} | {'met' if v.is_met else '**missed**'} |" for v in verdicts),
        "",
        f"Emulated, with {EPC_BYTES >> 20} MiB resident:",
        "",
        "| File | Published total | Batches | Footprint | Faults | Decrypt | Search | Total |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for row in rows:
        start = f"| {row.fixed.statistics['bytes'] / 1e6:,.2f} MB | {row.published_ms:,.0f} ms"
        lines += [f"{start} | fixed | {_cells(row.fixed)} |", f"| | | governed | {_cells(row.governed)} |"]
    return "\n".join(lines)


def publish(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> None:
    from matplotlib.figure import Figure

    from bench.publish import save_plot

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, runs in [("fixed batches", [row.fixed for row in rows]), ("governed", [row.governed for row in rows])]:
        footprints = [run.statistics["peak_footprint_bytes"] / 1e6 for run in runs]
        axes.scatter(footprints, [run.bytes_per_s / 1e9 for run in runs], label=label)
    axes.axvline(EPC_BYTES / 1e6, color="black", linestyle=":", label="emulated EPC")
    axes.set(xscale="log", xlabel="footprint, MB", ylabel="GB/s, emulated", ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    save_plot(figure, PAGE.with_name("search-speed.svg"))
    has_vaes = re.search(r"\bvaes\b", Path("/proc/cpuinfo").read_text())
    setting = f"One run on the `sim` platform, on {hardware()}, {'with' if has_vaes else 'without'} VAES."
    replace_figures(PAGE, setting, tables(rows, verdicts), "![Throughput against footprint](search-speed.svg)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.search", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of all sizes; at 1 it needs 6 GB of disk and of memory")
    parser.add_argument("--write-docs", action="store_true", help="rewrite the figures in docs/search-speed.md")
    arguments = parser.parse_args()
    if not epc.is_available():
        parser.error("the EPC emulator needs userfaultfd: run as root, or set vm.unprivileged_userfaultfd=1")
    with tempfile.TemporaryDirectory(prefix="cloister-bench-") as folder:
        rows, verdicts = measure(Path(folder), arguments.scale)
    print(tables(rows, verdicts))
    if arguments.write_docs:
        publish(rows, verdicts)
    return 0 if all(verdict.is_met for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
