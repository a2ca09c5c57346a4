"""A scriptable HTTPS server on loopback, for guests to fetch from.

    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"late"))
    call = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)
    gate.open()

A script is a sequence of steps. Bytes are sent as they are; anything else is awaited with the connection's Peer, so
`Peer.close`, `Peer.cut` and `Peer.reset` are steps too. After the last step the connection waits for another request.
"""

import asyncio
import contextlib
import ssl
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harness import http
from harness.peer import Peer
from harness.polling import wait_until

Action = Callable[[Peer], Awaitable[None]]
Step = bytes | Action

BACKLOG = 4096


async def hang(_: Peer) -> None:
    """Sends nothing more for as long as the other side stays."""
    await asyncio.Event().wait()


def pause(seconds: float) -> Action:
    return lambda _: asyncio.sleep(seconds)


def trickle(interval_s: float = 0.05) -> Action:
    """Sends a byte at a time for as long as the other side stays."""

    async def step(peer: Peer) -> None:
        while not peer.is_closed:
            await peer.send(b"x")
            await asyncio.sleep(interval_s)

    return step


class Gate:
    """A step that holds every connection until `open` is called, from any thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._is_open = asyncio.Event()

    async def __call__(self, _: Peer) -> None:
        await self._is_open.wait()

    def open(self) -> None:
        self._loop.call_soon_threadsafe(self._is_open.set)


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    head: http.Head
    body: bytes
    peer: Peer


@dataclass(frozen=True)
class Route:
    host: str
    port: int
    path: str
    steps: tuple[Step, ...]
    reads_body: bool
    requests: list[Request] = field(default_factory=list)

    @property
    def url(self) -> str:
        return self.url_at(self.host)

    def url_at(self, host: str) -> str:
        return f"https://{host}:{self.port}{self.path}"

    def wait_for_requests(self, count: int) -> None:
        wait_until(lambda: len(self.requests) >= count, f"{count} requests have reached {self.path}")


class Upstream:
    """Serves from a thread of its own. `identity` is a file from Authority.issue."""

    def __init__(
        self, identity: Path, address: str = "127.0.0.1", newest_tls: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3
    ) -> None:
        self.peers: list[Peer] = []
        self._host = f"[{address}]" if ":" in address else address
        self._routes: dict[str, Route] = {}
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(identity)
        self._context.maximum_version = newest_tls
        self._stop = asyncio.Event()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._listener = self._runner.run(asyncio.start_server(self._serve, address, 0, backlog=BACKLOG))
        self.port: int = self._listener.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def route(self, *steps: Step, path: str | None = None, reads_body: bool = True) -> Route:
        """Runs the steps for each request to a new path, with any query: after its body, or else after its head."""
        route = Route(self._host, self.port, path or f"/route-{len(self._routes)}", steps, reads_body)
        self._routes[route.path] = route
        return route

    def ask_for_certificates(self, ca_file: Path) -> None:
        """From now on, clients may present one from this CA."""
        self._context.load_verify_locations(ca_file)
        self._context.verify_mode = ssl.CERT_OPTIONAL

    def gate(self) -> Gate:
        return Gate(self._loop)

    def _run(self) -> None:
        with self._runner:
            self._runner.run(self._stop.wait())
            self._listener.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = Peer(self._context, writer)
        self.peers.append(peer)
        answering = asyncio.create_task(self._answer_all(peer))
        with contextlib.suppress(asyncio.CancelledError):
            await peer.receive_all(reader)
        answering.cancel()
        writer.close()

    async def _answer_all(self, peer: Peer) -> None:
        with contextlib.suppress(OSError):
            while await self._answer(peer):
                pass

    async def _answer(self, peer: Peer) -> bool:
        """Returns whether the next bytes are another request."""
        head = http.Head.parse(await peer.plaintext.readuntil(http.HEAD_END))
        peer.request_count += 1
        method, target, _ = head.start_line.split(" ")
        route = self._routes.get(target.partition("?")[0])
        if not route:
            await peer.send(http.response(status=404))
            return False
        body = await peer.plaintext.readexactly(head.content_length) if route.reads_body else b""
        route.requests.append(Request(method, target, head, body, peer))
        for step in route.steps:
            await (peer.send(step) if isinstance(step, bytes) else step(peer))
        return route.reads_body
