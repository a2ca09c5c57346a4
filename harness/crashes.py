"""Writers that a kill interrupts. Each keeps a numbered series of states, and can check what a server has of it."""

import contextlib
import threading
from abc import ABC, abstractmethod

from harness import components, filer
from harness.documents import Collection
from harness.filer import Step
from harness.keeper import Bucket, Value, summaries
from harness.server import Server
from harness.units import KIB

SIZES = [10, 3 * KIB, 70 * KIB, 300 * KIB]


def _value(number: int, place: int = 0) -> Value:
    return Value(f"{number} ", SIZES[(number + place) % len(SIZES)])


class Writer(ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        self.acknowledged = -1
        self.unacknowledged_kept = 0

    @abstractmethod
    def write(self, server: Server, number: int) -> None: ...

    @abstractmethod
    def read(self, server: Server) -> object: ...

    @abstractmethod
    def state(self, number: int) -> object:
        """What `read` gives after that write."""

    def write_next(self, server: Server) -> None:
        self.write(server, self.acknowledged + 1)
        self.acknowledged += 1

    def write_until_cut_off(self, server: Server, is_killed: threading.Event) -> None:
        """One that happens to be between two connections is not cut off, and so needs telling."""
        with contextlib.suppress(OSError, EOFError):
            while not is_killed.is_set():
                self.write_next(server)

    def check(self, server: Server) -> None:
        """The write that was cut off is there in whole or not at all."""
        found = self.read(server)
        if found == self.state(self.acknowledged + 1):
            self.acknowledged += 1
            self.unacknowledged_kept += 1
        assert found == self.state(self.acknowledged), (
            f"{self.name} {self.acknowledged} is lost or torn: {found!r:.300}"
        )


class KeyWriter(Writer):
    """Batches of three keys, to the app `keeper`."""

    def _batch(self, number: int) -> dict[str, Value]:
        return {f"{place}-{self.name}": _value(number, place) for place in range(3)}

    def write(self, server: Server, number: int) -> None:
        bucket = Bucket(server)
        with bucket.connection:
            bucket.set_many(self._batch(number))

    def read(self, server: Server) -> object:
        return Bucket(server).get_many(self._batch(0))

    def state(self, number: int) -> object:
        return summaries(self._batch(number))


class FileWriter(Writer):
    """Renames a new file over the old one, in the app `filer`."""

    def write(self, server: Server, number: int) -> None:
        value, draft = _value(number), f"{self.name}.draft"
        steps = [Step("open", draft, "wct"), Step("write", text=value.seed, size=value.size), Step("close")]
        assert filer.run(server, "filer", *steps, Step("rename", draft, self.name)) == [""] * 4

    def read(self, server: Server) -> object:
        return filer.run(server, "filer", Step("open", self.name, "r"), Step("read", size=max(SIZES) + 1))

    def state(self, number: int) -> object:
        return ["", filer.summary(_value(number).contents)]


class Uploader(Writer):
    """Replaces a document of the collection `papers`."""

    def write(self, server: Server, number: int) -> None:
        Collection(server, "papers").put(self.name, _value(number).contents)

    def read(self, server: Server) -> object:
        return Collection(server, "papers").get(self.name)

    def state(self, number: int) -> object:
        return _value(number).contents


class Deployer(Writer):
    def write(self, server: Server, number: int) -> None:
        server.deploy(self.name, components.generate(number, data=_value(number).contents))

    def read(self, server: Server) -> object:
        return server.call(self.name, "answer")

    def state(self, number: int) -> object:
        return number
