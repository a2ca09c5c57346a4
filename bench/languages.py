"""Measures the project of `cloister new` in each language, on a new server with default settings."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench.pages import hardware, replace_figures
from harness import paths, projects
from harness.client import call_request
from harness.server import Server
from harness.units import KIB, MIB

CLIENTS = 4
PAGE = paths.ROOT / "docs/apps.md"
TITLES = {"c": "C", "rust": "Rust", "js": "JavaScript", "python": "Python"}
SOURCES = {"c": "main.c", "rust": "src/lib.rs", "js": "main.js", "python": "main.py"}
HEAD = """\
| Language | Component | First deploy | Deploy after an edit | Resident code | Memory for one call | Calls per second |
|---|---|---|---|---|---|---|"""


def _size(count: int) -> str:
    return f"{count / MIB:.1f} MiB" if count >= MIB else f"{count / KIB:.0f} KiB"


def _deploy_seconds(server: Server, component: Path) -> float:
    started = time.monotonic()
    projects.deploy(server, component)
    return time.monotonic() - started


def _memory(server: Server, app: str, empty_bytes: int) -> tuple[int, int]:
    """What the app holds between calls, and what one call adds at its peak."""
    request = call_request(app, "hello", name="Ada")
    with server.connect() as client:
        client.exchange(request).ok()
        idle = server.metrics(reset=True)["memory"]["used_bytes"]
        client.exchange(request).ok()
        return idle - empty_bytes, server.metrics()["memory"]["peak_bytes"] - idle


def _calls_per_second(server: Server, app: str, seconds: float) -> float:
    request = call_request(app, "hello", name="Ada")
    clients = [server.connect().send(request) for _ in range(CLIENTS)]
    started, count = time.monotonic(), 0
    while (elapsed := time.monotonic() - started) < seconds:
        for client in clients:
            if (answer := client.read_reply().value) != "Hello, Ada!":
                raise AssertionError(f"{app} answered {answer!r}")
            client.send(request)
        count += CLIENTS
    server.disconnect_all()
    return count / elapsed


def measure(language: str, seconds: float, platform: str) -> str:
    print(f"measuring {TITLES[language]}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="cloister-bench-") as name, Server(Path(name), platform=platform) as server:
        project = projects.new(Path(name) / "app", language)
        component = projects.build(project)
        size = component.stat().st_size
        empty_bytes = server.metrics()["memory"]["used_bytes"]
        first = _deploy_seconds(server, component)
        resident, call = _memory(server, project.name, empty_bytes)
        rate = _calls_per_second(server, project.name, seconds)
        source = project / SOURCES[language]
        source.write_text(source.read_text().replace("Hello", "Howdy"))
        again = _deploy_seconds(server, projects.build(project))
    cells = [TITLES[language], _size(size), f"{first:.2f} s", f"{again:.2f} s", _size(resident), _size(call)]
    return f"| {' | '.join(cells)} | {rate:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages", description=__doc__)
    parser.add_argument("--languages", nargs="+", choices=projects.LANGUAGES, default=projects.LANGUAGES)
    parser.add_argument("--seconds", type=float, default=3, help="for each rate; default: 3")
    parser.add_argument("--platform", default="sim", help="default: sim")
    parser.add_argument("--write-docs", action="store_true", help="rewrite the figures in docs/apps.md")
    arguments = parser.parse_args()
    table = "\n".join([HEAD, *(measure(each, arguments.seconds, arguments.platform) for each in arguments.languages)])
    print(table)
    if arguments.write_docs:
        replace_figures(PAGE, f"Measured on the `{arguments.platform}` platform, on {hardware()}.", table)


if __name__ == "__main__":
    main()
