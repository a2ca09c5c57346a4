"""Writes a run's figures and plot into docs/performance.md."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.report import Result, table
from harness import paths

PAGE = paths.ROOT / "docs/performance.md"
PLOT = PAGE.with_name("latency.svg")
BEGIN, END = "<!-- figures: written by bench.latency --write-docs -->", "<!-- end of figures -->"

Run = Mapping[int, Sequence[Result]]  # by budget in MiB; each starts with the idle row


def _plot(run: Run) -> Figure:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    median_axes, p99_axes = figure.subplots(1, 2, sharey=True)
    rows = [result.measured.row for result in next(iter(run.values()))[1:]]
    height = 0.8 / len(run)
    for axes, name, share in [(median_axes, "median", 0.5), (p99_axes, "p99", 0.99)]:
        for order, (budget, results) in enumerate(run.items()):
            places = [place - 0.4 + (order + 0.5) * height for place in range(len(rows))]
            axes.barh(places, [result.milliseconds(share) for result in results[1:]], height, label=f"{budget}M")
        goals = {place: goal for place, row in enumerate(rows) if (goal := getattr(row.goal, name))}
        axes.scatter(list(goals.values()), list(goals), marker="|", s=250, color="black", label="goal")
        axes.set_xlabel(f"{name} added to idle, ms")
        axes.spines[["top", "right"]].set_visible(False)
    median_axes.set_yticks(range(len(rows)), [row.title for row in rows])
    median_axes.invert_yaxis()
    figure.legend(*median_axes.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    return figure


def _hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else 'an unknown processor'}"


def publish(run: Run, platform: str, seconds: float) -> None:
    # Text stays text, and ids are fixed, so that the file is small and changes only with the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cloister"}):
        _plot(run).savefig(PLOT, metadata={"Date": None, "Creator": None})
    parts = [
        f"Measured on the `{platform}` platform, on {_hardware()}, for {seconds:g} s a row.",
        f"![Delay added to hello by each neighbour]({PLOT.name})",
        *(f"### `--memory {budget}M`\n\n{table(results)}" for budget, results in run.items()),
    ]
    before, _, rest = PAGE.read_text().partition(BEGIN)
    PAGE.write_text("\n\n".join([before + BEGIN, *parts, END + rest.partition(END)[2]]))
