"""Stands between the real host and each real enclave instance, to see what a host sees and do what a host could."""

import contextlib
import os
import select
import shlex
import shutil
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from harness import paths
from harness.rings import REGION_BYTES, BlobIo, Message, RingEnd

POLL_MS = 5
LAUNCHERS = {"gramine-direct": "gramine-direct", "sgx": "gramine-sgx"}

# Returns what to pass on instead of the message, or None to drop it.
Hook = Callable[["Link", Message], Message | None]


class Link:
    """One enclave instance. `host` and `enclave` are the ends that face them."""

    def __init__(self, relay: "Relay", host: RingEnd, enclave: RingEnd) -> None:
        self.host = host
        self.enclave = enclave
        self.messages: list[tuple[str, Message]] = []  # with the sender, as sent
        self.slot_contents: list[bytes] = []
        self.requests: dict[int, Message] = {}  # the enclave's, by id, for matching each DONE
        self._relay = relay
        self.thread = threading.Thread(target=self._run, daemon=True)

    @property
    def is_serving(self) -> bool:
        return self is self._relay.links[0]

    @property
    def written_blobs(self) -> list[bytes]:
        """Their names, in order of first write."""
        return list(dict.fromkeys(BlobIo.of(sent).name for _, sent in self.messages if sent.kind == "BLOB_WRITE"))

    def _run(self) -> None:
        bells = select.poll()
        bells.register(self.host.bell_in, select.POLLIN)
        bells.register(self.enclave.bell_in, select.POLLIN)
        is_open = True
        while is_open:
            bells.poll(POLL_MS)
            is_open = self.host.is_open() and self.enclave.is_open()
            for message in self.enclave.receive():
                self._note_from_enclave(message)
                self._pass_on("enclave", message, self.host)
            for message in self.host.receive():
                self._note_from_host(message)
                self._pass_on("host", message, self.enclave)
            self.host.flush()
            self.enclave.flush()
        self.host.close()
        self.enclave.close()

    def _note_from_enclave(self, message: Message) -> None:
        if message.kind.startswith(("BLOB_", "PAGE_", "QUOTE", "COMPILE_")) or message.kind in ("COMPILE", "DATAGRAM"):
            self.requests[message.id] = message
        if message.kind == "BLOB_WRITE":
            self._copy_slot(BlobIo.of(message).slot, self.enclave, self.host)
        elif message.kind == "PAGE_CHANGES":
            self._copy_slot(int.from_bytes(message.payload[:4], "little"), self.enclave, self.host)

    def _note_from_host(self, message: Message) -> None:
        if message.kind == "DONE" and self.requests[message.id].kind == "BLOB_READ":
            self._copy_slot(BlobIo.of(self.requests[message.id]).slot, self.host, self.enclave)

    def _copy_slot(self, index: int, source: RingEnd, target: RingEnd) -> None:
        self.slot_contents.append(bytes(source.slot(index)))
        target.slot(index)[:] = self.slot_contents[-1]

    def _pass_on(self, sender: str, message: Message, target: RingEnd) -> None:
        self.messages.append((sender, message))
        hook = self._relay.hooks.get(message.kind)
        if passed := hook(self, message) if hook else message:
            target.send(passed)


class Relay:
    """Start the server with `server_options`. `hooks`, by kind of message, may be changed at any time."""

    def __init__(self, folder: Path, platform: str = "sim") -> None:
        self.links: list[Link] = []  # the serving instance, then each compiling one
        self.hooks: dict[str, Hook] = {}
        address = folder / "relay"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(address))
        self._listener.listen()
        # The stub takes the place of the image, or of the program of Gramine's that starts it.
        launcher = LAUNCHERS.get(platform)
        real = shutil.which(launcher) if launcher else paths.ENCLAVE
        stub = [sys.executable, "-IS", Path(__file__).with_name("relay_stub.py"), address, real]
        self.program = folder / (launcher or "relayed-enclave")
        self.server_options = {"programs": folder} if launcher else {"enclave_path": self.program}
        self.program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, stub))} "$@"\n')
        self.program.chmod(0o700)
        self._thread = threading.Thread(target=self._accept_all, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """The server must have been stopped."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()
        for link in self.links:
            link.thread.join()

    def _accept_all(self) -> None:
        while True:
            try:
                stub, _ = self._listener.accept()
            except OSError:
                return
            with stub:
                link = self._link(stub)
            self.links.append(link)
            link.thread.start()

    def _link(self, stub: socket.socket) -> Link:
        _, from_host, _, _ = socket.recv_fds(stub, 1, 3)
        region = os.memfd_create("relayed-region")
        os.ftruncate(region, REGION_BYTES)
        their_in, our_out = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        our_in, their_out = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        # The host may have killed it already. The link then finds both ends closed.
        with contextlib.suppress(BrokenPipeError):
            socket.send_fds(stub, [b"."], [region, their_in, their_out])
        os.close(their_in)
        os.close(their_out)
        return Link(self, RingEnd("enclave", *from_host), RingEnd("host", region, our_in, our_out))
