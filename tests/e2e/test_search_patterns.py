"""Compiling and caching patterns, in the real enclave. tests/search/ covers what they match."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_refused, within_budget

from harness import components
from harness.documents import Collection
from harness.polling import wait_until
from harness.units import MIB

TEXT = "first\r\nune École\r\nlast".encode()
CACHED_PER_TENANT = 16


def notes_of(server, tenant=None):
    notes = Collection(server, "notes", tenant and tenant.token).create()
    notes.put("note", TEXT)
    return notes


def compiles(server):
    return server.metrics()["code"]["pattern_compiles"]


@pytest.fixture
def server(running_server):
    with running_server(memory="40M") as started:
        yield started


def test_a_plain_string_needs_no_compiler(server):
    notes = notes_of(server)
    assert notes.search("une É").counts == {"note": 1}
    assert notes.search("f.rst", fixed=True).lines == []
    assert compiles(server) == 0


def test_a_query_is_compiled_once_for_each_tenant_and_options(server):
    notes = notes_of(server)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: notes.search(r"\bécole$", ignore_case=True, line_numbers=True), range(4)))
    assert [found.lines for found in results] == [[("note", 2, 7, "une École".encode())]] * 4
    assert notes.search(r"\bécole$", ignore_case=True, report="counts").counts == {"note": 1}
    assert compiles(server) == 1
    assert notes.search(r"\bécole$").lines == []
    assert compiles(server) == 2
    assert notes_of(server, server.add_tenant("other")).search(r"\bécole$").lines == []
    assert compiles(server) == 3


def test_the_least_recently_used_query_leaves_the_cache(server):
    notes = notes_of(server)
    for i in [*range(CACHED_PER_TENANT), 0, CACHED_PER_TENANT, 0]:
        assert notes.search(f"last|{i}").counts == {"note": 1}
    assert compiles(server) == CACHED_PER_TENANT + 1
    notes.search("last|1")
    assert compiles(server) == CACHED_PER_TENANT + 2


def test_a_cached_query_outlives_its_tenant_harmlessly(server):
    notes_of(server, server.add_tenant("gone")).search("l.st")
    server.manage("DELETE", "/v1/tenants/gone").ok()
    assert notes_of(server, server.add_tenant("gone")).search("l.st").counts == {"note": 1}
    assert compiles(server) == 2


def test_a_refused_pattern_leaves_no_litter(server):
    notes = notes_of(server)
    blobs = server.data / "blobs"
    before = set(blobs.rglob("*"))
    assert before
    assert "back-references" in notes.try_search(r"(a)\1").error
    assert_refused(notes.try_search("ok", "(a"), 400, "pattern 2 ((a): a ( is not closed")
    assert "too costly" in notes.try_search("((ab|c){1000}){1000}").error
    assert notes.search("l.st").counts == {"note": 1}
    wait_until(lambda: set(blobs.rglob("*")) == before, "the compiler's blobs are deleted")


def test_a_thousand_literals_fit_the_budget(server):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(2000)]
    notes = notes_of(server)
    notes.put("words", "\n".join(words * 50).encode())
    with within_budget(server):
        assert notes.search(*words[:1000], fixed=True, report="counts").counts["words"] == 50_000


def test_a_deploy_does_not_delay_a_search(server):
    notes = notes_of(server)
    with server.connect() as deploy:
        deploy.send(server.deploy_request("large", components.generate(1, code_bytes=2 * MIB)))
        wait_until(lambda: server.metrics()["code"]["compiles"], "the deploy reaches the compiler")
        assert notes.search("l.st").counts == {"note": 1}
        assert deploy.is_pending()
