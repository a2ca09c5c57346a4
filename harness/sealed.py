"""Reads the operator's own store from a data folder, as docs/storage.md says and without the product's code."""

import contextlib
import hashlib
import os
import sqlite3
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from harness.units import KIB

TENANTS_SPACE, OPERATOR_SPACE = 1, 2
HEADER_PAGE, ROOT_PAGE, FIRST_TREE_PAGE = 0, 1, 16
HAS_BLOB = 0x8000
SEALED_CHUNK_BYTES = 64 * KIB + 16

Pages = dict[tuple[int, int], bytes]  # by space and page


@contextlib.contextmanager
def database(data: Path) -> Iterator[sqlite3.Connection]:
    """Commits at the end. The server may be running."""
    with contextlib.closing(sqlite3.connect(data / "store.db")) as connection, connection:
        yield connection


def read_pages(data: Path) -> Pages:
    with database(data) as connection:
        return {(space, page): sealed for space, page, sealed in connection.execute("SELECT * FROM pages")}


def _derive(parent: bytes, purpose: str, context: bytes = b"") -> bytes:
    info = struct.pack("<I", len(purpose)) + purpose.encode() + context
    return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(parent)


def _decrypt(key: bytes, nonce: int, sealed: bytes, bound: bytes = b"") -> bytes:
    return AESGCM(key).decrypt(nonce.to_bytes(12, "little"), sealed, bound)


def _open_envelope(key: bytes, purpose: str, sealed: bytes) -> bytes:
    return _decrypt(_derive(key, purpose, sealed[:32]), 0, sealed[32:])


def fields(record: bytes) -> dict[str, bytes]:
    parts = []
    while record:
        end = 4 + int.from_bytes(record[:4], "little")
        parts.append(record[4:end])
        record = record[end:]
    return {name.decode(): value for name, value in zip(parts[::2], parts[1::2], strict=True)}


@dataclass(frozen=True)
class Entry:
    value: bytes
    blob: bytes  # its reference, or empty


class OperatorStore:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._pages = read_pages(data)
        token = (data / "admin.token").read_bytes().strip()
        wrapping = _derive(hashlib.sha256(b"cloister token key v1\n" + token).digest(), "admin")
        wrapped = fields(self._pages[TENANTS_SPACE, HEADER_PAGE])["admin"]
        self._key = _derive(_open_envelope(wrapping, "store's key", wrapped), "the operator's state")
        root = _open_envelope(self._key, "store's root", self._pages[OPERATOR_SPACE, ROOT_PAGE])
        self.version, _, self.used_bytes, top = struct.unpack("<QQQ24s", root)
        self.levels = 0
        self.entries: dict[bytes, Entry] = {}
        self.unreachable_pages = {page for space, page in self._pages if space == OPERATOR_SPACE and page > ROOT_PAGE}
        if any(top):
            self._visit(top)

    def _visit(self, reference: bytes) -> None:
        page, tag = struct.unpack("<Q16s", reference)
        self.unreachable_pages.remove(page)
        sealed = self._pages[OPERATOR_SPACE, page]
        salt, nonce = struct.unpack_from("<16sQ", sealed)
        plain = _decrypt(_derive(self._key, "pages", salt), nonce, sealed[24:] + tag, reference[:8])
        length, level = struct.unpack_from("<II", plain)
        self.levels = max(self.levels, level + 1)
        rest = plain[8 : 8 + length]
        while rest:
            key_length, flagged = struct.unpack_from("<HH", rest)
            middle, end = 4 + key_length, 4 + key_length + (flagged & ~HAS_BLOB)
            key, value, rest = rest[4:middle], rest[middle:end], rest[end:]
            if level:
                self._visit(value)
            else:
                self.entries[key] = Entry(value[56:], value[:56]) if flagged & HAS_BLOB else Entry(value, b"")

    def forge(self) -> None:
        """Writes `entries` back as one leaf, as whoever has the key can while the server is stopped."""
        body = b"".join(
            struct.pack("<HH", len(key), len(entry.blob + entry.value) | (HAS_BLOB if entry.blob else 0))
            + key
            + entry.blob
            + entry.value
            for key, entry in sorted(self.entries.items())
        )
        page, salt = struct.pack("<Q", FIRST_TREE_PAGE), os.urandom(32)
        plain = struct.pack("<II", len(body), 0) + body
        leaf = AESGCM(_derive(self._key, "pages", salt[:16])).encrypt(bytes(12), plain, page)
        root = struct.pack("<QQQ", self.version, FIRST_TREE_PAGE, self.used_bytes) + page + leaf[-16:]
        sealed_root = salt + AESGCM(_derive(self._key, "store's root", salt)).encrypt(bytes(12), root, b"")
        with database(self._data) as connection:
            for number, sealed in [(ROOT_PAGE, sealed_root), (FIRST_TREE_PAGE, salt[:16] + bytes(8) + leaf[:-16])]:
                connection.execute("REPLACE INTO pages VALUES (?, ?, ?)", (OPERATOR_SPACE, number, sealed))

    def read_blob(self, entry: Entry) -> bytes:
        name, key, _ = struct.unpack("<16s32sQ", entry.blob)
        sealed = (self._data / "blobs" / name.hex()).read_bytes()
        starts = range(0, len(sealed), SEALED_CHUNK_BYTES)
        return b"".join(_decrypt(key, i, sealed[start : start + SEALED_CHUNK_BYTES]) for i, start in enumerate(starts))
