"""Writes a run's tables and plots into docs/performance.md, and its headline ratios into the README."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from bench.pages import hardware, markdown_table, replace_figures
from bench.peers.measure import Comparison, Result
from bench.peers.report import Run, median, verdict
from bench.publish import PAGE, README, save_plot

BLOCK = "peers"
RATIO_PLOT, SCALE_PLOT = PAGE.with_name("peers.svg"), PAGE.with_name("scale.svg")
HEADLINE_ROWS = {"web", "rpc", "handshake", "fetch", "page"}


def _ratio_plot(comparisons: Sequence[Comparison]) -> Figure:
    figure = Figure(figsize=(9, 1 + 0.3 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        [f"{each.title} / {each.peer}" for each in comparisons],
        [each.ratio for each in comparisons],
        xerr=[
            [each.ratio - min(each.ratios) for each in comparisons],
            [max(each.ratios) - each.ratio for each in comparisons],
        ],
        color=["tab:blue" if each.is_met else "tab:orange" for each in comparisons],
        ecolor="grey",
    )
    goals = {place: each.goal for place, each in enumerate(comparisons) if each.goal}
    axes.scatter(list(goals.values()), list(goals), marker="|", s=250, color="black", label="goal", zorder=3)
    axes.axvline(1, color="grey", linestyle=":")
    axes.invert_yaxis()
    axes.set_xlabel("the peer's cost over Cloister's; orange misses its goal")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def _scale_plot(results: Sequence[Result]) -> Figure:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for axes, result in zip(figure.subplots(1, len(results), squeeze=False)[0], results, strict=True):
        sizes = result.row.sizes or {}
        costs = [median(result.samples[name], "cpu_us") for name in sizes]
        axes.semilogx(list(sizes.values()), costs, marker="o")
        axes.set(xlabel=result.row.key, ylabel="CPU a request, µs", ylim=(0, 1.2 * max(costs)))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def publish(run: Run, seconds: float, rounds: int) -> None:
    setting = f"on the `sim` platform, on {hardware()}"
    save_plot(_ratio_plot(run.comparisons), RATIO_PLOT)
    save_plot(_scale_plot([result for result in run.results if result.row.sizes]), SCALE_PLOT)
    replace_figures(
        PAGE,
        f"Measured {setting}, in {rounds} rounds of {seconds:g} s.",
        f"![Each peer's cost over Cloister's]({RATIO_PLOT.name})",
        *run.sections(),
        f"![CPU for each request, by the number of connections and of apps]({SCALE_PLOT.name})",
        block=BLOCK,
    )
    headlines = [each for result in run.results if result.row.key in HEADLINE_ROWS for each in result.comparisons()]
    replace_figures(
        README,
        f"A peer's CPU time for each request over TLS, divided by Cloister's, {setting}:",
        markdown_table(
            ["Work", "Against", "Ratio", "Goal"],
            [
                [each.title, each.peer, f"{each.ratio:.2f}", f"{each.goal:g}, {verdict(each.is_met)}"]
                for each in headlines
            ],
        ),
        block=BLOCK,
    )
