"""A tenant's credentials, derived as docs/http-api.md says and independently of the product's own code."""

import hashlib
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def _derive(secret: bytes, info: bytes) -> bytes:
    return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(secret)


@dataclass(frozen=True)
class Tenant:
    name: str
    secret: bytes

    @property
    def secret_text(self) -> str:
        """What the tenant's secret file holds."""
        return f"cloister-secret-{self.secret.hex()}"

    @property
    def token(self) -> str:
        proof = _derive(self.secret, b"cloister tenant token v1")
        recovery = X25519PrivateKey.from_private_bytes(_derive(self.secret, b"cloister tenant recovery v1"))
        return f"cloister-tenant-{proof.hex()}{recovery.public_key().public_bytes_raw().hex()}"

    @property
    def id(self) -> str:
        return hashlib.sha256(self.token.encode()).hexdigest()
