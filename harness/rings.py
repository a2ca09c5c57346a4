"""The boundary of src/abi/, from Python: one side's end of a shared region and its doorbell."""

import contextlib
import mmap
import os
import re
import struct
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from harness.paths import ROOT
from harness.units import KIB, MIB

RING_BYTES = MIB
SLOT_BYTES = 64 * KIB + 64
SLOT_COUNT = 64
SENT, TAKEN, SLEEP, RING = 0, 64, 128, 192  # offsets in struct abi_side
SIDE_BYTES = RING + RING_BYTES
REGION_BYTES = 2 * SIDE_BYTES + SLOT_COUNT * SLOT_BYTES
SLEEPS_FOR_ROOM = 2
HEADER = struct.Struct("<IIQQQ")
BLOB_IO = struct.Struct("<16sQII")


def _enumerators(enum: str) -> list[str]:
    body = (ROOT / "src/abi/messages.h").read_text().partition(f"enum {enum} {{")[2].partition("};")[0]
    return re.findall(r"^ +ABI_(\w+)", body, re.MULTILINE)


# Indexed by number, and named without ABI_. The kinds NONE and KIND_COUNT are not valid.
KINDS = ["NONE", *_enumerators("abi_kind")]
STATUSES = _enumerators("abi_status")


@dataclass(frozen=True)
class Message:
    kind: str
    id: int = 0
    a: int = 0
    b: int = 0
    payload: bytes = b""

    def encode(self) -> bytes:
        header = HEADER.pack(KINDS.index(self.kind), len(self.payload), self.id, self.a, self.b)
        return header + self.payload + bytes(-len(self.payload) % 8)


@dataclass(frozen=True)
class BlobIo:
    name: bytes
    offset: int
    slot: int
    length: int

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(*BLOB_IO.unpack(message.payload))

    def encode(self) -> bytes:
        return BLOB_IO.pack(self.name, self.offset, self.slot, self.length)


class RingEnd:
    """Plays `side` in the region. Owns the three descriptors. Only `send` may be called from a second thread."""

    def __init__(self, side: Literal["host", "enclave"], region: int, bell_in: int, bell_out: int) -> None:
        assert os.fstat(region).st_size == REGION_BYTES, "this file is out of step with src/abi/region.h"
        self.memory = memoryview(mmap.mmap(region, REGION_BYTES))
        os.close(region)
        self.bell_in = bell_in
        self._bell_out = bell_out
        self._words = self.memory.cast("Q")
        self._ours, self._theirs = (0, SIDE_BYTES) if side == "host" else (SIDE_BYTES, 0)
        self._sent = self._taken = 0  # in bytes
        self._backlog: deque[bytes] = deque()

    def close(self) -> None:
        os.close(self.bell_in)
        os.close(self._bell_out)

    def slot(self, index: int) -> memoryview:
        return self.memory[2 * SIDE_BYTES + index * SLOT_BYTES :][:SLOT_BYTES]

    def send(self, message: Message | bytes) -> None:
        """Queues a message, or raw words, for `flush`."""
        self._backlog.append(message if isinstance(message, bytes) else message.encode())

    def flush(self) -> None:
        while self._backlog and self._sent + len(self._backlog[0]) - self._count(TAKEN) <= RING_BYTES:
            data = self._backlog.popleft()
            before_wrap, after_wrap = self._span(self._ours, self._sent, len(data))
            before_wrap[:], after_wrap[:] = data[: len(before_wrap)], data[len(before_wrap) :]
            self._sent += len(data)
            self._publish(SENT, self._sent)

    def receive(self) -> Iterator[Message]:
        # Python has no memory fence, so we always ask to be rung, and the caller polls in case a ring was missed.
        self._words[(self._ours + SLEEP) // 8] = SLEEPS_FOR_ROOM
        while self._count(SENT) != self._taken:
            kind, length, identifier, a, b = HEADER.unpack(self._take(HEADER.size))
            message = Message(KINDS[kind], identifier, a, b, self._take(length))
            self._publish(TAKEN, self._taken)
            yield message

    def is_open(self) -> bool:
        """Empties the doorbell. False once the other side has closed it."""
        try:
            return bool(os.read(self.bell_in, 4 * KIB))
        except BlockingIOError:
            return True
        except ConnectionError:
            return False

    def _count(self, word: int) -> int:
        return 8 * self._words[(self._theirs + word) // 8]

    def _publish(self, word: int, count: int) -> None:
        self._words[(self._ours + word) // 8] = count // 8
        # A full doorbell has been rung already, and `is_open` notices a closed one.
        with contextlib.suppress(BlockingIOError, ConnectionError):
            os.write(self._bell_out, b"!")

    def _span(self, side: int, position: int, length: int) -> tuple[memoryview, memoryview]:
        ring = self.memory[side + RING :][:RING_BYTES]
        before_wrap = ring[position % RING_BYTES :][:length]
        return before_wrap, ring[: length - len(before_wrap)]

    def _take(self, length: int) -> bytes:
        data = b"".join(self._span(self._theirs, self._taken, length))
        self._taken += length + -length % 8
        return data
