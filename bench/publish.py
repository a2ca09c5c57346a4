"""Writes a run's figures and plot into docs/performance.md, and a summary into the README."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.pages import hardware, replace_figures
from bench.report import Result, table
from harness import paths
from harness.units import MIB

PAGE = paths.ROOT / "docs/performance.md"
MIXED_PAGE = paths.ROOT / "docs/code-cache.md"
README = paths.ROOT / "README.md"
PLOT = PAGE.with_name("latency.svg")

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


def _summary(budget: int, results: Sequence[Result]) -> str:
    idle, *loaded = results
    median, p99 = (max(result.milliseconds(share) for result in loaded) for share in (0.5, 0.99))
    failures = sum(result.measured.samples.failures for result in results)
    return (
        f"In {budget} MiB it takes {idle.milliseconds(0.5):.2f} ms, the worst neighbour adds {median:.2f} ms "
        f"(p99 {p99:.2f}), {failures} calls fail, and memory peaks at "
        f"{max(result.measured.peak_bytes for result in results) / MIB:.1f} MiB."
    )


def save_plot(figure: Figure, file: Path) -> None:
    # Text stays text, and ids are fixed, so that the file is small and changes only with the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cloister"}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})


def _mixed_section(mixed: Sequence[Result]) -> str:
    return f"### `--memory {mixed[0].measured.budget_bytes // MIB}M`\n\n{table(mixed)}"


def publish(run: Run, mixed: Sequence[Result], platform: str, seconds: float) -> None:
    """Either of `run` and `mixed` may be empty, and its figures then stay as they are."""
    setting = f"on the `{platform}` platform, on {hardware()}"
    if mixed:
        replace_figures(MIXED_PAGE, f"Measured {setting}, for {seconds:g} s a row.", _mixed_section(mixed))
    if not run:
        return
    save_plot(_plot(run), PLOT)
    replace_figures(
        PAGE,
        f"Measured {setting}, for {seconds:g} s a row.",
        f"![Delay added to hello by each neighbour]({PLOT.name})",
        *(f"### `--memory {budget}M`\n\n{table(results)}" for budget, results in run.items()),
    )
    neighbours = len(next(iter(run.values()))) - 1
    replace_figures(
        README,
        f"A small call beside each of [{neighbours} busy or hostile neighbours]({PAGE.relative_to(paths.ROOT)}), "
        f"{setting}:\n" + "\n".join(_summary(budget, results) for budget, results in run.items()),
    )
