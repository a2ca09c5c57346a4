"""A DNS server on loopback, so that no test asks a real resolver anything."""

import ipaddress
import socket
import struct
import threading
from typing import Self

HEADER = struct.Struct("!6H")
RECORD = struct.Struct("!HHHIH")
ANSWER_FLAGS = 0x8180
NO_SUCH_NAME = 3
POINTER_TO_QUESTION = 0xC000 | HEADER.size
CLASS_INTERNET = 1
RECORD_TYPES = {4: 1, 6: 28}  # by IP version: A and AAAA


class Dns:
    """Answers for the names that it was given, stays silent about those in `stalled`, and denies all others."""

    def __init__(self) -> None:
        self.stalled: set[str] = set()
        self.questions: list[str] = []
        self._addresses: dict[str, list[ipaddress.IPv4Address | ipaddress.IPv6Address]] = {}
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def add(self, name: str, *addresses: str) -> None:
        parsed = [ipaddress.ip_address(address) for address in addresses]
        if not all(address.is_loopback for address in parsed):
            raise ValueError("tests connect to loopback only")
        self._addresses[name] = parsed

    def _serve(self) -> None:
        while True:
            query, sender = self._socket.recvfrom(4096)
            if not query:
                return
            if answer := self._answer(query):
                self._socket.sendto(answer, sender)

    def _answer(self, query: bytes) -> bytes | None:
        labels, at = [], HEADER.size
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        name = ".".join(labels)
        self.questions.append(name)
        if name in self.stalled:
            return None
        (wanted,) = struct.unpack_from("!H", query, at + 1)
        records = [
            RECORD.pack(POINTER_TO_QUESTION, wanted, CLASS_INTERNET, 0, len(address.packed)) + address.packed
            for address in self._addresses.get(name, [])
            if RECORD_TYPES[address.version] == wanted
        ]
        flags = ANSWER_FLAGS | (0 if name in self._addresses else NO_SUCH_NAME)
        header = HEADER.pack(HEADER.unpack_from(query)[0], flags, 1, len(records), 0, 0)
        return header + query[HEADER.size : at + 5] + b"".join(records)
