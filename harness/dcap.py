"""A stand-in for Intel: a PKI of the same shape under a root of its own, and the quotes and collateral that go with it.

Change a `Maker`'s fields, then ask it for a quote and collateral. Everything is properly signed, so only the change can
be what a verifier objects to.
"""

import hashlib
import json
import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

INTEL_VENDOR_ID = bytes.fromhex("939a7233f79c4ca9940a0db3957f0607")
SGX_ARC = bytes.fromhex("2a864886f84d010d01")
FMSPC = bytes.fromhex("00a067110000")
QE_SIGNER = bytes(range(32))
NAMES = {
    "root": "Intel SGX Root CA",
    "ca": "Intel SGX PCK Processor CA",
    "pck": "Intel SGX PCK Certificate",
    "signer": "Intel SGX TCB Signing",
}
ISSUERS = {"root": "root", "ca": "root", "pck": "ca", "signer": "root"}
SERIALS = {role: serial for serial, role in enumerate(NAMES, start=100)}


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def sign(key: ec.EllipticCurvePrivateKey, message: bytes) -> bytes:
    return b"".join(half.to_bytes(32) for half in decode_dss_signature(key.sign(message, ec.ECDSA(hashes.SHA256()))))


def sgx_report(flags: int, mrenclave: bytes, mrsigner: bytes, product: int, svn: int, data: bytes) -> bytes:
    return struct.pack("<48xQ8x32s32x32s96xHH60x64s", flags, mrenclave, mrsigner, product, svn, data)


def _der(tag: int, contents: bytes) -> bytes:
    size = len(contents)
    digits = size.to_bytes((size.bit_length() + 7) // 8)
    return bytes([tag]) + (bytes([size]) if size < 128 else bytes([0x80 + len(digits)]) + digits) + contents


def _entry(arc: bytes, last: int, value: bytes) -> bytes:
    return _der(0x30, _der(6, arc + bytes([last])) + value)


def _level(status: str, advisories: list[str], **tcb: Any) -> dict[str, Any]:
    return {"tcb": tcb, "tcbDate": "2024-03-13T00:00:00Z", "tcbStatus": status, "advisoryIDs": advisories}


def _version_levels(advisory: str) -> list[dict[str, Any]]:
    return [
        _level("UpToDate", [], isvsvn=8),
        _level("OutOfDate", [advisory], isvsvn=6),
        _level("Revoked", [], isvsvn=4),
    ]


def _platform_level(svn: int, status: str, *advisories: str) -> dict[str, Any]:
    components = [{"svn": svn}] * 16
    return _level(status, list(advisories), sgxtcbcomponents=components, pcesvn=svn, tdxtcbcomponents=components)


@dataclass
class Maker:
    is_tdx: bool = False
    now: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    keys: dict[str, ec.EllipticCurvePrivateKey] = field(default_factory=lambda: {role: new_key() for role in NAMES})
    names: dict[str, str] = field(default_factory=lambda: dict(NAMES))
    authorities: tuple[str, ...] = ("root", "ca")
    # Each of these is a role from NAMES. The last two may also be root_crl, ca_crl, tcb_info or qe_identity.
    revoked: str = ""
    expired: str = ""
    premature: str = ""
    # Versions from 200 are UpToDate, 150 SWHardeningNeeded, 120 ConfigurationNeeded, 100 OutOfDate and 50 Revoked.
    components: bytes = bytes([200] * 16)
    pce_svn: int = 200
    tdx_components: bytes = bytes([200] * 14)
    # Versions from 8 are UpToDate, 6 OutOfDate and 4 Revoked.
    qe_svn: int = 8
    module_svn: int = 8
    module_major: int = 1
    module_signer: bytes = bytes(48)
    module_attributes: int = 0
    td_attributes: int = 1 << 28
    flags: int = 0x05
    qe_flags: int = 0x15
    measurement: bytes = bytes([7] * 32)
    tcb_info: dict[str, Any] = field(default_factory=dict)  # members to replace
    qe_identity: dict[str, Any] = field(default_factory=dict)

    @property
    def root_pin(self) -> bytes:
        public = self.keys["root"].public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return hashlib.sha256(public).digest()

    def quote(self, report_data: bytes = bytes(64)) -> bytes:
        key = new_key()
        point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)[1:]
        auth = bytes(range(32))
        vouched = hashlib.sha256(point + auth).digest()
        qe = sgx_report(self.qe_flags, bytes(32), QE_SIGNER, 1, self.qe_svn, vouched)
        chain = self._chain("pck", "ca", "root").encode() + b"\0"
        proof = qe + sign(self.keys["pck"], qe) + struct.pack("<H32sHI", 32, auth, 5, len(chain)) + chain
        if self.is_tdx:
            versions = bytes([self.module_svn, self.module_major]) + self.tdx_components
            module = struct.pack("<16s48x48sQ", versions, self.module_signer, self.module_attributes)
            report = module + struct.pack("<Q8x48s336x64s", self.td_attributes, self.measurement, report_data)
            signed = struct.pack("<HHI4x16s20x", 4, 2, 0x81, INTEL_VENDOR_ID) + report
            proof = struct.pack("<HI", 6, len(proof)) + proof
        else:
            report = sgx_report(self.flags, self.measurement, bytes(32), 0, 0, report_data)
            signed = struct.pack("<HH8x16s20x", 3, 2, INTEL_VENDOR_ID) + report
        rest = sign(key, signed) + point + proof
        return signed + struct.pack("<I", len(rest)) + rest

    def collateral(self) -> dict[str, str]:
        parts = {"root_ca_crl": self._crl("root"), "pck_crl": self._crl("ca")}
        parts["pck_crl_issuer_chain"] = self._chain("ca", "root")
        for name, members in (("tcb_info", self._tcb_info()), ("qe_identity", self._qe_identity())):
            issued, expires = (f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in self._period(name))
            common = {"issueDate": issued, "nextUpdate": expires, "tcbEvaluationDataNumber": 17}
            parts[name] = json.dumps(common | members | getattr(self, name))
            parts[f"{name}_signature"] = sign(self.keys["signer"], parts[name].encode()).hex()
            parts[f"{name}_issuer_chain"] = self._chain("signer", "root")
        return parts

    def certificate(self, role: str) -> x509.Certificate:
        issuer = ISSUERS[role]
        public = self.keys[role].public_key()
        builder = x509.CertificateBuilder(
            self._name(issuer), self._name(role), public, SERIALS[role], *self._period(role)
        ).add_extension(x509.BasicConstraints(role in self.authorities, None), critical=True)
        if role == "pck":
            oid = x509.ObjectIdentifier("1.2.840.113741.1.13.1")
            builder = builder.add_extension(x509.UnrecognizedExtension(oid, self._sgx_extension()), critical=False)
        return builder.sign(self.keys[issuer], hashes.SHA256())

    def _name(self, role: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, self.names[role])])

    def _period(self, part: str) -> tuple[datetime, datetime]:
        middle = self.now + timedelta(days=2) * ((part == self.premature) - (part == self.expired))
        middle = middle.replace(tzinfo=None)
        return middle - timedelta(days=1), middle + timedelta(days=1)

    def _chain(self, *roles: str) -> str:
        return "".join(self.certificate(role).public_bytes(Encoding.PEM).decode() for role in roles)

    def _crl(self, issuer: str) -> str:
        start, end = self._period(f"{issuer}_crl")
        builder = x509.CertificateRevocationListBuilder(self._name(issuer), start, end)
        builder = builder.add_extension(x509.CRLNumber(1), critical=False)
        for serial in [1] + ([SERIALS[self.revoked]] if ISSUERS.get(self.revoked) == issuer else []):
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, start).build())
        return builder.sign(self.keys[issuer], hashes.SHA256()).public_bytes(Encoding.DER).hex()

    def _sgx_extension(self) -> bytes:
        versions = [_der(2, svn.to_bytes(svn.bit_length() // 8 + 1)) for svn in [*self.components, self.pce_svn]]
        versions.append(_der(4, self.components))
        tcb = b"".join(_entry(SGX_ARC + b"\2", last, value) for last, value in enumerate(versions, start=1))
        values = [_der(4, bytes(16)), _der(0x30, tcb), _der(4, bytes(2)), _der(4, FMSPC), _der(10, b"\0")]
        return _der(0x30, b"".join(_entry(SGX_ARC, last, value) for last, value in enumerate(values, start=1)))

    def _tcb_info(self) -> dict[str, Any]:
        module = {"mrsigner": "00" * 48, "attributes": "00" * 8, "attributesMask": "FF" * 8}
        return {
            "id": "TDX" if self.is_tdx else "SGX",
            "version": 3,
            "fmspc": FMSPC.hex().upper(),
            "pceId": "0000",
            "tcbType": 0,
            "tdxModule": module,
            "tdxModuleIdentities": [module | {"id": "TDX_01", "tcbLevels": _version_levels("SA-MODULE")}],
            "tcbLevels": [
                _platform_level(200, "UpToDate"),
                _platform_level(150, "SWHardeningNeeded", "SA-1"),
                _platform_level(120, "ConfigurationNeeded", "SA-2"),
                _platform_level(100, "OutOfDate", "SA-1", "SA-QE"),
                _platform_level(50, "Revoked"),
            ],
        }

    def _qe_identity(self) -> dict[str, Any]:
        return {
            "id": "TD_QE" if self.is_tdx else "QE",
            "version": 2,
            "miscselect": "00000000",
            "miscselectMask": "FFFFFFFF",
            "attributes": "11" + "00" * 15,
            "attributesMask": "FB" + "FF" * 7 + "00" * 8,
            "mrsigner": QE_SIGNER.hex().upper(),
            "isvprodid": 1,
            "tcbLevels": _version_levels("SA-QE"),
        }
