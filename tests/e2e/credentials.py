"""Certificates and keys as an owner brings them: a leaf, an intermediate, and a root that stays behind."""

import functools
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness import http


def p256():
    return ec.generate_private_key(ec.SECP256R1())


@functools.cache
def rsa_key(bits=2048):
    return rsa.generate_private_key(65537, bits)


@dataclass(frozen=True)
class Credential:
    key: object
    chain: list

    @property
    def leaf_der(self):
        return self.chain[0].public_bytes(Encoding.DER)

    def chain_bytes(self, encoding=Encoding.PEM):
        return b"".join(certificate.public_bytes(encoding) for certificate in self.chain)

    def key_bytes(self, encoding=Encoding.PEM, form=PrivateFormat.PKCS8):
        return self.key.private_bytes(encoding, form, NoEncryption())

    @property
    def bundle(self):
        return self.chain_bytes() + self.key_bytes()


def _sign(subject, key, issuer, days, *extensions):
    now = datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
    builder = x509.CertificateBuilder(
        issuer_name=issuer.chain[0].subject if issuer else name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=2),
        not_valid_after=now + timedelta(days=days),
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(issuer.key if issuer else key, hashes.SHA256())


def _authority(name, issuer=None):
    key = p256()
    return Credential(key, [_sign(name, key, issuer, 90, x509.BasicConstraints(ca=True, path_length=None))])


ROOT = _authority("Public root")
INTERMEDIATE = _authority("Public intermediate", ROOT)


def intermediate(depth):
    """A CA so far below the root, with those between."""
    issuer = INTERMEDIATE
    for number in range(1, depth):
        below = _authority(f"Intermediate {number}", issuer)
        issuer = Credential(below.key, below.chain + issuer.chain)
    return issuer


def issue(*names, key=None, days=30, usage=None, intermediates=1, padding=0):
    """`padding` is the size of an extension that means nothing."""
    key = key or p256()
    extensions = [x509.SubjectAlternativeName([x509.DNSName(name) for name in names])]
    extensions += [x509.ExtendedKeyUsage([usage])] if usage else []
    extensions += [x509.UnrecognizedExtension(x509.ObjectIdentifier("2.999.1"), bytes(padding))] if padding else []
    issuer = intermediate(intermediates)
    return Credential(key, [_sign(names[0], key, issuer, days, *extensions), *issuer.chain])


def self_signed(subject):
    key = p256()
    return Credential(key, [_sign(subject, key, None, 30)])


def put(server, app, item, body=b"", tenant=None):
    """`item` is such as hosts/NAME."""
    return server.exchange(http.request("PUT", f"/v1/apps/{app}/{item}", body, server.authorization(tenant)))
