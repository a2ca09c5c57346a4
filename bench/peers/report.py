"""Lays a run out as tables, with each goal marked as met or missed."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.pages import markdown_table
from bench.peers.measure import Comparison, Result
from bench.peers.sample import Sample

IDLE_MAX_US = 100  # in each second
STEADY_ROWS = {"web", "rpc"}  # which must leave the enclave less than once for each request
CROSSINGS = {
    "rings": "Rings",
    "sleeps": "Sleeps",
    "system_calls": "System calls",
    "clock_reads": "Clock reads",
}


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def median(samples: Sequence[Sample], figure: str) -> float:
    return float(statistics.median(getattr(sample, figure) for sample in samples))


def _crossing(samples: Sequence[Sample], name: str) -> float:
    return statistics.median(sample.crossings[name] for sample in samples)


def _crosses_rarely(samples: Sequence[Sample]) -> bool:
    return _crossing(samples, "rings") < 1 and _crossing(samples, "system_calls") < 1


def ratio_table(comparisons: Sequence[Comparison]) -> str:
    return markdown_table(
        ["Work", "Against", "Ratio", "Spread", "Goal", ""],
        [
            [
                each.title,
                each.peer,
                f"{each.ratio:.2f}",
                f"{min(each.ratios):.2f} to {max(each.ratios):.2f}",
                f"{each.goal:.3g}" if each.goal else "",
                verdict(each.is_met) if each.goal or each.failures else "",
            ]
            for each in comparisons
        ],
    )


def cost_table(results: Sequence[Result]) -> str:
    return markdown_table(
        ["Work", "System", "Requests a second", "CPU a request", "Median latency", "Failed"],
        [
            [
                "" if place else result.row.title,
                name,
                f"{median(samples, 'rate'):,.0f}",
                f"{median(samples, 'cpu_us'):,.1f} µs",
                f"{median(samples, 'median_us'):,.0f} µs",
                str(sum(sample.failures for sample in samples)),
            ]
            for result in results
            for place, (name, samples) in enumerate(result.samples.items())
        ],
    )


@dataclass
class Run:
    results: list[Result] = field(default_factory=list)
    computations: list[Comparison] = field(default_factory=list)
    idle_us: float | None = None

    @property
    def comparisons(self) -> list[Comparison]:
        return [each for result in self.results for each in result.comparisons()] + self.computations

    def _crossings(self) -> list[tuple[list[str], list[Sample], bool | None]]:
        """For each of Cloister's contenders: its labels, its samples, and whether it met its goal, if it has one."""
        return [
            ([result.row.title, name], samples, _crosses_rarely(samples) if result.row.key in STEADY_ROWS else None)
            for result in self.results
            for name, samples in result.samples.items()
            if samples[0].crossings and (samples is result.ours or not result.row.sizes)
        ]

    @property
    def is_met(self) -> bool:
        return (
            all(each.is_met for each in self.comparisons)
            and all(is_met is not False for _, _, is_met in self._crossings())
            and (self.idle_us is None or self.idle_us <= IDLE_MAX_US)
        )

    def _crossing_table(self) -> str:
        return markdown_table(
            ["For each request", "System", *CROSSINGS.values(), ""],
            [
                [
                    *labels,
                    *(f"{_crossing(samples, name):.2f}" for name in CROSSINGS),
                    "" if is_met is None else verdict(is_met),
                ]
                for labels, samples, is_met in self._crossings()
            ],
        )

    def sections(self) -> list[str]:
        parts = [ratio_table(self.comparisons)] if self.comparisons else []
        if self.results:
            parts += [cost_table(self.results), self._crossing_table()]
        if self.idle_us is not None:
            parts.append(
                f"Idle, Cloister uses {self.idle_us:.0f} µs of CPU a second. "
                f"The goal is at most {IDLE_MAX_US}: {verdict(self.idle_us <= IDLE_MAX_US)}."
            )
        return parts
