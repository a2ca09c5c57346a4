"""An edge is one number of docs/limits.md, with a way to make an input of any size for it."""

import contextlib
import functools
import itertools
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from stopped_clock import StoppedClock

from harness import components, http
from harness.client import Reply
from harness.polling import PATIENCE_S
from harness.server import Server
from harness.units import GIB, KIB, MIB
from harness.upstream import Upstream

UNITS = {"KiB": KIB, "MiB": MIB, "GiB": GIB, "s": 1000, "hour": 3_600_000, "hours": 3_600_000}
NAMES = (f"edge-{i}" for i in itertools.count())
TINY = components.generate(1)


@dataclass(frozen=True)
class Edge:
    row: str  # how the row's first cell starts
    stated: str  # the number as the row gives it
    status: int | None  # None if the refusal is not an HTTP status
    words: str
    attempt: Callable
    adds_one: bool = False  # `attempt` adds item number N, so it is called for each number up to the limit
    step: int = 1  # from the limit to the nearest size that is refused
    then_fails: str = ""  # how an input within the limit fails later, where no input could succeed
    is_costly: bool = False
    is_exclusive: bool = False  # the stated number is the first that is refused

    @property
    def limit(self):
        """Durations are in milliseconds."""
        number, _, unit = self.stated.partition(" ")
        count = 1 if number.lower() == "an" else int(number.replace(",", ""))
        return count * UNITS.get(unit, 1) - self.is_exclusive

    def is_within(self, refusal):
        if not refusal:
            return not self.then_fails
        return bool(self.then_fails) and self.then_fails in refusal[1] and self.words not in refusal[1]


EDGES = []


def edge(row, stated, status, words, **options):
    def register(attempt):
        EDGES.append(Edge(row, stated, status, words, attempt, **options))
        return attempt

    return register


wait_edge = functools.partial(edge, is_exclusive=True)  # a wait ends as its time is reached


@dataclass(frozen=True)
class Rig:
    """What an attempt works with. `name` is its own, for an app, a tenant or a collection."""

    server: Server
    upstream: Upstream
    folder: Path
    start_server: Callable
    name: str
    fixture: Callable  # gives any other, by its name
    cleanup: contextlib.ExitStack

    @functools.cached_property
    def tenant(self):
        return self.server.add_tenant(self.name)

    def send(self, method, target, body=None):
        return self.server.exchange(http.request(method, target, body, self.server.authorization()))

    def deploy(self, component=TINY, **settings):
        return self.server.try_deploy(self.name, component, **settings)

    def try_start(self, **options):
        try:
            self.start_server(**options)
        except RuntimeError as error:
            return str(error)
        return None

    def new_folder(self):
        folder = self.folder / next(NAMES)
        folder.mkdir()
        return folder

    def bind(self, kind, address="127.0.0.1", port=0):
        """A socket that lasts for the test. Until it listens, it refuses connections."""
        bound = self.cleanup.enter_context(socket.socket(type=kind))
        bound.settimeout(PATIENCE_S)
        bound.bind((address, port))
        return bound

    def stopped_clock(self):
        if self.server.platform != "sim":
            pytest.skip("a library cannot be preloaded into Gramine")
        return StoppedClock(self.new_folder())

    def start_stopped_server(self, **options):
        """The server, and a function that lets so many milliseconds pass for its enclave."""
        clock = self.stopped_clock()
        server = self.start_server(enclave_path=clock.program, **options)

        def pass_time(millis):
            # A new connection takes several turns of the enclave, in which it sees to whatever came or fell due before.
            server.manage("GET", "/healthz").ok()
            clock.advance(millis)
            server.manage("GET", "/healthz").ok()

        return server, pass_time


def refusal_in(outcome):
    """The status and text of a refusal, or None. An outcome is a reply, a WIT result, a command's run, or a text."""
    match outcome:
        case Reply(status=200) | {"ok": _} | subprocess.CompletedProcess(returncode=0) | None:
            return None
        case Reply():
            return outcome.status, outcome.body.decode()
        case subprocess.CompletedProcess():
            return None, outcome.stderr
        case {"err": cause} | str(cause):
            return None, str(cause)
    raise TypeError(f"not an outcome: {outcome!r}")


def sized(size, make):
    """make(padding), with the padding that gives it exactly this length."""
    padding = size - len(make(0))
    for _ in range(20):
        made = make(padding)
        if len(made) == size:
            return made
        padding += size - len(made)
    raise AssertionError(f"no padding gives {size} bytes")
