"""Judges measurements against their goals, and lays them out as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.measure import Measurement
from bench.pages import markdown_table
from harness.units import MIB

COLUMNS = ["At the same time", "Median", "p99", "Goal", "", "Failed", "Peak memory", "Longest stall", "The neighbour"]


@dataclass(frozen=True)
class Result:
    """A measurement beside the idle one of the same run and budget."""

    measured: Measurement
    idle: Measurement

    @property
    def is_idle(self) -> bool:
        return self.measured is self.idle

    def milliseconds(self, share: float) -> float:
        """A percentile: as measured for the idle row, and less idle's for the others."""
        return self.measured.samples.percentile(share) - (0 if self.is_idle else self.idle.samples.percentile(share))

    @property
    def is_met(self) -> bool:
        measured, goal = self.measured, self.measured.row.goal
        return (
            self.milliseconds(0.5) <= goal.median
            and (goal.p99 is None or self.milliseconds(0.99) <= goal.p99)
            and measured.samples.failures == 0
            and measured.peak_bytes <= measured.budget_bytes
        )

    def cells(self) -> list[str]:
        """One for each of COLUMNS."""
        measured, goal = self.measured, self.measured.row.goal
        sign = "" if self.is_idle else "+"
        return [
            measured.row.title,
            f"{self.milliseconds(0.5):{sign}.2f} ms",
            f"{self.milliseconds(0.99):{sign}.2f} ms",
            " / ".join(f"{limit:{sign}g}" for limit in (goal.median, goal.p99) if limit),
            "met" if self.is_met else "MISSED",
            f"{measured.samples.failures} of {len(measured.samples.milliseconds)}",
            f"{measured.peak_bytes / MIB:.1f} of {measured.budget_bytes // MIB} MiB",
            f"{measured.stall_ms:.2f} ms, {measured.stall_activity}",
            ", ".join(f"{count} {outcome}" for outcome, count in measured.outcomes.items()),
        ]


def table(results: Sequence[Result], column_count: int = len(COLUMNS)) -> str:
    """Markdown that also reads well in a terminal, and under it the last error that each neighbour got."""
    lines = [markdown_table(COLUMNS[:column_count], [result.cells()[:column_count] for result in results])]
    measured = [result.measured for result in results]
    notes = [f"- {entry.row.title}: `{entry.complaint}`" for entry in measured if entry.complaint]
    return "\n".join([*lines, "", "What the neighbours were told:", "", *notes] if notes else lines)
