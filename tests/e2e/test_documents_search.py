"""Searching a collection: the replies, and a search as a task. What patterns match is tested with the scanner."""

import itertools
import json
import random

import pytest
from helpers import assert_refused, assert_serving, tenant_metric, within_budget

from harness.documents import FRAMES_TYPE, Collection, Findings, frame, frames, read_chunks
from harness.polling import wait_until
from harness.rings import BlobIo
from harness.units import KIB, MIB

SERVER_OPTIONS = {"memory": "40M"}
APPS = ["hello"]
NAMES = (f"notes-{i}" for i in itertools.count())
SEARCHES_MAX = 32
LINE = b"every line is a match, so the reply is larger than the document\n"


@pytest.fixture
def notes(server):
    return Collection(server, next(NAMES)).create()


@pytest.fixture(scope="module")
def flood(module_server):
    """Searching it gives more than a connection can buffer."""
    collection = Collection(module_server, "flood", module_server.add_tenant("busy").token).create()
    collection.put("log", LINE * 400_000)
    return collection


def start_search(collection):
    """Returns once the first lines have come."""
    connection = collection.server.connect()
    start = connection.exchange(collection.request("POST", "/search", b'{"patterns":["match"]}', format="frames"))
    assert start.status == 200, start
    return connection, start


def test_each_option_and_report_reaches_the_scanner(notes):
    notes.put_many({"a/1": b"cat\r\nCAT\nconcat cat", "a/2": b"c.t\n", "b": b"\xffcat\n", "empty": b""})
    found = notes.search("cat", line_numbers=True)
    assert found.lines == [("a/1", 1, 0, b"cat"), ("a/1", 3, 9, b"concat cat"), ("b", 1, 0, b"\xffcat")]
    assert found.counts == {"a/1": 2, "b": 1}
    assert notes.search("cat", report="counts", ignore_case=True).counts == {"a/1": 3, "a/2": 0, "b": 1, "empty": 0}
    assert notes.search("c.t", report="names", prefix="a/").counts == {"a/1": 1, "a/2": 1}
    assert notes.search("c.t", fixed=True).counts == {"a/2": 1}
    assert notes.search("con", "CAT", words=True).lines == [("a/1", 0, 5, b"CAT")]
    assert notes.search("cat", max_count=1).counts == {"a/1": 1, "b": 1}
    assert notes.search("cat", report="occurrences", prefix="a/1").counts == {"a/1": 3}
    assert notes.search(b"\xffc", report="occurrences", prefix="b").counts == {"b": 1}
    assert notes.search("cat", prefix="nothing").statistics["documents"] == 0


def test_ndjson_has_a_record_for_each_line_and_ends_with_the_statistics(notes):
    notes.put_many({'say "hi"': b"no\n\xff\0 match\n", "z": b"none"})
    reply = notes.ask("POST", "/search", {"patterns": ["match"], "line_numbers": True})
    *records, last = map(json.loads, reply.whole().splitlines())
    assert reply.head.get("Content-Type") == "application/x-ndjson"
    assert records == [
        {"document": 'say "hi"', "line": 2, "offset": 3, "text": "\ufffd\0 match"},
        {"document": 'say "hi"', "count": 1},
    ]
    totals = {"documents": 2, "matched_documents": 1, "matches": 1, "bytes": 16}
    assert last["statistics"].items() >= totals.items()


def test_the_statistics_account_for_a_search(flood):
    statistics = flood.search("absent").statistics
    phases = [statistics[f"{phase}_us"] for phase in ("load", "decrypt", "search")]
    assert (statistics["bytes"], statistics["batches"] > 0, min(phases) > 0) == (len(LINE) * 400_000, True, True)
    assert sum(phases) <= statistics["total_us"]
    assert 64 * KIB < statistics["peak_footprint_bytes"] < 8 * MIB
    assert flood.search("match", report="names").statistics["bytes"] <= 64 * KIB


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_line_comes_in_parts(notes, encoding):
    line = "é🔑x" * 60_000 + "needle"
    notes.put_many({"a": b"shifts the next one", "long": f"first\n{line}\r\nneedle".encode(encoding)})
    assert [text.decode() for *_, text in notes.search("needle").lines] == [line, "needle"]
    *parts, short, _, _ = map(json.loads, notes.ask("POST", "/search", {"patterns": ["needle"]}).whole().splitlines())
    assert ("".join(part["text"] for part in parts), short["text"]) == (line, "needle")
    assert [part.get("continues") for part in parts] == [True] * (len(parts) - 1) + [None]


def test_a_line_larger_than_memory_comes_whole(server, notes):
    line = b"0123456789" * 5 * MIB + b"needle"
    with within_budget(server):
        notes.put("line", line)
        assert notes.search("needle").lines == [("line", 0, 0, line)]
    notes.remove("line")


def test_small_documents_are_read_together_in_whatever_order_they_came(notes):
    documents = {f"{i:04}": b"filler\n" * (i % 300) + b"number %d\n" % i for i in range(2000)}
    expected = [
        (name, 0, len(data) - len(line) - 1, line)
        for name, data in documents.items()
        for line in data.splitlines()[-1:]
    ]
    notes.put_many(documents)
    found = notes.search("number")
    assert (found.lines, found.statistics["batches"] < 100) == (expected, True)
    notes.put_many(dict(random.Random(1).sample(sorted(documents.items()), 1000)))
    assert notes.search("number").lines == expected


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 400, "needs a body"),
        ({"patterns": "x"}, 400, "list of strings"),
        ({"patterns": ["x"], "ignorecase": True}, 400, "no option 'ignorecase'"),
        ({"patterns": ["x"], "words": 1}, 400, "true or false"),
        ({"patterns": ["x"], "report": "all"}, 400, "report must be"),
        ({"patterns": ["x"], "max_count": -1}, 400, "whole number"),
        ({"patterns": ["x"], "prefix": "p" * 1025}, 413, "1024 bytes"),
        ({"patterns": [r"(a)\1"]}, 400, "back-reference"),
        (frame("P", b"x"), 400, "start with an O frame"),
        (frame("O", b"{}") + frame("P", b"x")[:-1], 400, "whole P frames"),
        (frame("O", b"{}") + frame("P", b"x" * 4 * KIB) * 65, 413, "patterns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_search_names_its_cause(notes, body, status, words):
    fields = {"Content-Type": FRAMES_TYPE} if isinstance(body, bytes) else {}
    assert_refused(notes.ask("POST", "/search", body, fields), status, words)


def test_a_search_waits_for_its_client_alone_and_at_its_tenant_s_expense(server, flood):
    before = tenant_metric(server, "cpu_microseconds")["busy"]
    with within_budget(server):
        connection, start = start_search(flood)
        assert_serving(server)
        assert tenant_metric(server, "memory_used_bytes")["busy"] > 64 * KIB
        found = Findings.parse(read_chunks(connection, start).whole())
    assert (found.counts, len(found.lines)) == ({"log": 400_000}, 400_000)
    assert tenant_metric(server, "cpu_microseconds")["busy"] - before > found.statistics["decrypt_us"] / 2


def test_searches_are_bounded_and_end_when_their_clients_leave(server, flood, notes):
    with within_budget(server):
        running = [start_search(flood) for _ in range(SEARCHES_MAX)]
        assert_refused(flood.try_search("match"), 503, "32 searches running")
        assert notes.search("another tenant").counts == {}
    for connection, _ in running:
        connection.close()
    wait_until(lambda: server.metrics()["tasks"] == 1, "the searches have ended")
    assert tenant_metric(server, "memory_used_bytes")["busy"] < 256 * KIB
    assert flood.search("match", report="names").counts == {"log": 1}


def test_a_search_that_waits_for_the_disk_has_sent_its_first_line_and_ends_when_its_client_leaves(relayed):
    server, relay = relayed()
    notes = Collection(server, "notes").create()
    for name in "ab":
        notes.put(name, b"first match\n")
    withheld = relay.links[0].written_blobs[-1]
    relay.hooks["BLOB_READ"] = lambda _, message: None if BlobIo.of(message).name == withheld else message
    connection, _ = start_search(notes)
    assert b"first match" in connection.read_bytes(int(connection.read_line(), 16))
    assert server.metrics()["tasks"] == 2
    connection.close()
    wait_until(lambda: server.metrics()["tasks"] == 1, "the search has ended")


def test_a_search_keeps_its_version_but_fails_if_the_collection_goes(server, notes):
    notes.put("log", LINE * 400_000)
    connection, start = start_search(notes)
    doomed, doomed_start = start_search(notes)
    notes.put("log", b"match")
    assert Findings.parse(read_chunks(connection, start).whole()).counts == {"log": 400_000}
    notes.ask("DELETE").ok()
    reply = read_chunks(doomed, doomed_start)
    *_, (kind, last) = frames(reply.body)
    assert (reply.is_whole, kind, json.loads(last)["status"]) == (False, "E", 404)


def test_a_client_that_stops_reading_is_dropped(start_server):
    server = start_server(client_timeout="1s")
    notes = Collection(server, "notes").create()
    notes.put("log", LINE * 400_000)
    connection, start = start_search(notes)
    wait_until(lambda: server.metrics()["connections"]["inbound"] == 1, "only the asking connection is left")
    assert not read_chunks(connection, start).is_whole
