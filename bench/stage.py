"""What a neighbour has to work with: a server, an upstream, a resolver, and loops that load the server."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from harness.client import Connection, Reply
from harness.dns import Dns
from harness.server import Server
from harness.tenants import Tenant
from harness.upstream import Upstream

AMPLE_FUEL = 10**13
LOOP_MAX_ROUNDS = 100_000_000
PAUSE_AFTER_REFUSAL_S = 0.05


def _judge(reply: Reply) -> tuple[str, str | None]:
    """The outcome, and the server's words if it is not success."""
    if reply.status != 200:
        return "refused" if reply.status in (400, 413, 503) else "failed", reply.error
    value = reply.value if "returns" in reply.json else None
    if isinstance(value, dict) and "err" in value:
        return "failed", value["err"]
    return ("refused", "memory.grow answered -1") if value is False else ("served", None)


def _set_event() -> threading.Event:
    event = threading.Event()
    event.set()
    return event


@dataclass
class Stage:
    server: Server
    upstream: Upstream
    dns: Dns
    tenant: Tenant  # the neighbour; `hello` belongs to another
    budget_bytes: int
    outcomes: Counter[str] = field(default_factory=Counter)
    last_complaint: str | None = None
    is_over: threading.Event = field(default_factory=threading.Event)
    may_run: threading.Event = field(default_factory=_set_event)  # loops pause between rounds while it is clear
    _threads: list[threading.Thread] = field(default_factory=list)

    def deploy(self, guest: str, copies: int = 1) -> list[str]:
        names = [f"{guest}-{i}" for i in range(copies)]
        for name in names:
            self.server.deploy(name, guest, self.tenant, fuel=AMPLE_FUEL)
        return names

    def connect(self) -> Connection:
        """One that only the calling thread closes, and that waits for as long as the server lives."""
        connection = Connection(self.server.port, self.server.tls)
        connection.socket.settimeout(None)
        return connection

    def loop(self, round_: Callable[[], None]) -> None:
        """Repeats a round in a new thread until the measurement is over."""

        def run() -> None:
            for _ in range(LOOP_MAX_ROUNDS):
                self.may_run.wait()
                if self.is_over.is_set():
                    return
                try:
                    round_()
                except (OSError, EOFError):
                    self.outcomes["disconnected"] += 1
                    self.is_over.wait(PAUSE_AFTER_REFUSAL_S)

        self._threads.append(threading.Thread(target=run, daemon=True))
        self._threads[-1].start()

    def repeat(self, request: bytes) -> None:
        """One more client that sends this request again as soon as it is answered."""
        self.send_each(itertools.repeat(request))

    def send_each(self, requests: Iterator[bytes]) -> None:
        """The same, for an endless series of requests."""
        spare = [self.connect()]

        def exchange() -> None:
            connection = spare.pop() if spare else self.connect()
            reply = connection.exchange(next(requests))
            if reply.head.get("Connection") != "close":
                spare.append(connection)
            outcome, complaint = _judge(reply)
            self.outcomes[outcome] += 1
            if complaint:
                self.last_complaint = complaint
                self.is_over.wait(PAUSE_AFTER_REFUSAL_S)

        self.loop(exchange)

    def end(self) -> None:
        """Stops the server too, which is what releases clients whose calls never end."""
        self.is_over.set()
        self.may_run.set()
        self.server.stop()
        for thread in self._threads:
            thread.join()
