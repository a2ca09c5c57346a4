"""A certificate authority for local upstream servers."""

import ipaddress
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

LOCAL_NAMES = ("localhost", "127.0.0.1", "::1", "upstream.test", "*.upstream.test")


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


class Authority:
    """Keeps its own certificate, and those that it issues, in `folder`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Local CA {os.urandom(4).hex()}")
        certificate = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None), days=1)
        self.der = certificate.public_bytes(Encoding.DER)
        self.pem_file = folder / "ca.pem"
        self.pem_file.write_bytes(certificate.public_bytes(Encoding.PEM))

    def issue(
        self, names: Sequence[str] = LOCAL_NAMES, days: int = 1, claims: Mapping[str, bytes] | None = None
    ) -> Path:
        """A PEM file with a new key and its certificate, which expires in `days`: -1 gives one that has expired."""
        key = ec.generate_private_key(ec.SECP256R1())
        alternatives = x509.SubjectAlternativeName([_alternative_name(name) for name in names])
        certificate = self._sign(_name("Local upstream"), key, alternatives, days, claims)
        path = self._folder / f"{certificate.serial_number:x}.pem"
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        path.write_bytes(private + certificate.public_bytes(Encoding.PEM))
        return path

    def _sign(
        self,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        extension: x509.ExtensionType,
        days: int,
        claims: Mapping[str, bytes] | None = None,
    ) -> x509.Certificate:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + timedelta(days=days),
        )
        for oid, value in (claims or {}).items():
            builder = builder.add_extension(
                x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), value), critical=False
            )
        is_critical = isinstance(extension, x509.BasicConstraints)
        return builder.add_extension(extension, is_critical).sign(self._key, hashes.SHA256())
