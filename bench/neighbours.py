"""The benchmark's rows. Each function starts one neighbour, and returns once its load is in place."""

import contextlib
import functools
import itertools
import random
import socket
import ssl
import struct
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.stage import Stage
from harness import components, http, projects
from harness.client import call_request, dial
from harness.polling import wait_until
from harness.units import KIB, MIB
from harness.upstream import Step, hang, trickle

PAGE_BYTES = 1_300_000
COMPUTE_S = 0.35
FOREVER = 2**32 - 1
SMALL_BUDGET_BYTES = 40 * MIB
COMPONENT_CODE_BYTES = 6_500_000
COMPONENT_DATA_BYTES = 6_500_000
MIXED_TENANTS = 30
MIXED_CLIENTS = 4
MIXED_BUDGET_MIB = 160


def fetch(stage: Stage, *steps: Step, clients: int = 1) -> None:
    apps = stage.deploy("fetcher", copies=min(clients, 4))
    route = stage.upstream.route(*steps)
    for i in range(clients):
        stage.repeat(call_request(apps[i % len(apps)], "get", url=route.url))

    def has_settled() -> bool:
        calls = stage.server.metrics()["calls"]
        return bool(len(route.requests) + calls["queued"] + calls["refused"] >= clients)

    wait_until(has_settled, "every fetch waits, is queued or was refused")


def _call(stage: Stage, function: str, /, clients: int = 1, **arguments: object) -> None:
    (app,) = stage.deploy("neighbour")
    request = call_request(app, function, **arguments)
    for _ in range(clients):
        stage.repeat(request)


def compute(stage: Stage) -> None:
    (app,) = stage.deploy("compute")
    limit = 100_000
    for _ in range(4):
        started = time.perf_counter()
        stage.server.call(app, "count-primes", limit=limit)
        # The time grows a little faster than the limit.
        limit = int(limit * (COMPUTE_S / (time.perf_counter() - started)) ** 0.7)
    stage.repeat(call_request(app, "count-primes", limit=limit))


def most_fetches(stage: Stage) -> None:
    fetch(stage, hang, clients=64 if stage.budget_bytes <= SMALL_BUDGET_BYTES else 1000)


def stalled_dns(stage: Stage) -> None:
    (app,) = stage.deploy("fetcher")
    names = {f"stalled-{i}.test" for i in range(16)}
    stage.dns.stalled |= names
    for name in names:
        stage.repeat(call_request(app, "get", url=f"https://{name}/"))


def slow_clients(stage: Stage, count: int = 500) -> None:
    starts = [
        b"GET /healthz HTTP/1.1\r\nNote: ",
        http.request("POST", "/rpc/hello/hello", None, {"Content-Length": MIB}),
    ]
    clients = [stage.connect().send(starts[i % 2]) for i in range(count)]

    def send_a_byte_each() -> None:
        for i, client in enumerate(clients):
            if client.is_pending():
                client.send(b" ")
            else:
                stage.outcomes["timed out"] += 1
                clients[i] = stage.connect().send(starts[i % 2])
            stage.is_over.wait(1 / len(clients))

    stage.loop(send_a_byte_each)


def handshake_flood(stage: Stage, clients: int = 64) -> None:
    """Replays one ClientHello, so that the server does the key exchange and the signature and the client does none."""
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        stage.server.tls.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="localhost").do_handshake()
    client_hello = outgoing.read()

    def begin_a_handshake() -> None:
        with dial(stage.server.port) as plain:
            # A reset leaves no port in TIME_WAIT.
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            plain.sendall(client_hello)
            stage.outcomes["served" if plain.recv(4 * KIB).startswith(b"\x16") else "refused"] += 1

    for _ in range(clients):
        stage.loop(begin_a_handshake)


@functools.cache
def _large_component(version: int) -> bytes:
    data = random.Random(13).randbytes(COMPONENT_DATA_BYTES)
    return components.generate(version, code_bytes=COMPONENT_CODE_BYTES, data=data)


def large_deploy(stage: Stage) -> None:
    """Two versions take turns, so that each deploy has to compile."""
    requests = [stage.server.deploy_request("large", _large_component(version), stage.tenant) for version in (13, 14)]
    stage.send_each(itertools.cycle(requests))


@functools.cache
def _new_project(language: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="cloister-bench-") as folder:
        return projects.build(projects.new(Path(folder) / "app", language)).read_bytes()


def mixed_tenants(stage: Stage) -> None:
    requests = []
    with stage.connect() as connection:
        for i, language in zip(range(MIXED_TENANTS), itertools.cycle(projects.LANGUAGES)):
            name = f"{language}-{i}"
            tenant = stage.server.add_tenant(name)
            connection.exchange(stage.server.deploy_request(name, _new_project(language), tenant)).ok()
            requests.append(call_request(name, "hello", name="Ada"))
    for seed in range(MIXED_CLIENTS):
        stage.send_each(map(random.Random(seed).choice, itertools.repeat(requests)))


def overload(stage: Stage) -> None:
    clients = 64
    apps = stage.deploy("neighbour", copies=8)
    for i in range(clients):
        stage.repeat(call_request(apps[i % len(apps)], "hold", bytes=4 * stage.budget_bytes // clients, millis=200))


@dataclass(frozen=True)
class Goal:
    """The most that may be added to idle, in milliseconds. For the idle row, the most that it may take."""

    median: float
    p99: float | None = None


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    goal: Goal
    start: Callable[[Stage], None]
    needs_outcome: bool = False  # measure on until the neighbour has had an answer
    counts_loads: bool = False  # report how often code was loaded and evicted


TIGHT = Goal(median=0.5, p99=3)
LOOSE = Goal(median=1, p99=5)

IDLE = Row("idle", "Nothing", Goal(median=0.5), lambda _: None)
EVERYDAY_ROWS = [
    Row("page", "Fetches of a 1.3 MB page, back to back", TIGHT, lambda s: fetch(s, http.response(b"x" * PAGE_BYTES))),
    Row("silent", "A fetch that is never answered", TIGHT, lambda s: fetch(s, hang)),
    Row("trickle", "A fetch whose answer trickles", TIGHT, lambda s: fetch(s, b"HTTP/1.1 200 OK\r\n\r\n", trickle())),
    Row("compute", "Calls computing 0.35 s each", TIGHT, compute),
    Row("waiting", "200 fetches waiting at once", Goal(median=0.5), lambda s: fetch(s, hang, clients=200)),
]
HOSTILE_ROWS = [
    Row("spin", "200 computing calls", LOOSE, lambda s: _call(s, "spin", clients=200, rounds=FOREVER)),
    Row("fill", "A memory.fill loop over 8 MiB", LOOSE, lambda s: _call(s, "fill", bytes=8 * MIB, times=1000)),
    Row("host-calls", "A host-call loop", LOOSE, lambda s: _call(s, "host-calls", count=1_000_000)),
    Row("json", "8 MiB JSON arguments", LOOSE, lambda s: _call(s, "sum", numbers=[1234567] * MIB)),
    Row("most-waiting", "1,000 fetches waiting (64 at 40M)", LOOSE, most_fetches),
    Row("dns", "A stalled DNS server", LOOSE, stalled_dns),
    Row("slow", "500 slow clients", LOOSE, slow_clients),
    Row("handshakes", "A handshake flood", LOOSE, handshake_flood),
    Row("deploy", "Deploys of a 13 MB component", LOOSE, large_deploy, needs_outcome=True),
    Row("overload", "Four times the budget offered", LOOSE, overload),
]
# Interpreters do not fit the small budget, and nothing would be evicted in the large one. So it has its own.
MIXED = Row("mixed", f"{MIXED_TENANTS} tenants in four languages", LOOSE, mixed_tenants, counts_loads=True)
