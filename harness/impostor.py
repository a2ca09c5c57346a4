"""A server that is no enclave, but answers a client's request for a quote as a test tells it to."""

import contextlib
import hashlib
import itertools
import json
import re
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness import http
from harness.ratls import OURS, PATH, SERVER_LABEL, decode, encode, quote_time


def _export(secret: bytes, label: bytes, context: bytes) -> bytes:
    """RFC 8446, 7.5. From the logged secret, so that it shares nothing with OpenSSL's exporter."""
    algorithm = hashes.SHA384() if len(secret) == 48 else hashes.SHA256()

    def expand(key: bytes, name: bytes, message: bytes, length: int) -> bytes:
        digest = hashlib.new(algorithm.name, message).digest()
        info = length.to_bytes(2) + bytes([6 + len(name)]) + b"tls13 " + name + bytes([len(digest)]) + digest
        return HKDFExpand(algorithm, length, info).derive(key)

    return expand(expand(secret, label, b"", len(secret)), b"exporter", context, 32)


@dataclass(frozen=True)
class Challenge:
    request: dict[str, Any]
    report_data: bytes  # what the client expects


def reply_with(quote: bytes, **changes: object) -> dict[str, object]:
    return {"v": 2, "mode": "challenge", "tee": "sgx", "quote": encode(quote), "quote_time": quote_time()} | changes


def leaf_with(claims: dict[str, bytes]) -> x509.CertificateBuilder:
    """`claims` are by the last part of their OID."""
    builder = x509.CertificateBuilder()
    for last, value in claims.items():
        extension = x509.UnrecognizedExtension(x509.ObjectIdentifier(f"{OURS}.{last}"), value)
        builder = builder.add_extension(extension, critical=False)
    return builder


def leaf_like(model: x509.Certificate) -> x509.CertificateBuilder:
    builder = x509.CertificateBuilder()
    for extension in model.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder


class Impostor:
    """Shows `leaf` with a key of its own, signed by `ca` or by itself. Other requests get {}."""

    def __init__(
        self,
        folder: Path,
        leaf: x509.CertificateBuilder,
        answer: Callable[[Challenge], dict[str, object]],
        ca: tuple[x509.Name, Any] | None = None,
    ) -> None:
        self.answer = answer
        self.heard: list[bytes] = []  # the head of every request
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "impostor")])
        issuer, signer = ca or (name, key)
        now, day = datetime.now(UTC), timedelta(days=1)
        leaf = leaf.subject_name(name).issuer_name(issuer).public_key(key.public_key()).serial_number(1)
        certificate = leaf.not_valid_before(now - day).not_valid_after(now + day).sign(signer, hashes.SHA256())
        identity = folder / "impostor.pem"
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        identity.write_bytes(private + certificate.public_bytes(Encoding.PEM))
        self._key_log = folder / "impostor.keys"
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(identity)
        self._context.keylog_filename = str(self._key_log)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://localhost:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._accept_all, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    @property
    def has_heard_only_challenges(self) -> bool:
        """And at least one."""
        start = f"POST {PATH} ".encode()
        return {head.startswith(start) and b"authorization" not in head.lower() for head in self.heard} == {True}

    # One connection at a time, so that the last secret in the log is this one's.
    def _accept_all(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                plain, _ = self._listener.accept()
                with contextlib.suppress(OSError), self._context.wrap_socket(plain, server_side=True) as tls:
                    self._serve(tls)

    def _serve(self, tls: ssl.SSLSocket) -> None:
        with tls.makefile("rb") as stream:
            while head := b"".join(itertools.takewhile(lambda line: line != b"\r\n", stream)):
                self.heard.append(head)
                body = stream.read(http.Head.parse(head).content_length)
                reply = self.answer(self._read_challenge(body)) if PATH.encode() in head else {}
                tls.sendall(http.response(json.dumps(reply).encode()))

    def _read_challenge(self, body: bytes) -> Challenge:
        request = json.loads(body)
        secret = bytes.fromhex(re.findall(r"EXPORTER_SECRET \w+ (\w+)", self._key_log.read_text())[-1])
        context = decode(request["context"])
        exported = _export(secret, SERVER_LABEL, context)
        return Challenge(request, hashlib.sha512(decode(request["leaf"]) + context + exported).digest())
