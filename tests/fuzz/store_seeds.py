"""Seeds for `records`: what a real server stores, under the names that stored.c asks for."""

import json
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding

from harness import filer, paths
from harness.documents import Collection, batch
from harness.filer import Step
from harness.sealed import HEADER_PAGE, Entry, OperatorStore, fields, read_pages
from harness.server import Server
from tests.e2e import credentials
from tests.fuzz.inputs import SEPARATOR, prefixed, seed, words

HAS_BLOB, IS_LAST, IS_CHILD, LEVEL = 1, 2, 4, 8
TREE, APPS, COLLECTIONS, UPLOAD = range(4)
ROOT = [40, 0, 0, 1, 0, 0, 0, 0, 0]  # how many pages it has had, and its size
PERMISSIONS = {
    "version": 1,
    "oidc": {"issuer": "https://id.test", "audience": "shop", "roles_claim": "roles"},
    "default_policy": "authenticated",
    "functions": {"run": {"policy": "role", "roles": ["clerk"]}},
}
Entries = dict[bytes, Entry]


def _leaf(entries: Entries) -> list[bytes]:
    parts = []
    for key, entry in sorted(entries.items()):
        flags = (HAS_BLOB if entry.blob else 0) | (IS_LAST if key == max(entries) else 0)
        parts += [bytes([flags]) + key, entry.blob + entry.value]
    return parts


def _store(use: int, *parts: bytes) -> bytes:
    return seed([0, use, *ROOT], *parts)


def _read(server: Server) -> Entries:
    """Compiled code is made to look current to the target, whose engine has a name of zeros."""
    entries = OperatorStore(server.data).entries
    for key, entry in entries.items():
        if key[:1] == b"d" and key[17:] == b"c":
            entries[key] = Entry(entry.value.replace(fields(entry.value)["engine"], bytes(32)), entry.blob)
    return entries


def _guest_records(entries: Entries) -> Entries:
    """What other guests than `filer` would store."""
    app = fields(entries[b"aapp"].value)
    row = prefixed(b"user", b"ada", b"roles", prefixed(b"admin"))
    records = {
        b"k\0key": b"41",
        b"rd": row,
        b"rp\0\0\0\0": row,
        b"ruada": words(0),
        b"x": prefixed(b"code_hash", app["code_hash"], b"list", words(1) + prefixed(b"claim")),
        b"ykey": prefixed(b"kind", words(1, 0), b"guarded", words(0, 0), b"material", bytes(32)),
    }
    return {b"d" + app["id"] + key: Entry(value, b"") for key, value in records.items()}


def _fill(server: Server) -> Iterator[bytes]:
    server.deploy(
        "app", paths.guest("filer"), access="public", allow_host="*.example.test:8443", set="MODE=quick", fuel=10**9
    )
    make = Step("mkdir", "folder"), Step("open", "folder/file", "wc"), Step("write", size=20)
    filer.run(server, "app", *make, Step("symlink", "link", "folder/file"))
    server.cli("secret", "set", "app", "KEY", stdin="value").check_returncode()
    server.manage("POST", "/v1/apps/app/tokens", {"label": "first"}).ok()
    entries = _read(server)
    yield _store(APPS, *_leaf(entries | _guest_records(entries)))

    server.deploy(
        "app", paths.guest("filer"), permissions=json.dumps(PERMISSIONS), owner="ada", require_caller="07" * 32
    )
    yield _store(APPS, *_leaf(_read(server)))
    credential = credentials.issue("app.example.test")
    credentials.put(server, "app", "hosts/app.example.test", credential.bundle).ok()
    credentials.put(server, "app", "client-certs/peer.test", credential.bundle).ok()
    yield _store(APPS, *_leaf(_read(server)))
    yield seed([1], credential.bundle)
    yield seed([1], credential.chain_bytes(Encoding.DER) + credential.key_bytes(Encoding.DER))

    notes = Collection(server, "notes").create()
    notes.put_many({"empty": b"", "one": b"first\n", "two": b"second\n"})
    notes.put("zone", b"by itself\n")
    notes.ask("PUT", "/grants/app").ok()
    notes.with_token("read")
    leaf = _leaf({key: entry for key, entry in _read(server).items() if key[:1] in b"co"})
    yield _store(COLLECTIONS, *leaf)
    yield seed([0, UPLOAD, 4], batch([("one", b"again"), ("new", b"")]) + SEPARATOR + seed(ROOT, *leaf))


def records() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        yield from _fill(server)
        server.apps(server.add_tenant("acme"))
        pages = read_pages(server.data)
        yield from (seed([1], pages[space, page]) for space, page in pages if page == HEADER_PAGE)
    leaves = [_leaf({key + b"1": Entry(b"v", b""), key + b"2": Entry(b"", bytes(56))}) for key in (b"a", b"k", b"z")]
    yield _store(TREE, *leaves[0])
    inner = [bytes([IS_CHILD]), b"\0", bytes([IS_CHILD | IS_LAST | LEVEL]) + b"k", b"\1"]
    right = [bytes([IS_CHILD | IS_LAST | LEVEL]) + b"z", b"\2"]
    top = [bytes([IS_CHILD]), b"\3", bytes([IS_CHILD | IS_LAST | 2 * LEVEL]) + b"z", b"\4"]
    yield _store(TREE, *leaves[0], *leaves[1], *leaves[2], *inner)
    yield _store(TREE, *leaves[0], *leaves[1], *leaves[2], *inner, *right, *top)
    yield seed([1], b"".join(struct.pack("<HH", 900, 24) + bytes([n]) * 924 for n in range(5)))
    terms = b"has_state", words(1, 0), b"private_hosts", b"db.test:1\n", b"weight", words(2, 0)
    tenant = Entry(prefixed(b"id", bytes(32), b"space", words(99, 0), *terms), b"")
    yield seed([2, *ROOT], *_leaf({b"n" + bytes(32): Entry(words(99, 0), b""), b"tacme": tenant}))
