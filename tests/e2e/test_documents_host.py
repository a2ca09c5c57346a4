"""What the host can see of documents, and what comes of its changing them."""

import json
import os
import random
import struct
import subprocess

import pytest
from helpers import assert_refused

from harness.documents import Collection, frames
from harness.polling import wait_until
from harness.sealed import SEALED_CHUNK_BYTES, Entry, OperatorStore, fields
from harness.units import KIB, MIB

APPS = ["librarian"]
CHUNKS = 8


def text(version):
    """Lines of 64 bytes, which name their chunk."""
    return b"".join(b"version %d, chunk %d".ljust(65) % (version, i) + b"\n" for i in range(CHUNKS) for _ in range(KIB))


def put(collection, name, data):
    """Returns the document's file."""
    folder = collection.server.data / "blobs"
    before = set(folder.iterdir())
    collection.put(name, data)
    (path,) = set(folder.iterdir()) - before
    return path


def split(sealed):
    return [sealed[start : start + SEALED_CHUNK_BYTES] for start in range(0, len(sealed), SEALED_CHUNK_BYTES)]


# Each spoils chunk 5, given the chunks of the document, of its last version, and of a twin in another collection.
TAMPERINGS = {
    "flipped": lambda now, old, twin: [*now[:5], now[5][:-20] + bytes([now[5][-20] ^ 1]) + now[5][-19:], *now[6:]],
    "reordered": lambda now, old, twin: [*now[:5], now[6], now[5], now[7]],
    "truncated": lambda now, old, twin: now[:5],
    "stale": lambda now, old, twin: [*now[:5], old[5], *now[6:]],
    "foreign": lambda now, old, twin: [*now[:5], twin[5], *now[6:]],
}


@pytest.mark.parametrize("how", TAMPERINGS)
def test_a_spoilt_chunk_is_an_error_that_names_the_document(server, how):
    notes = Collection(server, how).create()
    old = put(notes, "ledger", text(1)).read_bytes()
    twin = put(Collection(server, f"{how}-twin").create(), "ledger", text(2)).read_bytes()
    path = put(notes, "ledger", text(2))
    intact = path.read_bytes()
    path.write_bytes(b"".join(TAMPERINGS[how](split(intact), split(old), split(twin))))
    cause = "cannot read the document 'ledger': the host has"

    download = notes.ask("GET", "/documents/ledger")
    assert (download.is_whole, download.body, cause in download.cause) == (False, text(2)[: 5 * 64 * KIB], True)
    for framed in (notes.ask("GET", "/documents/ledger", format="frames"), notes.try_search("chunk")):
        *_, (kind, last) = frames(framed.body)
        assert (framed.is_whole, kind, cause in json.loads(last)["error"]) == (False, "E", True)
        assert (b"chunk 4" in framed.body, b"chunk 5" in framed.body) == (True, False)
    lines = notes.ask("POST", "/search", {"patterns": ["chunk"]})
    assert (lines.is_whole, cause in json.loads(lines.body.splitlines()[-1])["error"]) == (False, True)
    assert_refused(notes.try_search("chunk", report="counts"), 500, cause)
    assert_refused(notes.ask("GET", "/documents/ledger", offset=5 * 64 * KIB), 500, cause)
    notes.ask("PUT", "/grants/librarian").ok()
    assert_refused(
        server.try_call("librarian", "read", collection=how, name="ledger", offset=0, length=MIB), 500, cause
    )

    path.write_bytes(intact)
    assert notes.get("ledger") == text(2)


def test_curl_fails_on_a_download_that_breaks_off_and_a_lost_file_is_an_error(server):
    notes = Collection(server, "lost").create()
    path = put(notes, "ledger", text(1))
    os.truncate(path, 5 * SEALED_CHUNK_BYTES)
    url = f"{server.url}/v1/docs/lost/documents/ledger"
    curl = ["curl", "-sS", "--cacert", server.ca_file, "-H", f"Authorization: Bearer {server.admin_token}", url]
    assert subprocess.run(curl, capture_output=True, check=False).returncode == 18
    path.unlink()
    assert_refused(notes.ask("GET", "/documents/ledger"), 500, "the document 'ledger'")
    notes.remove("ledger")


def test_a_crash_keeps_what_was_acknowledged_sealed_and_leaves_no_litter(site):
    secrets = [random.Random(i).randbytes(12).hex() for i in range(3)]
    collection, name, contents = secrets
    notes = Collection(site.start(), collection).create()
    notes.put_many({name: contents.encode() * 100, "other": b"old"})
    token = notes.with_token("read").token
    kept = site.blobs
    unfinished = site.server.connect().send(notes.request("PUT", "/documents/other", contents.encode() * 50000)[:-1])
    wait_until(lambda: site.blobs != kept, "the upload has a file")
    site.kill("host")
    unfinished.close()
    stored = b"".join(path.read_bytes() for path in site.data.rglob("*") if path.is_file())
    assert [secret for secret in secrets if secret.encode() in stored] == []

    assert Collection(site.start(), collection, token).contents() == {name: contents.encode() * 100, "other": b"old"}
    assert site.blobs == kept
    opened = b"".join(key + entry.value for key, entry in OperatorStore(site.data).entries.items())
    assert (name.encode() in opened, token[-64:].encode() in opened, bytes.fromhex(token[-64:]) in opened) == (
        True,
        False,
        False,
    )


def test_forged_records_are_errors(site):
    server = site.start()
    notes = Collection(server, "notes").create()
    notes.put_many(dict.fromkeys("abcde", b"text"))
    Collection(server, "keyless").create()
    server.stop()
    store = OperatorStore(site.data)
    prefix = b"o" + fields(store.entries[b"cnotes"].value)["id"] + b"d"
    pack = store.entries[prefix + b"a"].value[:16]
    places = {b"a": (20, 18, 4), b"b": (20, 2**64 - 1, 2), b"c": (2**64 - 1, 2**63, 4), b"d": (2**40, 2**39, 4)}
    for name, place in places.items():
        store.entries[prefix + name] = Entry(pack + struct.pack("<QQQQ", *place, 0), b"")
    store.entries[prefix + b"f"] = Entry(b"short", b"")
    store.entries[prefix + b"g\xff"] = store.entries[prefix + b"e"]
    store.entries[b"ckeyless"] = Entry(b"", b"")
    store.forge()

    notes = Collection(site.start(), "notes")
    for name in "abcdfg":
        assert_refused(notes.try_search("text", prefix=name), 500, f"the document '{name}")
    assert_refused(notes.ask("GET", "/documents"), 500, "forged")
    assert_refused(Collection(site.server, "keyless").ask("GET", "/documents"), 500, "forged")
    assert notes.get("e") == b"text"


def test_the_operator_cannot_take_a_grant_by_copying_an_app_s_id(site):
    server = site.start()
    server.deploy("trusted", "librarian", site.tenant)
    server.deploy("copycat", "librarian")
    theirs = Collection(server, "notes", site.tenant.token).create()
    app_id = bytes.fromhex(theirs.ask("PUT", "/grants/trusted").ok()["app_id"])
    server.stop()
    store = OperatorStore(site.data)
    own_id = fields(store.entries[b"acopycat"].value)["id"]
    store.entries = {
        key.replace(own_id, app_id): Entry(entry.value.replace(own_id, app_id), entry.blob)
        for key, entry in store.entries.items()
    }
    store.forge()
    server = site.start()
    outcomes = [
        server.call(app, "browse", collection="other/notes", prefix="", after="") for app in ("trusted", "copycat")
    ]
    assert ("ok" in outcomes[0], "denied" in outcomes[1]["err"]) == (True, True)
