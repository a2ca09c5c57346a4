"""HTTP/1.1 messages as bytes. Nothing is checked on the way out, so that tests can send what is wrong."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

HEAD_END = b"\r\n\r\n"


@dataclass(frozen=True)
class Head:
    start_line: str
    fields: list[tuple[str, str]]

    @classmethod
    def parse(cls, raw: bytes) -> "Head":
        start_line, *lines = raw.removesuffix(HEAD_END).decode("latin-1").split("\r\n")
        parts = (line.partition(":") for line in lines)
        return cls(start_line, [(name, value.strip()) for name, _, value in parts])

    def get(self, name: str) -> str | None:
        return next((value for field, value in self.fields if field.lower() == name.lower()), None)

    @property
    def content_length(self) -> int:
        return int(self.get("Content-Length") or 0)


def head(start_line: str, fields: Mapping[str, object]) -> bytes:
    return "\r\n".join([start_line, *(f"{name}: {value}" for name, value in fields.items())]).encode() + HEAD_END


def request(method: str, target: str, body: bytes | None = None, fields: Mapping[str, object] | None = None) -> bytes:
    length = {} if body is None else {"Content-Length": len(body)}
    return head(f"{method} {target} HTTP/1.1", {"Host": "localhost", **length, **(fields or {})}) + (body or b"")


def response(body: bytes = b"", status: int = 200, fields: Mapping[str, object] | None = None) -> bytes:
    return head(f"HTTP/1.1 {status} Status", {"Content-Length": len(body), **(fields or {})}) + body


def chunked(parts: Iterable[bytes]) -> bytes:
    return b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in parts) + b"0\r\n\r\n"
