"""A blocking TLS client. Sending and reading are separate steps, so one thread can keep many calls pending."""

import contextlib
import json
import select
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness import http
from harness.polling import PATIENCE_S
from harness.units import KIB


@dataclass(frozen=True, repr=False)
class Reply:
    head: http.Head
    body: bytes

    @property
    def status(self) -> int:
        return int(self.head.start_line.split()[1])

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def error(self) -> str:
        """The text of either kind of failure."""
        document = self.json
        return str(document.get("error") or document["message"])

    def ok(self) -> Any:
        """The JSON body. Raises unless the status is 200."""
        if self.status != 200:
            raise AssertionError(f"expected success, got {self!r}")
        return self.json

    @property
    def value(self) -> Any:
        """What a successful call returned: None for a function without a result."""
        returns = self.ok()["returns"]
        return returns[0]["value"] if returns else None

    def __repr__(self) -> str:
        return f"<{self.head.start_line}: {self.body[:500]!r}>"


def call_request(app: str, function: str, /, **arguments: object) -> bytes:
    return http.request("POST", f"/rpc/{app}/{function}", json.dumps(arguments, separators=(",", ":")).encode())


def client_context(ca_file: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(ca_file)
    return context


def dial(port: int) -> socket.socket:
    """A TCP connection to a port on loopback."""
    plain = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_S)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return plain


class Connection:
    def __init__(self, port: int, context: ssl.SSLContext, name: str = "localhost") -> None:
        self.socket = context.wrap_socket(dial(port), server_hostname=name)
        self._input = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def send(self, data: bytes) -> Self:
        self.socket.sendall(data)
        return self

    def send_while_reading(self, data: bytes) -> Self:
        """For a server that answers before it has read all, and reads no more until it is heard."""
        self.socket.setblocking(False)
        rest = memoryview(data)
        while rest:
            select.select([self.socket], [self.socket], [], PATIENCE_S)
            with contextlib.suppress(ssl.SSLWantWriteError):
                rest = rest[self.socket.send(rest[: 16 * KIB]) :]
            with contextlib.suppress(ssl.SSLWantReadError):
                self._need_more()
        self.socket.settimeout(PATIENCE_S)
        return self

    def read_head(self) -> http.Head:
        while (end := self._input.find(http.HEAD_END)) < 0:
            self._need_more()
        return http.Head.parse(self._take(end + len(http.HEAD_END)))

    def read_chunk(self) -> bytes:
        """Empty for the last."""
        return self._take(int(self.read_line().partition(b";")[0], 16) + 2)[:-2]

    def read_reply(self) -> Reply:
        """The next reply, which may be a 1xx. Raises EOFError if the connection ends first."""
        head = self.read_head()
        return Reply(head, self._take(head.content_length))

    def read_whole_reply(self) -> Reply:
        """The same, with a body in chunks too."""
        reply = self.read_reply()
        is_chunked = reply.head.get("Transfer-Encoding") == "chunked"
        return Reply(reply.head, b"".join(iter(self.read_chunk, b""))) if is_chunked else reply

    def read_line(self) -> bytes:
        while (end := self._input.find(b"\r\n")) < 0:
            self._need_more()
        return self._take(end + 2)[:-2]

    def read_bytes(self, count: int) -> bytes:
        return self._take(count)

    def exchange(self, request: bytes) -> Reply:
        return self.send(request).read_reply()

    def is_pending(self) -> bool:
        """Whether the connection is open and nothing unread has arrived. Never waits."""
        self.socket.setblocking(False)
        try:
            if not self._input:
                self._receive()
        except ssl.SSLWantReadError:
            return True
        finally:
            self.socket.settimeout(PATIENCE_S)
        return False

    def read_to_end(self) -> bytes:
        """Waits for the server to end the connection, and returns what came first."""
        while self._receive():
            pass
        return self._take(len(self._input))

    def _receive(self) -> bool:
        try:
            data = self.socket.recv(64 * KIB)
        except (ConnectionError, ssl.SSLEOFError):
            return False
        self._input += data
        return bool(data)

    def _need_more(self) -> None:
        if not self._receive():
            raise EOFError(f"the server ended the connection after {bytes(self._input[:200])!r}")

    def _take(self, count: int) -> bytes:
        while len(self._input) < count:
            self._need_more()
        taken = bytes(self._input[:count])
        del self._input[:count]
        return taken
