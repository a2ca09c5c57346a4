"""Mixed load from good and bad tenants. Exits with 1 if a good one gets an error, or if the server grows."""

import argparse
import contextlib
import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench import neighbours
from bench.chores import CHORES, Round
from bench.stage import Stage
from harness import http, processes
from harness.certificates import Authority
from harness.client import call_request, dial
from harness.dns import Dns
from harness.server import Server
from harness.units import KIB, MIB
from harness.upstream import Upstream, hang, trickle

TICK_S = 0.25
WAVE_S = 5
SPIN_MS = 100
ERRORS_SHOWN = 20
SQUEEZED = 0.75  # of the budget


@dataclass
class Gauge:
    """Load makes these swing, but only a leak lifts their floor. The first quarter of a run fills the caches."""

    title: str
    read: Callable[[], int]
    allowance: int
    unit: int = 1
    samples: list[int] = field(default_factory=list)

    def floors(self) -> list[int]:
        """The lowest decile of each quarter."""
        size = len(self.samples) // 4
        return [sorted(self.samples[i * size :][:size])[size // 10] for i in range(4)]

    @property
    def is_flat(self) -> bool:
        _, settled, _, last = self.floors()
        return last - settled <= self.allowance

    def row(self) -> str:
        figures = (f"{value / self.unit:,.0f}" for value in [*self.floors(), max(self.samples), self.allowance])
        return f"| {self.title} | {' | '.join(figures)} | {'flat' if self.is_flat else 'GROWS'} |"


def _gauges(server: Server) -> list[Gauge]:
    host, enclave = server.process.pid, server.enclave_pid
    return [
        Gauge("Enclave, resident KiB", lambda: processes.anonymous_bytes(enclave), MIB, KIB),
        Gauge("Enclave, KiB in the ledger", lambda: server.metrics()["memory"]["used_bytes"], MIB, KIB),
        Gauge("Enclave, descriptors", lambda: processes.descriptor_count(enclave), 0),
        Gauge("Host, resident KiB", lambda: processes.anonymous_bytes(host), MIB, KIB),
        Gauge("Host, descriptors", lambda: processes.descriptor_count(host), 8),
        Gauge("Blob files", lambda: len(list((server.data / "blobs").iterdir())), 8),
    ]


def _send_garbage(stage: Stage) -> None:
    rng = random.Random(1)
    upload = stage.server.deploy_request("junk", rng.randbytes(200 * KIB), stage.tenant)

    def send_some() -> None:
        with dial(stage.server.port) as plain:
            plain.sendall(rng.randbytes(rng.randrange(1, 4 * KIB)))
        bad_json = http.request("POST", "/rpc/hello/hello", rng.randbytes(500))
        for request in [rng.randbytes(500), bad_json, upload[: rng.randrange(len(upload))]]:
            with stage.connect() as connection:
                connection.send(request)
        stage.outcomes["garbage"] += 1

    stage.loop(send_some)


def _hoard_in_waves(app: str, size: int) -> Iterator[bytes]:
    """A hog that never let go would take whatever a leak left, and so hide it."""
    while True:
        yield call_request(app, "hold", bytes=size if time.monotonic() // WAVE_S % 2 else 1, millis=200)


def _start_bad_tenants(stage: Stage) -> list[Stage]:
    hog, idler = stage, replace(stage, tenant=stage.server.add_tenant("idler"), outcomes=Counter())
    hog.server.deploy("spinner", "neighbour", hog.tenant, fuel=10**13, timeout_ms=SPIN_MS)
    hog.repeat(call_request("spinner", "spin", rounds=2**62))
    for app in hog.deploy("neighbour", copies=12):  # each within its own limit, together far beyond the budget
        hog.send_each(_hoard_in_waves(app, hog.budget_bytes // 8))
    abuses = [
        call_request("spinner", "trap"),
        call_request("spinner", "recurse", depth=10**8),
        call_request("neighbour-0", "grow", pages=60_000),
        call_request("neighbour-1", "produce", bytes=MIB),
    ]
    hog.send_each(itertools.cycle(abuses))
    neighbours.fetch(idler, hang, clients=8)
    neighbours.fetch(idler, b"HTTP/1.1 200 OK\r\n\r\n", trickle(0.5), clients=2)
    neighbours.stalled_dns(idler)
    neighbours.slow_clients(idler, count=50)
    neighbours.handshake_flood(idler, clients=1)
    _send_garbage(idler)
    return [hog, idler]


@dataclass
class Tally:
    rounds: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)

    def keep_doing(self, stage: Stage, name: str, round_: Round) -> None:
        numbers = itertools.count()

        def checked() -> None:
            try:
                round_(next(numbers))
                self.rounds[name] += 1
            except Exception as error:
                if not stage.is_over.is_set():
                    self.errors.append(f"{name}: {error!r}")
                    print(self.errors[-1], file=sys.stderr, flush=True)
                    stage.is_over.wait(1)

        self.rounds[name] = 0
        stage.loop(checked)


def _watch(stage: Stage, gauges: list[Gauge], seconds: float, cores: float, tally: Tally) -> float:
    """All clients run at full speed together, and then all pause until the average is `cores`. Returns that average."""
    pids = [stage.server.process.pid, stage.server.enclave_pid]

    def cpu_s() -> float:
        return time.process_time() + sum(map(processes.cpu_seconds, pids))

    started, cpu_before = time.monotonic(), cpu_s()
    while (elapsed := time.monotonic() - started) < seconds and len(tally.errors) < ERRORS_SHOWN:
        (stage.may_run.set if cpu_s() - cpu_before <= cores * elapsed else stage.may_run.clear)()
        time.sleep(TICK_S)
        if len(gauges[0].samples) < elapsed:
            for gauge in gauges:
                gauge.samples.append(gauge.read())
            if len(gauges[0].samples) % 60 == 0:
                now = ", ".join(f"{min(gauge.samples[-60:]) // gauge.unit}" for gauge in gauges)
                print(f"{elapsed / 60:.0f} min: {tally.rounds.total()} rounds; lowest {now}", file=sys.stderr)
    return (cpu_s() - cpu_before) / elapsed


def soak(stage: Stage, seconds: float, cores: float) -> bool:
    server, tally, gauges = stage.server, Tally(), _gauges(stage.server)
    stage.may_run.clear()
    for name, chores in CHORES.items():
        tenant = server.add_tenant(name)
        for chore in chores:
            tally.keep_doing(stage, chore.__name__, chore(stage, tenant))
    stage.may_run.set()
    bad = _start_bad_tenants(stage)
    used_cores = _watch(stage, gauges, seconds, cores, tally)

    print(f"{len(gauges[0].samples)} s at {stage.budget_bytes // MIB}M, using {used_cores:.2f} cores")
    print(f"Good tenants: {len(tally.errors)} errors in {tally.rounds.total():,} rounds: {dict(tally.rounds)}")
    for each in bad:
        print(f"Bad tenant {each.tenant.name}: {dict(each.outcomes)}")
    metrics = server.metrics()
    print(f"Calls: {metrics['calls']}\nThe ledger's peak: {metrics['memory']['peak_bytes'] // KIB:,} KiB")
    if tally.errors:
        return False
    print("\n| Floor of | Quarter 1 | 2 | 3 | 4 | Peak | May rise from 2 to 4 | |\n|---|---|---|---|---|---|---|---|")
    print("\n".join(gauge.row() for gauge in gauges))
    is_within_budget = server.platform != "sim" or max(gauges[0].samples) <= stage.budget_bytes
    has_all_run = all(tally.rounds.values()) and all(each.outcomes for each in bad)
    was_squeezed = metrics["memory"]["peak_bytes"] >= SQUEEZED * stage.budget_bytes
    if not was_squeezed:
        print("The hog never made memory short.")
    return is_within_budget and has_all_run and was_squeezed and all(gauge.is_flat for gauge in gauges)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="default: 20")
    parser.add_argument("--memory", type=int, default=40, metavar="MIB", help="default: 40")
    parser.add_argument(
        "--cores", type=float, default=float("inf"), help="the average CPU use of load and server; default: no limit"
    )
    parser.add_argument("--platform", default="sim", help="default: sim")
    arguments = parser.parse_args()
    if arguments.minutes < 1:
        parser.error("--minutes must be at least 1")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cloister-soak-")))
        authority, dns = Authority(folder / "authority"), stack.enter_context(Dns())
        upstream = stack.enter_context(Upstream(authority.issue()))
        options = {"egress_ca": authority.pem_file, "dns_server": dns.address, "allow_private_egress": True}
        server = Server(folder, memory=f"{arguments.memory}M", platform=arguments.platform, **options)
        stack.enter_context(server)
        stack.callback(lambda: print(f"\nThe server's log:\n{server.log}", file=sys.stderr))
        stage = Stage(server, upstream, dns, server.add_tenant("hog"), arguments.memory * MIB)
        stack.callback(stage.end)
        has_passed = soak(stage, arguments.minutes * 60, arguments.cores)
    print("passed" if has_passed else "FAILED")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
