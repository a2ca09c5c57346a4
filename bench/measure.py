"""Runs one row: a fresh server, its neighbour, and the probe."""

import contextlib
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.neighbours import Row
from bench.probe import Probe, Samples
from bench.stage import Stage
from harness.certificates import Authority
from harness.dns import Dns
from harness.memory import PeakMemory
from harness.server import Server
from harness.units import MIB
from harness.upstream import Upstream

CPUS = os.sched_getaffinity(0)
ENCLAVE_CPUS = {max(CPUS)}
OTHER_CPUS = CPUS - ENCLAVE_CPUS or CPUS
OUTCOME_MAX_WAIT_S = 600


@dataclass(frozen=True)
class Measurement:
    row: Row
    budget_bytes: int
    samples: Samples
    peak_bytes: int
    stall_ms: float
    stall_activity: str
    outcomes: Counter[str]  # the neighbour's
    complaint: str | None  # the last error that it got


def _become_background() -> None:
    """This thread, and those that it starts, run only when neither the host nor the probe wants the processor."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _observe(stage: Stage, row: Row, seconds: float, background: ThreadPoolExecutor) -> Measurement:
    server = stage.server
    with PeakMemory(server.enclave_pid) as peak:
        probe = Probe(server.port, server.ca_file)
        background.submit(row.start, stage).result()
        before = server.metrics(reset=True)["code"]
        probe.start()
        started = time.monotonic()
        time.sleep(seconds)
        while row.needs_outcome and not stage.outcomes and time.monotonic() < started + OUTCOME_MAX_WAIT_S:
            time.sleep(0.1)
        samples = probe.finish()
    metrics = server.metrics()
    stall, calls = metrics["longest_stall"], metrics["calls"]
    loads = Counter({f"code {key}": metrics["code"][key] - before[key] for key in ["loads", "evictions"]})
    outcomes = stage.outcomes + Counter(running=calls["running"], queued=calls["queued"])
    return Measurement(
        row=row,
        budget_bytes=stage.budget_bytes,
        samples=samples,
        peak_bytes=peak.bytes,
        stall_ms=stall["microseconds"] / 1000,
        stall_activity=stall["activity"],
        outcomes=outcomes + loads if row.counts_loads else outcomes,
        complaint=stage.last_complaint,
    )


def measure(row: Row, budget_mib: int, seconds: float, **server_options: object) -> Measurement:
    os.sched_setaffinity(0, OTHER_CPUS)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cloister-bench-")))
        background = stack.enter_context(ThreadPoolExecutor(1, initializer=_become_background))
        authority, dns = Authority(folder / "authority"), stack.enter_context(Dns())
        upstream = stack.enter_context(background.submit(Upstream, authority.issue()).result())
        options = {"egress_ca": authority.pem_file, "dns_server": dns.address, "allow_private_egress": True}
        server = stack.enter_context(Server(folder, memory=f"{budget_mib}M", **options, **server_options))
        os.sched_setaffinity(server.enclave_pid, ENCLAVE_CPUS)
        server.deploy("hello")
        stage = Stage(server, upstream, dns, server.add_tenant("neighbour"), budget_mib * MIB)
        stack.callback(stage.end)
        return _observe(stage, row, seconds, background)
