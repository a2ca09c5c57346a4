"""Guest computation: one component on Cloister and on stock Wasmtime, in turns on the same processor."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import wasmtime
from wasmtime import component

from bench.peers.stage import pinned
from bench.stage import AMPLE_FUEL
from harness import paths, processes
from harness.client import Connection, call_request
from harness.server import Server

GUEST = "cruncher"
OURS, STOCK_ALIKE, STOCK_DEFAULTS = "Cloister", "Wasmtime, fuel and bounds checks", "Wasmtime, defaults"
# Others' work on the machine only ever adds time, so a round keeps each side's quickest call.
CALLS_PER_ROUND = 3


@dataclass(frozen=True)
class Workload:
    name: str
    function: str
    arguments: dict[str, object]  # in the function's order
    expected: object  # as Python works it out


def _order(number: int) -> object:
    lines = [{"sku": f"A-{number * 31 + i}", "count": i + 1, "cents": 1999 * i - 500} for i in range(number % 5)]
    customer = {"name": f"Zoë {number}", "address": {"street": f"{number} Long Lane\nFloor 2", "country": "NL"}}
    note = 'Leave it at the "back" door, please.' if number % 3 else None
    return {"id": 7919 * number, "paid": number % 2 == 0, "customer": customer, "lines": lines, "note": note}


def _sorted_sum(count: int) -> int:
    numbers = sorted(pow(48271, i + 1, 2**31 - 1) for i in range(count))
    return sum(position * number for position, number in enumerate(numbers)) % 2**32


def workloads() -> list[Workload]:
    """Each takes tens of milliseconds, so that passing its arguments and result counts for little."""
    orders = [_order(number) for number in range(40)]
    text = json.dumps(orders, indent=1, ensure_ascii=False)
    compact = json.dumps(orders, separators=(",", ":"), ensure_ascii=False)
    digest = list(hashlib.sha256(text.encode() * 1000).digest())
    return [
        Workload("SHA-256", "hash", {"text": text, "repeats": 1000}, digest),
        Workload("JSON", "rewrite", {"text": text, "repeats": 400}, compact),
        Workload("Sorting", "sort", {"count": 50_000}, _sorted_sum(50_000)),
    ]


class Stock:
    """Wasmtime's own wheel. Like Cloister, it makes a new instance for each call."""

    def __init__(self, *, is_alike: bool, has_signal_traps: bool = True) -> None:
        config = wasmtime.Config()
        if is_alike:
            config.consume_fuel = True
            config.memory_reservation = 0
            config.memory_guard_size = 0
            config.signals_based_traps = has_signal_traps
        self._has_fuel = is_alike
        self._engine = wasmtime.Engine(config)
        self._component = component.Component.from_file(self._engine, str(paths.guest(GUEST)))
        self._linker = component.Linker(self._engine)

    def call(self, workload: Workload) -> object:
        with wasmtime.Store(self._engine) as store:
            if self._has_fuel:
                store.set_fuel(AMPLE_FUEL)
            function = self._linker.instantiate(store, self._component).get_func(store, workload.function)
            assert function
            returned = function(store, *workload.arguments.values())
        return list(returned) if isinstance(returned, bytes) else returned


def _call_ours(connection: Connection, workload: Workload) -> object:
    return connection.exchange(call_request(GUEST, workload.function, **workload.arguments)).value


@dataclass(frozen=True)
class Side:
    name: str
    call: Callable[[Workload], object]
    cpu_clock: int

    def seconds(self, workload: Workload) -> float:
        started = time.clock_gettime(self.cpu_clock)
        returned = self.call(workload)
        seconds = time.clock_gettime(self.cpu_clock) - started
        if returned != workload.expected:
            raise RuntimeError(f"{self.name} got {workload.name} wrong: {returned!r:.200}")
        return seconds


def measure(server: Server, rounds: int = 7) -> dict[str, dict[str, list[float]]]:
    """CPU seconds for one call, by workload, side and round. Ours are the enclave's, with its TLS and HTTP."""
    server.deploy(GUEST)
    alike = Stock(is_alike=True, has_signal_traps="sgx1" not in server.arguments)
    times: dict[str, dict[str, list[float]]] = {}
    with server.connect() as connection, pinned(os.sched_getaffinity(server.enclave_pid)):
        sides = [
            Side(OURS, partial(_call_ours, connection), processes.cpu_clock(server.enclave_pid)),
            Side(STOCK_ALIKE, alike.call, time.CLOCK_THREAD_CPUTIME_ID),
            Side(STOCK_DEFAULTS, Stock(is_alike=False).call, time.CLOCK_THREAD_CPUTIME_ID),
        ]
        for workload in workloads():
            times[workload.name] = {side.name: [] for side in sides}
            for _ in range(rounds):
                calls = [[side.seconds(workload) for side in sides] for _ in range(CALLS_PER_ROUND)]
                for side, own in zip(sides, zip(*calls, strict=True), strict=True):
                    times[workload.name][side.name].append(min(own))
    return times
