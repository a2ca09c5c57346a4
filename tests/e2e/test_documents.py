"""Collections and documents, through their routes."""

import itertools
import random
import subprocess

import pytest
from helpers import assert_refused, within_budget

from harness import http
from harness.documents import Collection, batch, frames, read_chunks
from harness.polling import wait_until
from harness.units import KIB, MIB

SERVER_OPTIONS = {"memory": "40M"}
NAMES = (f"notes-{i}" for i in itertools.count())
CHUNK = 64 * KIB


@pytest.fixture
def notes(server):
    """A new collection. Its blobs must go with it."""
    collection = Collection(server, next(NAMES)).create()
    yield collection
    collection.ask("DELETE")
    wait_for_blobs(server, 0)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def wait_for_blobs(server, count):
    wait_until(lambda: len(list((server.data / "blobs").iterdir())) == count, f"there are {count} blobs")


def disk_used(server, tenant=None):
    return server.manage("GET", "/v1/state", tenant=tenant).ok()["disk_used_bytes"]


def test_a_collection_is_made_once_and_one_of_the_same_name_starts_afresh(server, notes):
    notes.put("a", b"text")
    first = notes.ask("PUT").ok()
    assert (first.pop("created"), notes.sizes()) == (False, {"a": 4})
    assert first in server.manage("GET", "/v1/docs").ok()["collections"]
    assert notes.ask("DELETE").ok() == {"removed": notes.name}
    assert_refused(notes.ask("GET", "/documents"), 404, notes.name)
    second = notes.ask("PUT").ok()
    assert (second["created"], second["id"] != first["id"], notes.sizes()) == (True, True, {})
    assert_refused(Collection(server, "Not.This").ask("PUT"), 400, "cannot be the name of a collection")


@pytest.mark.parametrize("size", [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 5 * CHUNK])
def test_a_document_comes_back_until_it_is_removed(server, notes, size):
    data = noise(size)
    assert notes.put("a/b", b"old") == {"name": "a/b", "bytes": 3, "replaced": False}
    assert notes.put("a/b", data) == {"name": "a/b", "bytes": size, "replaced": True}
    assert notes.get("a/b") == data
    *pieces, last = frames(notes.get("a/b", format="frames"))
    assert (b"".join(piece for _, piece in pieces), last) == (data, ("S", b'{"bytes":%d}' % size))
    notes.remove("a/b")
    for method in ("GET", "DELETE"):
        assert_refused(notes.ask(method, "/documents/a/b"), 404, "no document 'a/b'")
    wait_for_blobs(server, 0)


def test_any_range_can_be_read(notes):
    documents = {"before": noise(1000), "it": noise(3 * CHUNK, 1), "later": noise(1000, 2)}
    notes.put_many(documents)
    edges = [0, 1, CHUNK - 1000, CHUNK, 2 * CHUNK + 1, 3 * CHUNK, 2**64 - 1]
    for offset, length in itertools.product(edges, edges):
        assert notes.get("it", offset=offset, length=length) == documents["it"][offset:][:length]
    assert notes.ask("GET", "/documents/it", length=1).head.get("Cloister-Document-Bytes") == str(3 * CHUNK)


def test_a_connection_goes_on_after_a_streamed_reply_and_after_head(server, notes):
    notes.put("a", noise(2 * CHUNK))
    connection = server.connect().send(b"".join(notes.request(m, "/documents/a") for m in ("GET", "HEAD", "GET")))
    assert read_chunks(connection, connection.read_reply()).whole() == noise(2 * CHUNK)
    assert connection.read_reply().head.get("Cloister-Document-Bytes") == str(2 * CHUNK)
    assert read_chunks(connection, connection.read_reply()).whole() == noise(2 * CHUNK)
    assert_refused(server.exchange(notes.request("GET", "/documents/a").replace(b"/1.1", b"/1.0")), 400, "HTTP/1.1")


def test_curl_uploads_from_a_pipe_and_downloads(server, notes):
    url = f"{server.url}/v1/docs/{notes.name}/documents/piped"
    curl = ["curl", "-sSf", "--cacert", server.ca_file, "-H", f"Authorization: Bearer {server.admin_token}", url]
    subprocess.run([*curl, "-T", "-"], input=noise(MIB), check=True, capture_output=True)
    assert subprocess.run(curl, check=True, capture_output=True).stdout == noise(MIB)


def test_names_are_any_printable_text_and_lists_page_in_byte_order(notes):
    names = ["a", "a b+c%20?", "a/b", "a/c", "ab", 'q"\\', "../up", "é", "🔑" * 256]
    for name in names:
        notes.put(name, name.encode())
    in_order = sorted(names, key=str.encode)
    assert list(notes.contents().items()) == [(name, name.encode()) for name in in_order]
    assert list(notes.sizes(limit=2)) == in_order
    assert list(notes.sizes(prefix="a/", limit=1)) == ["a/b", "a/c"]
    assert notes.ask("GET", "/documents", prefix="a/", limit=2).ok()["next"] is None
    assert notes.sizes(prefix="none") == {}


@pytest.mark.parametrize(
    ("method", "target", "status", "words"),
    [
        ("PUT", "/a%0Ab", 400, "control character"),
        ("PUT", "/a%FF", 400, "not UTF-8"),
        ("PUT", "/a%0", 400, "percent-encoded"),
        ("PUT", "/" + "n" * 1025, 400, "longer than 1024 bytes"),
        ("GET", "?limit=0", 400, "from 1 to 1000"),
        ("GET", "?limit=x", 400, "whole number"),
        ("GET", "?prefx=a", 400, "no 'prefx'"),
        ("GET", "?prefix=" + "n" * 1025, 413, "prefix"),
        ("GET", "/a?format=zip", 400, "frames"),
        ("DELETE", "", 400, "give a prefix"),
    ],
)
def test_a_bad_request_names_its_cause(server, notes, method, target, status, words):
    assert_refused(server.manage(method, f"/v1/docs/{notes.name}/documents{target}"), status, words)


def test_small_documents_share_packs_which_go_with_their_last_document(server, notes):
    empty = disk_used(server)
    documents = {f"{i:03}": noise(i % 7 * 100, i) for i in range(160)}
    assert notes.put_many(documents) == {"documents": 160, "bytes": sum(map(len, documents.values())), "replaced": 0}
    wait_for_blobs(server, 2)
    assert notes.ask("DELETE", "/documents", prefix="0").ok() == {"documents": 100}
    wait_for_blobs(server, 1)
    notes.put_many({"large": noise(300 * KIB), "small": b"x"})
    notes.remove("large")
    wait_for_blobs(server, 2)
    assert notes.contents() == {name: data for name, data in documents.items() if name >= "1"} | {"small": b"x"}
    assert notes.ask("DELETE", "/documents", prefix="").ok() == {"documents": 61}
    wait_for_blobs(server, 0)
    assert disk_used(server) == empty


def test_random_batches_and_removals_agree_with_a_dictionary(server, notes):
    chance, model, empty = random.Random(7), {}, disk_used(server)
    for _ in range(15):
        sizes = chance.choices([0, 9, 3000, 70 * KIB, 270 * KIB], [5, 40, 40, 3, 1], k=chance.choice([1, 5, 100]))
        sent = [(f"{chance.randrange(200):03}", chance.randbytes(size)) for size in sizes]
        new = {name for name, _ in sent} - model.keys()
        assert notes.ask("POST", "/documents", batch(sent)).ok()["replaced"] == len(sent) - len(new)
        prefix = f"{chance.randrange(40):02}"
        notes.ask("DELETE", "/documents", prefix=prefix).ok()
        model = {name: data for name, data in (model | dict(sent)).items() if not name.startswith(prefix)}
        counts = notes.search(b"\x07", report="occurrences", fixed=True).counts
        assert counts == {name: data.count(b"\x07") for name, data in model.items()}
    assert notes.contents() == model
    notes.ask("DELETE", "/documents", prefix="").ok()
    wait_for_blobs(server, 0)
    assert disk_used(server) == empty


def test_a_bad_batch_says_how_many_documents_it_stored(server, notes):
    good = [(f"{i:03}", b"text") for i in range(100)]
    assert_refused(notes.ask("POST", "/documents", batch(good)[:-1]), 400, "first 80 documents were stored: the batch")
    assert list(notes.sizes()) == [name for name, _ in good[:80]]
    assert_refused(notes.ask("POST", "/documents", batch([("", b"")])), 400, "cannot be empty")
    assert_refused(notes.ask("POST", "/documents", b"\xff" * 12), 413, "the limit is 1024")
    assert_refused(notes.ask("POST", "/documents", b"\1\0\0\0" + b"\xff" * 8 + b"a"), 413, "no disk has room")
    wait_for_blobs(server, 1)


@pytest.mark.parametrize("old", [{}, {"a": b"old"}], ids=["new", "replacing"])
def test_an_interrupted_upload_leaves_what_was_there_and_no_litter(server, notes, old):
    notes.put_many(old)
    used = disk_used(server)
    with server.connect() as connection:
        connection.send(notes.request("PUT", "/documents/a", noise(MIB))[:-1])
        wait_for_blobs(server, len(old) + 1)
        assert notes.contents() == old
    wait_for_blobs(server, len(old))
    assert (notes.contents(), disk_used(server)) == (old, used)


def test_an_upload_into_a_collection_that_is_removed_meanwhile_fails(server, notes):
    request = notes.request("PUT", "/documents/a", noise(MIB))
    connection = server.connect().send(request[:-1])
    wait_for_blobs(server, 1)
    notes.ask("DELETE").ok()
    notes.create()
    assert_refused(connection.send(request[-1:]).read_reply(), 404, "has been removed")
    assert notes.sizes() == {}


def test_a_document_larger_than_memory_streams_and_a_reader_keeps_its_version(server, notes):
    data = noise(MIB) * 64
    with within_budget(server):
        notes.put("large", data)
        reader = server.connect()
        start = reader.exchange(notes.request("GET", "/documents/large"))
        notes.put("large", b"new")
        assert notes.get("large") == b"new"
        wait_for_blobs(server, 2)
        assert read_chunks(reader, start).whole() == data
    wait_for_blobs(server, 1)


def test_the_disk_limit_counts_uploads_while_they_stream(server):
    tenant = server.add_tenant("cramped", disk_bytes=2 * MIB)
    theirs = Collection(server, "notes", tenant.token).create()
    announced = theirs.request("PUT", "/documents/a", None, {"Content-Length": 3 * MIB, "Expect": "100-continue"})
    assert_refused(server.exchange(announced), 413, "disk limit")

    unannounced = theirs.request("PUT", "/documents/a", None, {"Transfer-Encoding": "chunked"})
    body = http.chunked([noise(MIB), noise(MIB - KIB), noise(KIB)])
    assert_refused(server.exchange(unannounced + body), 413, "disk limit")
    wait_for_blobs(server, 0)

    request = theirs.request("PUT", "/documents/a", noise(2 * MIB - 8 * KIB))
    first = server.connect().send(request[:-1])
    wait_for_blobs(server, 1)
    assert_refused(theirs.ask("PUT", "/documents/b", noise(16 * KIB)), 413, "disk limit")
    first.send(request[-1:]).read_reply().ok()
    server.manage("PUT", "/v1/tenants/cramped/limits", {"disk_bytes": MIB}).ok()
    theirs.remove("a")
    wait_for_blobs(server, 0)


def test_an_old_version_counts_against_the_disk_limit_until_its_last_reader_ends(server):
    theirs = Collection(server, "notes", server.add_tenant("hoarding", disk_bytes=40 * MIB).token).create()
    theirs.put("a", bytes(32 * MIB))
    readers = [server.connect() for _ in range(3)]
    for reader in readers:
        reader.exchange(theirs.request("GET", "/documents/a"))
    theirs.remove("a")
    announced = theirs.request("PUT", "/documents/b", None, {"Content-Length": 16 * MIB, "Expect": "100-continue"})
    while readers:
        wait_until(lambda: server.metrics()["tasks"] == 1 + len(readers), "only the readers run")
        assert_refused(server.exchange(announced), 413, "disk limit")
        readers.pop(len(readers) // 2).close()
    wait_for_blobs(server, 0)
    assert server.exchange(announced).status == 100


def test_tokens_are_limited_in_number(server):
    theirs = Collection(server, "0", server.add_tenant("prolific").token).create()
    connection = server.connect()
    assert [connection.exchange(theirs.request("POST", "/tokens")).status for _ in range(257)] == [200] * 256 + [413]
