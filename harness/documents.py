"""A client for the routes of docs/documents.md, written from that page and not from the product's own client."""

import json
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from harness import http
from harness.client import Connection, Reply
from harness.server import Server

FRAMES_TYPE = "application/vnd.cloister.frames"


def batch(documents: Iterable[tuple[str, bytes]]) -> bytes:
    return b"".join(
        struct.pack("<IQ", len(name.encode()), len(data)) + name.encode() + data for name, data in documents
    )


def frame(kind: str, contents: bytes) -> bytes:
    return kind.encode() + struct.pack("<I", len(contents)) + contents


def frames(body: bytes) -> Iterator[tuple[str, bytes]]:
    start = 0
    while start < len(body):
        kind, length = struct.unpack_from("<cI", body, start)
        start += 5 + length
        assert start <= len(body), "the last frame is cut short"
        yield kind.decode(), body[start - length : start]


@dataclass(frozen=True, repr=False)
class Streamed(Reply):
    is_whole: bool = True
    cause: str = ""  # from the extension of the chunk that never came

    def whole(self) -> bytes:
        """The body. Raises unless the reply is a complete success."""
        if self.status != 200 or not self.is_whole:
            raise AssertionError(f"expected a whole reply, got {self!r} {self.cause}")
        return self.body


def read_chunks(connection: Connection, start: Reply) -> Streamed:
    """The rest of a reply of which `read_reply` has given the start."""
    if start.head.get("Transfer-Encoding") != "chunked":
        return Streamed(start.head, start.body)
    body, line = bytearray(), b""
    try:
        while size := int((line := connection.read_line()).split(b";")[0], 16):
            body += connection.read_bytes(size + 2)[:-2]
        connection.read_line()
    except EOFError:
        cause = re.search(r';error="(.*)"', line.decode())
        return Streamed(start.head, bytes(body), is_whole=False, cause=cause[1] if cause else "")
    return Streamed(start.head, bytes(body))


@dataclass(frozen=True)
class Findings:
    lines: list[tuple[str, int, int, bytes]]  # document, number, offset and text
    counts: dict[str, int]
    statistics: dict[str, int]

    @classmethod
    def parse(cls, body: bytes) -> "Findings":
        *records, (last_kind, last) = frames(body)
        assert last_kind == "S", last
        found = cls([], {}, json.loads(last))
        document, parts = "", []
        for kind, contents in records:
            if kind == "D":
                document = contents.decode()
            elif kind == "C":
                assert document not in found.counts
                (found.counts[document],) = struct.unpack("<Q", contents)
            else:
                parts.append(contents[16:])
            if kind == "L":
                number, offset = struct.unpack_from("<QQ", contents)
                found.lines.append((document, number, offset, b"".join(parts)))
                parts = []
        return found


@dataclass(frozen=True)
class Collection:
    server: Server
    name: str
    token: str | None = None  # None for the operator's

    def request(
        self, method: str, path: str = "", body: bytes | None = None, fields: Any = None, **query: object
    ) -> bytes:
        target = f"/v1/docs/{self.name}{quote(path)}" + (f"?{urlencode(query)}" if query else "")
        authorization = {"Authorization": f"Bearer {self.token or self.server.admin_token}"}
        return http.request(method, target, body, authorization | (fields or {}))

    def ask(self, method: str, path: str = "", body: object = None, fields: Any = None, **query: object) -> Streamed:
        """A body that is not bytes goes as JSON."""
        encoded = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with self.server.connect() as connection:
            return read_chunks(connection, connection.exchange(self.request(method, path, encoded, fields, **query)))

    def create(self) -> "Collection":
        self.ask("PUT").ok()
        return self

    def with_token(self, access: str) -> "Collection":
        return Collection(self.server, self.name, self.ask("POST", "/tokens", {"access": access}).ok()["token"])

    def put(self, name: str, data: bytes) -> Any:
        return self.ask("PUT", f"/documents/{name}", data).ok()

    def put_many(self, documents: dict[str, bytes]) -> Any:
        return self.ask("POST", "/documents", batch(documents.items())).ok()

    def get(self, name: str, **query: Any) -> bytes:
        return self.ask("GET", f"/documents/{name}", **query).whole()

    def remove(self, name: str) -> None:
        self.ask("DELETE", f"/documents/{name}").ok()

    def sizes(self, **query: Any) -> dict[str, int]:
        """Follows the pages."""
        sizes: dict[str, int] = {}
        while True:
            page = self.ask("GET", "/documents", **query).ok()
            sizes |= {document["name"]: document["bytes"] for document in page["documents"]}
            if page["next"] is None:
                return sizes
            query["after"] = page["next"]

    def contents(self) -> dict[str, bytes]:
        return {name: self.get(name) for name in self.sizes()}

    def try_search(self, *patterns: str | bytes, **options: object) -> Streamed:
        encoded = (pattern.encode() if isinstance(pattern, str) else pattern for pattern in patterns)
        body = frame("O", json.dumps(options).encode()) + b"".join(frame("P", pattern) for pattern in encoded)
        return self.ask("POST", "/search", body, {"Content-Type": FRAMES_TYPE}, format="frames")

    def search(self, *patterns: str | bytes, **options: object) -> Findings:
        return Findings.parse(self.try_search(*patterns, **options).whole())
