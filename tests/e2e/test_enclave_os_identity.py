"""Enclave OS's auth and attestation: who a guest's caller is, and what a guest says about itself."""

import hashlib

import pytest
from guarding import annotated, call_as, issue_token, printed
from helpers import assert_refused
from locksmithing import outcomes, run, step

from harness import paths
from harness.identity import Provider
from harness.ratls import APP_ID, ARC, CODE_HASH
from harness.sealed import Entry, OperatorStore, fields
from harness.units import KIB, MIB
from harness.upstream import Upstream

APPS = ["locksmith"]
LOCKSMITH = paths.guest("locksmith")
DONE = b""
READING = [("users", {}), ("roles", {"user": "bob"})]
CHANGING = [("set-roles", {"user": "bob", "roles": []}), ("remove-roles", {"user": "bob"})]


@pytest.fixture(scope="module")
def provider(module_server, authority):
    """That of the app `club`."""
    with Upstream(authority.issue()) as upstream:
        running = Provider(upstream)
        module_server.deploy("club", LOCKSMITH, permissions=running.permissions())
        yield running


def ask(server, token, function, app="club", **arguments):
    return call_as(server, token, app, function, **arguments).value


def test_the_caller_is_who_its_token_says(server, provider):
    token = provider.token(sub="zoë", roles=["b", "ab", "b"], realm_access={"roles": ["a", "ab"]})
    assert ask(server, token, "caller-id") == {"ok": "zoë"}
    assert ask(server, token, "my-roles") == {"ok": ["a", "ab", "b"]}
    assert ask(server, provider.token(), "my-roles") == {"ok": []}
    assert ask(server, server.admin_token, "caller-id") == {"ok": "operator"}


def test_a_public_functions_caller_is_unknown_whatever_it_sends(server):
    for function, arguments in [("caller-id", {}), ("my-roles", {}), *READING, *CHANGING]:
        assert ask(server, server.admin_token, function, "locksmith", **arguments) == {"err": "not authenticated"}


def test_the_table_needs_roles_from_the_token_and_gives_none(server, provider):
    ask(server, provider.token(roles=["admin"]), "set-roles", user="ada", roles=["admin"])
    plain, manager = provider.token(sub="ada"), provider.token(roles=["user-management"])
    assert ask(server, plain, "my-roles") == {"ok": []}
    for function, arguments in READING:
        assert ask(server, plain, function, **arguments) == {"err": "requires 'admin' or 'user-management' role"}
        assert "ok" in ask(server, manager, function, **arguments)
    for function, arguments in CHANGING:
        assert ask(server, manager, function, **arguments) == {"err": "requires 'admin' role"}


def test_ids_and_lists_of_roles_have_limits(server, provider):
    admin = provider.token(roles=["admin"])
    assert "ok" in ask(server, admin, "set-roles", user="u" * 256, roles=["r" * 1020])
    assert "limit of 256" in ask(server, admin, "set-roles", user="u" * 257, roles=[])["err"]
    assert "1024" in ask(server, admin, "set-roles", user="u" * 256, roles=[""] * 257)["err"]
    assert ask(server, admin, "roles", user="u" * 256) == {"ok": ["r" * 1020]}
    assert ask(server, admin, "roles", user="u" * 2000) == {"ok": []}


def test_a_full_table_takes_no_new_user_and_a_damaged_one_ends_the_call(site):
    server = site.start()
    server.deploy("club", LOCKSMITH, access="private")
    for user in ("amy", "bob"):
        ask(server, server.admin_token, "set-roles", user=user, roles=["clerk"])
    server.stop()
    store = OperatorStore(site.data)
    table = b"d" + fields(store.entries[b"aclub"].value)["id"] + b"r"
    store.entries[table + b"n"] = Entry((4096).to_bytes(4, "little"), b"")
    bob = table + b"p\0\0\0\1"
    store.entries[bob] = Entry(store.entries[bob].value.replace(b"clerk", b"\xff" * 5), b"")
    store.forge()
    server = site.start()
    assert "4096 users" in ask(server, server.admin_token, "set-roles", user="new", roles=[])["err"]
    assert "ok" in ask(server, server.admin_token, "set-roles", user="amy", roles=[])
    assert_refused(call_as(server, server.admin_token, "club", "users"), 500, "damaged")


def test_a_guest_opens_its_gate_though_its_call_then_fails(server):
    def run_out_of_fuel(*first):
        assert_refused(server.try_call("gated", "run", steps=[*first, step("pattern", number=MIB)]), 500, "fuel")

    server.deploy("gated", annotated({"config-api": "run"}, LOCKSMITH), fuel=10**6)
    run_out_of_fuel()
    assert_refused(server.try_call("gated", "my-roles"), 409, "awaiting initial configuration")
    run_out_of_fuel(step("config-complete"), step("config-complete"))
    assert server.call("gated", "my-roles") == {"err": "not authenticated"}


def extensions(client):
    arc = f"{ARC}.5.4."
    return {int(oid.removeprefix(arc)): value for oid, value in client.claims.items() if oid.startswith(arc)}


def extension(suffix, value):
    return step("set-extension", "", value, number=suffix)


def test_the_table_and_extensions_survive_a_restart_and_are_one_apps_alone(site, attesting):
    def as_owner(function, app="club", **arguments):
        return ask(site.server, site.tenant.token, function, app, **arguments)["ok"]

    server = site.start()
    for app in ("club", "other"):
        server.deploy(app, LOCKSMITH, site.tenant, access="private")
    for user, roles in [("zed", ["x"]), ("amy", ["y"]), ("mia", ["b", "a"]), ("zed", ["z"])]:
        assert as_owner("set-roles", user=user, roles=roles) == f"roles updated for '{user}'"
    assert as_owner("remove-roles", user="amy") == "roles removed for 'amy'"
    token = issue_token(server, "club", site.tenant)
    assert "requires" in ask(server, token, "users")["err"]
    assert run(server, extension(1, b"kept"), app="club", token=token) == [DONE]

    server = site.start()
    assert as_owner("users") == [["zed", ["z"]], ["amy", []], ["mia", ["b", "a"]]]
    assert (as_owner("roles", user="mia"), as_owner("roles", user="bob")) == (["b", "a"], [])
    assert as_owner("users", "other") == []
    assert [extensions(attesting(server, name)) for name in ("club", "other", None)] == [{1: b"kept"}, {}, {}]


def test_extensions_are_in_the_next_handshake_and_its_root_until_other_code_comes(server, attesting):
    server.deploy("herald", LOCKSMITH)
    idle, setter = attesting(server, "herald"), attesting(server, "herald")
    steps = [extension(2**32 - 1, b"last"), extension(10, b"old"), extension(9, b""), extension(10, b"\0\xff")]
    assert outcomes(setter.try_call("herald", "run", steps=steps)) == [DONE] * 4
    assert idle.ends_cleanly()
    assert outcomes(setter.try_call("herald", "run", steps=[extension(9, b"")])) == [DONE]
    client = attesting(server, "herald")
    client.attest()
    expected = {9: b"", 10: b"\0\xff", 2**32 - 1: b"last"}
    items = [client.claims[CODE_HASH], b"generated", client.claims[APP_ID], *expected.values()]
    assert extensions(client) == expected
    assert client.claims[f"{ARC}.5.1"] == hashlib.sha256(b"".join(hashlib.sha256(i).digest() for i in items)).digest()

    # Neither the same value nor the same code ends the connection.
    assert run(server, extension(9, b""), app="herald") == [DONE]
    server.deploy("herald", LOCKSMITH)
    assert outcomes(client.try_call("herald", "run", steps=[step("config-complete")])) == [DONE]
    for code in (annotated({}, LOCKSMITH), LOCKSMITH):
        server.deploy("herald", code)
        assert extensions(attesting(server, "herald")) == {}
    assert setter.ends_cleanly()


def test_extensions_have_limits_and_the_largest_leaf_works(server, attesting):
    fill = {n: bytes([n]) * (4 * KIB if n <= 3 else 3 * KIB if n == 4 else 0) for n in range(1, 17)}
    refused = [extension(0, b"x"), extension(1, bytes(4 * KIB + 1)), extension(17, b""), extension(5, b"x")]
    assert run(server, *(extension(*each) for each in fill.items()), *refused) == [
        *[DONE] * 16,
        "an extension's arc suffix must be at least 1",
        "the extension is longer than the limit of 4096 bytes",
        "the app has 16 extensions, which is the limit",
        "the app's extensions together are longer than the limit of 15360 bytes",
    ]
    assert extensions(attesting(server, "locksmith")) == fill
    assert hashlib.sha256(LOCKSMITH.read_bytes()).hexdigest() in printed(server.cli("verify", "--app", LOCKSMITH))
