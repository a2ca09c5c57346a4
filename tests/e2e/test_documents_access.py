"""Who reaches a collection: its owner, its tokens, and the apps that it is granted to."""

import itertools

import pytest
from helpers import assert_refused

from harness.documents import Collection, batch, read_chunks
from harness.polling import wait_until
from harness.units import KIB, MIB

APPS = ["librarian", "finder"]
NAMES = (f"shelf-{i}" for i in itertools.count())
READS = [("GET", "/documents"), ("GET", "/documents/a"), ("POST", "/search", {"patterns": ["x"]})]
WRITES = [("PUT", "/documents/b", b""), ("POST", "/documents", batch([("c", b"")])), ("DELETE", "/documents/b")]
OWNERS = [("PUT", ""), ("DELETE", ""), ("POST", "/tokens"), ("GET", "/tokens"), ("PUT", "/grants/finder")]


@pytest.fixture(scope="module")
def acme(module_server):
    return module_server.add_tenant("acme")


@pytest.fixture
def shelf(server):
    collection = Collection(server, next(NAMES)).create()
    collection.put("a", b"one\nTwo words\n")
    return collection


def statuses(collection, requests):
    return {collection.ask(*request).status for request in requests}


def use(shelf, function, *, app="librarian", path=None, **arguments):
    return shelf.server.call(app, function, collection=path or shelf.name, **arguments)


def read(shelf, **arguments):
    return use(shelf, "read", **{"name": "a", "offset": 0, "length": 3} | arguments)


def search(shelf, pattern, **fields):
    query = {"options": [], "report": "lines", "max-count": 0, "prefix": "", "after": ""} | fields
    return use(shelf, "search", query={"patterns": [list(pattern)], **query})


def assert_error(outcome, case, words):
    assert words in outcome["err"][case], outcome


def test_a_token_reads_or_writes_its_collection_and_reaches_nothing_else(server, shelf):
    reader, writer = shelf.with_token("read"), shelf.with_token("write")
    assert [statuses(reader, each) for each in (READS, WRITES, OWNERS)] == [{200}, {403}, {403}]
    assert [statuses(writer, each) for each in (READS, WRITES, OWNERS)] == [{200}, {200}, {403}]
    assert_refused(reader.ask("DELETE", "/documents", prefix=""), 403, "may only read")
    other = Collection(server, next(NAMES)).create()
    assert statuses(Collection(server, other.name, writer.token), READS + WRITES) == {403}
    assert writer.ask("GET", "/documents").head.get("Cloister-State-Version") is None
    for route in (b"/v1/docs", b"/v1/apps", b"/v1/state", b"/v1/tenants", b"/v1/metrics"):
        request = writer.request("GET").replace(f"/v1/docs/{shelf.name}".encode(), route)
        assert_refused(server.exchange(request), 403, "reaches only")


def test_a_token_ends_when_it_is_revoked_or_its_collection_is_removed(server, shelf):
    issued = shelf.ask("POST", "/tokens", {"label": "backup"}).ok()
    revoked, kept = Collection(server, shelf.name, issued.pop("token")), shelf.with_token("read")
    assert (issued["access"], issued in shelf.ask("GET", "/tokens").ok()["tokens"]) == ("read", True)
    shelf.ask("DELETE", f"/tokens/{issued['id']}").ok()
    assert [statuses(each, READS) for each in (revoked, kept)] == [{401}, {200}]
    for altered in (kept.token[:-1], kept.token + "0", kept.token.replace("operator", "nobody"), "cloister-docs-"):
        assert statuses(Collection(server, shelf.name, altered), READS) == {401}
    shelf.ask("DELETE").ok()
    assert statuses(kept, READS) == {401}
    shelf.create()
    assert statuses(kept, READS) == {401}
    assert_refused(shelf.ask("POST", "/tokens", {"access": "all"}), 400, "'read' or 'write'")
    assert_refused(shelf.ask("POST", "/tokens", {"acess": "write"}), 400, "no 'acess'")
    assert_refused(shelf.ask("POST", "/tokens", {"label": "x" * 129}), 413, "128 bytes")


def issue(shelf, access):
    """The collection as a new token's holder sees it, and the path that revokes that token."""
    issued = shelf.ask("POST", "/tokens", {"access": access}).ok()
    return Collection(shelf.server, shelf.name, issued["token"]), f"/tokens/{issued['id']}"


@pytest.mark.parametrize("route", [("GET", "/documents/log"), ("POST", "/search", b'{"patterns":["match"]}')])
def test_revoking_a_token_ends_its_downloads_and_searches_and_no_others(server, shelf, route):
    shelf.put("log", (b"match".ljust(1023) + b"\n") * 32 * KIB)
    (revoked, path), (kept, _) = issue(shelf, "read"), issue(shelf, "read")
    with server.connect() as doomed, server.connect() as other:
        doomed_start, other_start = doomed.exchange(revoked.request(*route)), other.exchange(kept.request(*route))
        shelf.ask("DELETE", path).ok()
        reply = read_chunks(doomed, doomed_start)
        assert (reply.is_whole, reply.cause) == (False, "the token has been revoked")
        assert len(read_chunks(other, other_start).whole()) >= 32 * MIB


@pytest.mark.parametrize("late", [b"", b"late"], ids=["empty", "with bytes"])
def test_a_batch_stores_nothing_once_its_token_is_revoked(server, shelf, late):
    writer, path = issue(shelf, "write")
    rest = batch([("late", late)])
    request = writer.request("POST", "/documents", batch([("early", bytes(MIB))]) + rest)
    with server.connect() as connection:
        connection.send(request[: -len(rest)])
        wait_until(lambda: "early" in shelf.sizes(), "the first document is stored")
        shelf.ask("DELETE", path).ok()
        assert_refused(connection.exchange(rest), 401, "the token has been revoked")
    assert shelf.sizes().keys() == {"a", "early"}


def test_tenants_have_their_own_names_and_the_operator_sees_none_of_them(server, shelf, acme):
    theirs = Collection(server, shelf.name, acme.token)
    assert statuses(theirs, READS + WRITES) == {404}
    theirs.create().put("secret", b"text")
    assert (list(shelf.sizes()), list(theirs.sizes())) == (["a"], ["secret"])


def test_tokens_and_grants_obey_suspension_and_removal(server):
    tenant = server.add_tenant("passing")
    theirs = Collection(server, "notes", tenant.token).create()
    theirs.put("a", b"one")
    theirs.ask("PUT", "/grants/librarian", {"tenant": "operator"}).ok()
    reader = theirs.with_token("read")
    server.manage("PUT", "/v1/tenants/passing/suspended", {"suspended": True}).ok()
    assert_refused(reader.ask("GET", "/documents"), 403, "suspended")
    assert_error(read(theirs, path="passing/notes"), "denied", "suspended")
    server.manage("PUT", "/v1/tenants/passing/suspended", {"suspended": False}).ok()
    assert (reader.get("a"), read(theirs, path="passing/notes")) == (b"one", {"ok": list(b"one")})
    server.manage("DELETE", "/v1/tenants/passing").ok()
    assert statuses(reader, READS) == {401}
    assert_error(read(theirs, path="passing/notes"), "denied", "granted")


def test_a_token_obeys_locking(site, tmp_path):
    theirs = Collection(site.start(), "notes", site.tenant.token).create()
    token = theirs.with_token("read").token
    locked = Collection(site.start(egress_ca=None), "notes", token)
    assert_refused(locked.ask("GET", "/documents"), 423, "cloister recover")
    assert Collection(site.start(), "notes", token).sizes() == {}


def test_an_app_has_only_the_access_that_it_is_granted(shelf):
    assert read(shelf)["err"].keys() == read(shelf, path="missing")["err"].keys() == {"denied"}
    grant = shelf.ask("PUT", "/grants/librarian").ok()
    assert (grant["access"], shelf.ask("GET", "/grants").ok()) == ("read", {"grants": [grant]})
    assert read(shelf, offset=4, length=2**32 - 1) == {"ok": list(b"Two words\n")}
    assert_error(read(shelf, name="b"), "not-found", "no document 'b'")
    assert_error(use(shelf, "write", name="b", contents=[1]), "denied", "only for reading")
    assert_error(use(shelf, "remove", name="a"), "denied", "only for reading")

    shelf.ask("PUT", "/grants/librarian", {"access": "write"}).ok()
    assert "ok" in use(shelf, "write", name="b", contents=list(b"from the app"))
    assert "ok" in use(shelf, "remove", name="a")
    assert_error(use(shelf, "write", name="\n", contents=[]), "other", "control character")
    assert shelf.contents() == {"b": b"from the app"}
    shelf.ask("DELETE", "/grants/librarian").ok()
    assert_error(read(shelf, name="b"), "denied", "granted")
    assert_refused(shelf.ask("DELETE", "/grants/librarian"), 404, "not granted")


def test_a_grant_to_another_tenant_must_name_it_and_does_not_pass_to_a_later_app(server, shelf, acme):
    server.deploy("guest", "librarian", acme)
    as_guest = {"app": "guest", "path": f"operator/{shelf.name}"}
    assert_refused(shelf.ask("PUT", "/grants/guest"), 409, "another tenant")
    assert_refused(shelf.ask("PUT", "/grants/guest", {"tenant": "rival"}), 409, "does not belong")
    assert_refused(shelf.ask("PUT", "/grants/nothing"), 404, "nothing")
    assert shelf.ask("PUT", "/grants/guest", {"tenant": acme.id}).ok()["tenant"] == "acme"
    server.deploy("guest", "librarian", acme)
    assert read(shelf, **as_guest) == {"ok": list(b"one")}
    assert_error(read(shelf), "denied", "granted")
    server.manage("DELETE", "/v1/apps/guest", tenant=acme).ok()
    server.deploy("guest", "librarian", acme)
    assert_error(read(shelf, **as_guest), "denied", "granted")


def test_a_guest_lists_and_searches_in_pages(shelf):
    shelf.ask("PUT", "/grants/librarian").ok()
    names = [f"p/{i:03}" for i in range(300)]
    shelf.put_many(dict.fromkeys(names, b"no\n" + b"yes " * 250))
    first = use(shelf, "browse", prefix="p/", after="")["ok"]
    second = use(shelf, "browse", prefix="p/", after=first["next"])["ok"]
    assert ([each["name"] for each in first["documents"] + second["documents"]], second["next"]) == (names, None)

    first = search(shelf, b"yes", options=["line-numbers"])["ok"]
    second = search(shelf, b"yes", report="counts", after=first["next"])["ok"]
    assert ([each["document"] for each in first["documents"] + second["documents"]], second["next"]) == (names, None)
    line = {"number": 2, "offset": 3, "text": list(b"yes " * 250), "is-cut": False}
    assert first["documents"][0] == {"document": "p/000", "count": 1, "lines": [line]}


def test_a_guest_is_told_of_a_cut_line_a_limit_and_a_bad_pattern(shelf):
    shelf.ask("PUT", "/grants/librarian").ok()
    shelf.put_many({"long": b"long" * 50 * KIB, "many": b"many\n" * 4 * MIB})
    (line,) = search(shelf, b"long", prefix="long")["ok"]["documents"][0]["lines"]
    assert (line["is-cut"], bytes(line["text"][:8])) == (True, b"longlong")
    assert_error(search(shelf, b"many"), "other", "in the document 'many'")
    assert_error(read(shelf, name="many", length=2**32 - 1), "other", "the limit is")
    assert "other" in search(shelf, b"(")["err"]


def test_the_finder_example_names_documents_that_have_a_word(shelf):
    shelf.put_many({"b": b"network", "c": b"TWO"})
    assert "granted" in use(shelf, "find", app="finder", word="two")["err"]
    shelf.ask("PUT", "/grants/finder").ok()
    assert use(shelf, "find", app="finder", word="two") == {"ok": ["a", "c"]}
