"""The upstream's end of one connection. TLS runs on memory buffers, so that a script decides exactly how it ends."""

import asyncio
import contextlib
import socket
import ssl
import struct

from harness.units import KIB

READ_BYTES = 64 * KIB


class Peer:
    """The attributes may be read from any thread. The methods belong to the upstream's event loop."""

    def __init__(self, context: ssl.SSLContext, writer: asyncio.StreamWriter) -> None:
        self.request_count = 0
        self.is_closed = False
        self.is_resumed = False
        self.tls_version: str | None = None
        self.client_certificate: bytes | None = None  # in DER
        self.plaintext = asyncio.StreamReader()
        self._writer = writer
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    async def receive_all(self, reader: asyncio.StreamReader) -> None:
        """Fills `plaintext` until the connection ends, however it does."""
        with contextlib.suppress(OSError):
            while data := await reader.read(READ_BYTES):
                self._incoming.write(data)
                if not self._decrypt():
                    break
        self.is_closed = True

    def _decrypt(self) -> bool:
        """False once the other side has sent close_notify."""
        try:
            if not self.tls_version:
                self._tls.do_handshake()
                self.tls_version = self._tls.version()
                self.is_resumed = bool(self._tls.session_reused)
                self.client_certificate = self._tls.getpeercert(binary_form=True)
            while data := self._tls.read(READ_BYTES):
                self.plaintext.feed_data(data)
        except ssl.SSLWantReadError:
            return True
        finally:
            self._flush()
        return False

    def _flush(self) -> None:
        if self._outgoing.pending and not self._writer.is_closing():
            self._writer.write(self._outgoing.read())

    async def send(self, data: bytes) -> None:
        self._tls.write(data)
        self._flush()
        await self._writer.drain()

    async def stop_reading(self) -> None:
        """Leaves what arrives in the socket, until the sender is held back."""
        assert isinstance(self._writer.transport, asyncio.Transport)
        self._writer.transport.pause_reading()

    async def close(self) -> None:
        """Ends the connection properly, with close_notify."""
        with contextlib.suppress(ssl.SSLError):
            self._tls.unwrap()
        self._flush()
        await self.cut()

    async def cut(self) -> None:
        """Ends it with a bare FIN, as anyone on the path could."""
        self._writer.close()

    async def reset(self) -> None:
        self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._writer.transport.abort()
