"""A bucket, as the guest `keeper` lets a test use it."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from harness.client import Connection, call_request
from harness.server import Server


class Value(NamedTuple):
    """`seed` repeated, and cut to `size` bytes."""

    seed: str
    size: int

    @property
    def contents(self) -> bytes:
        return (self.seed.encode() * (self.size // len(self.seed) + 1))[: self.size]

    @property
    def summary(self) -> "Summary":
        return self.size, zlib.crc32(self.contents)


Summary = tuple[int, int]  # a value's size and CRC-32


class StoreError(Exception):
    """The error that the guest was given."""


def items(values: Mapping[str, Value]) -> list[dict[str, object]]:
    return [{"key": key, **value._asdict()} for key, value in values.items()]


def summaries(values: Mapping[str, Value]) -> dict[str, Summary]:
    return {key: value.summary for key, value in values.items()}


def unwrap(outcome: Any) -> Any:
    if "err" in outcome:
        raise StoreError(outcome["err"]["other"])
    return outcome["ok"]


class Bucket:
    """It has a connection of its own, so each thread needs its own Bucket."""

    def __init__(self, server: Server, app: str = "keeper", name: str = "") -> None:
        self.connection: Connection = server.connect()
        self._app = app
        self._name = name

    def request(self, function: str, **arguments: object) -> bytes:
        return call_request(self._app, function, bucket=self._name, **arguments)

    def start(self, function: str, **arguments: object) -> "Bucket":
        self.connection.send(self.request(function, **arguments))
        return self

    def finish(self) -> Any:
        return unwrap(self.connection.read_reply().value)

    def call(self, function: str, **arguments: object) -> Any:
        return self.start(function, **arguments).finish()

    def set(self, key: str, value: Value) -> None:
        self.call("set", item=items({key: value})[0])

    def set_many(self, values: Mapping[str, Value]) -> None:
        self.call("set-many", items=items(values))

    def fill(self, values: Mapping[str, Value], batch: int = 128) -> None:
        pairs = list(values.items())
        for start in range(0, len(pairs), batch):
            self.set_many(dict(pairs[start : start + batch]))

    def get(self, key: str) -> Summary | None:
        found = self.call("get", key=key)
        return (found["size"], found["crc"]) if found else None

    def get_many(self, keys: Iterable[str]) -> dict[str, Summary]:
        return {each["key"]: (each["size"], each["crc"]) for each in self.call("get-many", keys=list(keys)) if each}

    def pages(self) -> list[list[str]]:
        pages = [self.call("list-keys", cursor=None)]
        while pages[-1]["cursor"] is not None:
            pages.append(self.call("list-keys", cursor=pages[-1]["cursor"]))
        return [page["keys"] for page in pages]

    def contents(self) -> dict[str, Summary]:
        """In the order in which the keys are listed."""
        return {key: summary for page in self.pages() for key, summary in self.get_many(page).items()}
