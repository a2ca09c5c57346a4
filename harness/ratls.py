"""A client for RA-TLS version 2, written from the protocol and sharing nothing with the product's own code."""

import base64
import hashlib
import json
import os
import select
import socket
import struct
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from OpenSSL import SSL

from harness import http
from harness.client import Reply, call_request, dial
from harness.polling import PATIENCE_S
from harness.units import KIB

PATH = "/__privasys/attest"
SERVER_LABEL = b"EXPORTER-privasys-ratls-attest-v2"
CLIENT_LABEL = SERVER_LABEL + b"-client"
ARC = "1.3.6.1.4.1.65230"
OURS = "1.2.840.113556.1.8000.2554.23817.40962.51331.19074.41190.7415023.9021553"
APP_ID, CODE_HASH, APP_NAME = f"{ARC}.4.1", f"{ARC}.4.2", f"{OURS}.3"
# Parts of an SGX quote of version 3.
MRENCLAVE, MRSIGNER, REPORT_DATA, SIGNED = slice(112, 144), slice(176, 208), slice(368, 432), slice(0, 432)
SIGNATURE = slice(436, 500)


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def key_hash(leaf: x509.Certificate) -> bytes:
    return hashlib.sha256(leaf.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()


def report_data(leaf: x509.Certificate, binding: bytes) -> bytes:
    return hashlib.sha512(key_hash(leaf) + binding).digest()


def quote_time() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%MZ}"


def claims_of(leaf: x509.Certificate) -> dict[str, bytes]:
    values = (extension.value for extension in leaf.extensions)
    return {value.oid.dotted_string: value.value for value in values if isinstance(value, x509.UnrecognizedExtension)}


def resigned(simulated_quote: bytes, data: bytes) -> bytes:
    """The same quote for other report data. The development key's secret is the number 1."""
    quote = bytearray(simulated_quote)
    quote[REPORT_DATA] = data
    signature = ec.derive_private_key(1, ec.SECP256R1()).sign(bytes(quote[SIGNED]), ec.ECDSA(hashes.SHA256()))
    quote[SIGNATURE] = b"".join(half.to_bytes(32) for half in decode_dss_signature(signature))
    return bytes(quote)


def context_for(ca_file: Path, identity: Path | None = None) -> SSL.Context:
    """Checks the chain, to a CA that may be an intermediate, and not the name. `identity` holds a key and its leaf."""
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    context.load_verify_locations(str(ca_file))
    context.set_verify(SSL.VERIFY_PEER)
    store = context.get_cert_store()
    assert store
    store.set_flags(0x80000)  # X509_V_FLAG_PARTIAL_CHAIN
    if identity:
        context.use_certificate_file(str(identity))
        context.use_privatekey_file(str(identity))
    return context


class AttestingClient:
    """One connection, made under the server name `name`."""

    def __init__(self, port: int, context: SSL.Context, name: str | None, session: SSL.Session | None = None) -> None:
        self._socket = dial(port)
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", int(PATIENCE_S), 0))
        self._input = b""
        self.tls = SSL.Connection(context, self._socket)
        if name:
            self.tls.set_tlsext_host_name(name.encode())
        if session:
            self.tls.set_session(session)
        self.states: list[bytes] = []
        self.tls.set_info_callback(lambda tls, _where, _status: self.states.append(tls.get_state_string()))
        self.tls.set_connect_state()
        self.tls.do_handshake()
        leaf = self.tls.get_peer_certificate(as_cryptography=True)
        assert leaf
        self.leaf = leaf
        self.claims = claims_of(leaf)

    @property
    def is_resumed(self) -> bool:
        return not any(b"read server certificate" in state for state in self.states)

    def close(self) -> None:
        self._socket.close()

    def send(self, request: bytes) -> None:
        self.tls.sendall(request)

    def read_reply(self) -> Reply:
        while http.HEAD_END not in self._input:
            self._input += self.tls.recv(64 * KIB)
        raw, _, self._input = self._input.partition(http.HEAD_END)
        head = http.Head.parse(raw)
        while len(self._input) < head.content_length:
            self._input += self.tls.recv(64 * KIB)
        body, self._input = self._input[: head.content_length], self._input[head.content_length :]
        return Reply(head, body)

    def exchange(self, request: bytes) -> Reply:
        self.send(request)
        return self.read_reply()

    def try_call(self, app: str, function: str, /, **arguments: object) -> Reply:
        return self.exchange(call_request(app, function, **arguments))

    def has_input(self) -> bool:
        return bool(select.select([self._socket], [], [], 0)[0])

    def ends_cleanly(self) -> bool:
        """Waits for what the server sends next, and says whether that is close_notify."""
        try:
            self.tls.recv(1)
        except SSL.ZeroReturnError:
            return True
        return False

    def post(self, **message: object) -> None:
        self.send(http.request("POST", PATH, json.dumps({"v": 2, **message}).encode()))

    def ask(self, mode: str) -> bytes:
        """Sends a request for a quote, and returns its context."""
        context = os.urandom(32)
        extra = {"context": encode(context)} if mode == "challenge" else {}
        self.post(mode=mode, leaf=encode(key_hash(self.leaf)), **extra)
        return context

    def bind(self, context: bytes, label: bytes = SERVER_LABEL) -> bytes:
        return context + self.tls.export_keying_material(label, 32, context)

    def attest(self, mode: str = "challenge") -> Any:
        """The server's reply with its quote decoded, once that is known to be bound to this connection's leaf."""
        context = self.ask(mode)
        reply = self.read_reply().ok()
        reply["quote"] = decode(reply["quote"])
        binding = self.bind(context) if mode == "challenge" else reply["quote_time"].encode()
        assert (reply["v"], reply["mode"], reply["tee"]) == (2, mode, "sgx")
        assert reply["quote"][REPORT_DATA] == report_data(self.leaf, binding)
        return reply

    def present(self, context: str, quote: bytes) -> Reply:
        evidence = {"tee": "sgx", "quote": encode(quote), "gpu_evidence": None, "quote_time": quote_time()}
        self.post(mode="present", context=context, **evidence)
        return self.read_reply()
