"""Runs one row, with its contenders taking turns, and judges it."""

import operator
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench.peers import compute, systems
from bench.peers.rows import RPC, Row
from bench.peers.sample import Contender, Sample, Sampler
from bench.peers.stage import Stage

WARM_UP_SHARE = 0.5  # of a sample; workerd's compiler needs it most
IDLE_SETTLE_S = 1
COMPUTE_GOALS = {compute.STOCK_ALIKE: 0.95, compute.STOCK_DEFAULTS: None}


@dataclass(frozen=True)
class Comparison:
    title: str
    peer: str
    ratios: list[float]  # for each round, the peer's cost over ours
    goal: float | None
    failures: int = 0

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def is_met(self) -> bool:
        return self.failures == 0 and (self.goal is None or self.ratio >= self.goal)


@dataclass(frozen=True)
class Result:
    row: Row
    samples: dict[str, list[Sample]]  # by contender, one for each round

    @property
    def ours(self) -> list[Sample]:
        return next(iter(self.samples.values()))

    def comparisons(self) -> Iterator[Comparison]:
        failures = sum(sample.failures for samples in self.samples.values() for sample in samples)
        for peer, goal in self.row.goals.items():
            if peer not in self.samples:
                continue
            rounds = list(zip(self.ours, self.samples[peer], strict=True))
            ratios = [getattr(theirs, self.row.cost) / getattr(ours, self.row.cost) for ours, theirs in rounds]
            yield Comparison(self.row.title, peer, ratios, goal, failures)


def measure(row: Row, seconds: float, rounds: int) -> Result:
    with Stage() as stage:
        samplers = [Sampler(stage, contender) for contender in row.start(stage)]
        samples: dict[str, list[Sample]] = {sampler.contender.name: [] for sampler in samplers}
        for sampler in samplers:
            sampler.take(seconds * WARM_UP_SHARE)
        for _ in range(rounds):
            for sampler in samplers:
                samples[sampler.contender.name].append(sampler.take(seconds))
            samplers.reverse()  # so that a machine that drifts favours nobody
    return Result(row, samples)


def measure_computation(rounds: int) -> list[Comparison]:
    with Stage() as stage:
        times = compute.measure(systems.start_server(stage), rounds)
    return [
        Comparison(f"Computing: {work}", peer, list(map(operator.truediv, sides[peer], sides[compute.OURS])), goal)
        for work, sides in times.items()
        for peer, goal in COMPUTE_GOALS.items()
    ]


def measure_idle(seconds: float) -> float:
    """Microseconds of CPU in each second, for a server that has been busy and whose clients are still connected."""
    with Stage() as stage:
        system = systems.cloister(stage, "hello")
        Sampler(stage, Contender("Cloister", system, RPC)).take(WARM_UP_SHARE)
        time.sleep(IDLE_SETTLE_S)
        before = system.cpu_seconds()
        time.sleep(seconds)
        return (system.cpu_seconds() - before) / seconds * 1e6
