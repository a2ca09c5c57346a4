"""An OpenID provider on loopback, with real keys."""

import base64
import functools
import json
import time
from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from harness import http
from harness.peer import Peer
from harness.upstream import Step, Upstream

AUDIENCE = "shop"


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _number(value: int, length: int = 0) -> str:
    return encode(value.to_bytes(length or (value.bit_length() + 7) // 8))


@functools.cache
def _rsa_key(bits: int) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, bits)


@dataclass(frozen=True)
class Key:
    id: str
    private: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

    @classmethod
    def p256(cls, key_id: str) -> "Key":
        return cls(key_id, ec.generate_private_key(ec.SECP256R1()))

    @classmethod
    def rsa(cls, key_id: str, bits: int = 2048) -> "Key":
        """All of one size are the same key, since making one is slow."""
        return cls(key_id, _rsa_key(bits))

    @property
    def algorithm(self) -> str:
        return "ES256" if isinstance(self.private, ec.EllipticCurvePrivateKey) else "RS256"

    @property
    def jwk(self) -> dict[str, str]:
        if isinstance(self.private, ec.EllipticCurvePrivateKey):
            point = self.private.public_key().public_numbers()
            return {"kty": "EC", "kid": self.id, "crv": "P-256", "x": _number(point.x, 32), "y": _number(point.y, 32)}
        numbers = self.private.public_key().public_numbers()
        return {"kty": "RSA", "kid": self.id, "n": _number(numbers.n), "e": _number(numbers.e)}

    def sign(self, payload: bytes, **header: object) -> str:
        """A member of the header that is None is left out."""
        members = _without_none({"alg": self.algorithm, "kid": self.id, **header})
        signed = f"{encode(json.dumps(members).encode())}.{encode(payload)}"
        if isinstance(self.private, ec.EllipticCurvePrivateKey):
            r, s = utils.decode_dss_signature(self.private.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
            return f"{signed}.{encode(r.to_bytes(32) + s.to_bytes(32))}"
        return f"{signed}.{encode(self.private.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def _without_none(members: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


class Provider:
    """Serves `jwks` as it is at the time of each request, after the steps in `first`."""

    def __init__(self, upstream: Upstream, *first: Step, realm: str = "realm") -> None:
        self.ec, self.rsa = Key.p256("ec"), Key.rsa("rsa")
        self.jwks: dict[str, Any] = {"keys": [self.ec.jwk, self.rsa.jwk]}
        self.keys_route = upstream.route(*first, self._send_keys, path=f"/{realm}/keys")
        self.issuer = self.keys_route.url.removesuffix("/keys")
        document = json.dumps({"issuer": self.issuer, "jwks_uri": self.keys_route.url}).encode()
        self.discovery_route = upstream.route(
            http.response(document), path=f"/{realm}/.well-known/openid-configuration"
        )

    async def _send_keys(self, peer: Peer) -> None:
        await peer.send(http.response(json.dumps(self.jwks).encode()))

    @property
    def fetches(self) -> int:
        return len(self.keys_route.requests)

    def claims(self, **claims: object) -> bytes:
        """Valid ones unless `claims` say otherwise. One that is None is left out."""
        usual = {"iss": self.issuer, "aud": AUDIENCE, "sub": "ada", "exp": int(time.time()) + 600}
        return json.dumps(_without_none({**usual, **claims})).encode()

    def token(self, **claims: object) -> str:
        return self.ec.sign(self.claims(**claims))

    def permissions(self, oidc: dict[str, str] | None = None, **members: object) -> str:
        """For a deploy. Every function needs a valid token unless `members` say otherwise."""
        provider = {"issuer": self.issuer, "audience": AUDIENCE, **(oidc or {})}
        return json.dumps(_without_none({"version": 1, "oidc": provider, "default_policy": "authenticated", **members}))
