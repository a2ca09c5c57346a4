"""What is compared with what, and the goals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from bench.languages import TITLES
from bench.measure import CPUS
from bench.peers import systems
from bench.peers.sample import Contender, Load
from bench.peers.stage import Stage
from harness import http, paths
from harness.client import call_request

OURS, UNPINNED = "Cloister", "Cloister, unpinned"
WASMTIME, WORKERD, NGINX = "nginx + wasmtime serve", "workerd", "nginx, fixed reply"
WEB = Load([http.request("GET", "/apps/app-0/")], "Hello from the enclave!\n")
RPC = Load([call_request("app-0", "hello", name="Ada")], "Hello, Ada!")
FLAT = 0.8  # a quarter more than the smallest size costs
SCALE_IN_FLIGHT = 10
CONNECTION_COUNTS = {f"{count:,} connections": count for count in (10_000, 1_000, 100, 10)}
APP_COUNTS = {"1,000 apps": 1_000, "100 apps": 100, "10 apps": 10, "1 app": 1}


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    start: Callable[[Stage], list[Contender]]  # the first is the one that is judged
    goals: Mapping[str, float | None]  # the least that each named contender's cost may be, over the first's
    cost: Literal["cpu_us", "median_us"] = "cpu_us"
    sizes: Mapping[str, int] | None = None  # of each contender, in a row that compares Cloister with itself


def _on_wasmtime(stage: Stage, component: Path, load: Load) -> list[Contender]:
    """Its build takes so long that a run may do without it."""
    return [Contender(WASMTIME, systems.wasmtime(stage, component), load)] if systems.WASMTIME.exists() else []


def _web_hellos(stage: Stage, load: Load) -> list[Contender]:
    return [
        Contender(OURS, systems.cloister(stage, "web"), load),
        *_on_wasmtime(stage, paths.guest("web"), load),
        Contender(WORKERD, systems.workerd(stage), load),
        Contender(UNPINNED, systems.cloister(stage, "web", cpus=CPUS), load, is_pinned=False),
    ]


def _rpc_hellos(stage: Stage, load: Load) -> list[Contender]:
    return [
        Contender(OURS, systems.cloister(stage, "hello"), load),
        Contender(NGINX, systems.fixed_reply(stage, load.expected), load),
        Contender(UNPINNED, systems.cloister(stage, "hello", cpus=CPUS), load, is_pinned=False),
    ]


def _fetches(stage: Stage, page: str, connections: int) -> list[Contender]:
    port = systems.upstream(stage).port
    request = call_request("app-0", "get", url=f"https://127.0.0.1:{port}/{page}")
    load = Load([request], f'"size":{systems.PAGE_BYTES[page]},"status":200', connections)
    return [
        Contender(OURS, systems.cloister(stage, "fetcher"), load),
        Contender(WORKERD, systems.workerd(stage, port), load),
    ]


def _language_hellos(stage: Stage, language: str) -> list[Contender]:
    component, load = systems.language_hello(stage, language), replace(WEB, expected="Hello, web!\n", connections=8)
    return [
        Contender(OURS, systems.kept_cloister(stage, component), load),
        *_on_wasmtime(stage, component, load),
    ]


def _many_connections(stage: Stage) -> list[Contender]:
    load = replace(RPC, in_flight=SCALE_IN_FLIGHT)
    return [
        Contender(name, systems.cloister(stage, "hello"), replace(load, connections=count))
        for name, count in CONNECTION_COUNTS.items()
    ]


def _many_apps(stage: Stage) -> list[Contender]:
    requests = [call_request(f"app-{number}", "hello", name="Ada") for number in range(max(APP_COUNTS.values()))]
    load = replace(RPC, connections=SCALE_IN_FLIGHT)
    return [
        Contender(name, systems.cloister(stage, "hello", count), replace(load, requests=requests[:count]))
        for name, count in APP_COUNTS.items()
    ]


ROWS = [
    Row("web", "wasi:http hello in C", partial(_web_hellos, load=WEB), {WASMTIME: 4, WORKERD: 1.3}),
    Row("rpc", "/rpc hello", partial(_rpc_hellos, load=RPC), {NGINX: 0.5}),
    Row(
        "latency",
        "Median latency on one connection",
        partial(_web_hellos, load=replace(WEB, connections=1)),
        {WASMTIME: None, WORKERD: 1 / 0.75},
        cost="median_us",
    ),
    Row("handshake", "A new connection each time", partial(_rpc_hellos, load=replace(RPC, mode="full")), {NGINX: 1}),
    Row(
        "resumed", "A resumed session each time", partial(_rpc_hellos, load=replace(RPC, mode="resumed")), {NGINX: None}
    ),
    Row("fetch", "Fetching 100 bytes", partial(_fetches, page="small", connections=32), {WORKERD: 1.5}),
    Row("page", "Fetching 1.3 MB", partial(_fetches, page="large", connections=8), {WORKERD: 2}),
    *(
        Row(language, f"Hello in {TITLES[language]}", partial(_language_hellos, language=language), {WASMTIME: goal})
        for language, goal in [("rust", 2), ("js", 1), ("python", 1)]
    ),
    Row("connections", "10,000 connections", _many_connections, {"10 connections": FLAT}, sizes=CONNECTION_COUNTS),
    Row("apps", "1,000 apps", _many_apps, {"1 app": FLAT}, sizes=APP_COUNTS),
]
