"""Managing and watching a server as Enclave OS's clients do. See docs/enclave-os-clients.md."""

import hashlib
import json
import os
import socket
import uuid

import pytest
from commanding import call, command, dependency_set, encoded, load, manage, message, post, value
from guarding import annotated, bearer, call_as, get_as, try_set_secret, with_section
from helpers import assert_refused

from harness import http, paths
from harness.identity import AUDIENCE, Provider
from harness.polling import PATIENCE_S
from harness.server import run_cli
from harness.units import MIB
from harness.upstream import Upstream

SHOP = paths.guest("shop")
KEY = "5a" * 32
AWAITING = "app is awaiting initial configuration"
SERVERS_HASH, DEPENDENCIES = "1.3.6.1.4.1.65230.2.3", "1.3.6.1.4.1.65230.7.1"


@pytest.fixture(scope="module")
def providers(authority):
    with Upstream(authority.issue()) as upstream:
        yield Provider(upstream), Provider(upstream, realm="customers")


@pytest.fixture(scope="module")
def staff(providers):
    return providers[0]


@pytest.fixture(scope="module")
def customers(providers):
    return providers[1]


@pytest.fixture(scope="module")
def module_server(running_server, staff):
    with running_server(oidc_issuer=staff.issuer, oidc_audience=AUDIENCE) as started:
        yield started


@pytest.fixture(scope="module")
def manager(staff):
    return staff.token(roles=["privasys-platform:manager"])


@pytest.fixture(scope="module")
def monitor(staff):
    return staff.token(roles=["privasys-platform:monitoring"])


@pytest.fixture(scope="module")
def acme(module_server):
    return module_server.add_tenant("acme")


def test_an_app_is_loaded_listed_and_unloaded(server, manager, monitor, attesting):
    permissions = (
        b'{"version":1,"fido2":false,"default_policy":"public","default_roles":[],'
        b'"functions":{"tally":{"policy":"role","roles":["clerk"]}},"schema_policy":"public","schema_roles":[]}'
    )
    # Large, and with the escapes that some writers of JSON use.
    component = with_section(b"\1" + os.urandom(MIB), SHOP)
    text = encoded(component).replace("/", "\\/").replace("+", "\\u002B").encode()
    body = b'{"wasm_load":{"bytes":"%s","name":"first","hostname":"shop.example.com","max_fuel":5000000,' % text
    info = post(server, "/data", body + b'"permissions":' + permissions + b"}}", manager).ok()["app"]
    assert info == {
        "name": "first",
        "hostname": "shop.example.com",
        "code_hash": hashlib.sha256(component).hexdigest(),
        "key_source": "generated",
        "exports": [
            {"name": name, "param_count": count, "result_count": 1}
            for name, count in (("configure", 1), ("quote", 2), ("tally", 0))
        ],
        "configuration_hash": "f444d6391b9d84734ce2859ee7ed0b8c77f8cd5057cae00e45be0d54298f25b7",
        "max_fuel": 5000000,
        "loaded": True,
    }
    assert info in command(server, "wasm_list", monitor)["apps"]
    assert bytes.fromhex(info["code_hash"]) in attesting(server, "shop.example.com").claims.values()
    assert post(server, "/api/v1/mcp/tools/configure", {"key": "k"}, Host="shop.example.com").json == {"ok": None}
    again = command(server, "wasm_load", manager, name="first", bytes=encoded("shop"))
    assert message(again) == "app 'first' is already loaded"
    assert command(server, "wasm_unload", manager, name="first") == {"status": "unloaded", "name": "first"}
    assert command(server, "wasm_unload", manager, name="first") == {"status": "not_found", "name": "first"}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "Not A Name"}, "cannot be the name"),
        ({"bytes": None}, "bytes is missing"),
        ({"bytes": "AGFzbQ"}, "base64"),
        ({"bytes": "AA==AAAA"}, "base64"),
        ({"bytes": encoded(b"\0asm\x0d\0\x01\0")}, "exports no function"),
        ({"encryption_key": "abc"}, "64 hex digits"),
        ({"app_id": "nonsense"}, "UUID"),
        ({"max_fuel": "1"}, "must be a number"),
        ({"max_fuel": -1}, "max_fuel"),
        ({"hostname": "localhost"}, "hostname"),
        ({"owners": [1]}, "only strings"),
        ({"docs": {"auth:tally": "friends"}}, "friends"),
        ({"docs": {"tally": 1}}, "not a string"),
        ({"config_api": {"function": "lost"}}, "no function 'lost'"),
        ({"dependencies": "AAAAAQ=="}, "cut short"),
    ],
)
def test_a_bad_load_names_its_cause_and_leaves_nothing(server, fields, words):
    assert words in message(manage(server, "wasm_load", **{"name": "bad", "bytes": encoded("shop")} | fields))
    assert "bad" not in server.apps()


def test_each_route_refuses_as_enclave_os_does(server, staff, customers, manager, monitor, acme):
    foreign = customers.token(roles=["privasys-platform:manager"])
    for target in ("/readyz", "/status", "/metrics"):
        assert get_as(server, None, target).json == {"error": "authorization required"}
        tokens = (None, "wrong", foreign, staff.token(), acme.token, monitor, manager, server.admin_token)
        assert [get_as(server, token, target).status for token in tokens] == [401, 403, 403, 403, 403, 200, 200, 200]
    for token in (None, "wrong", monitor, acme.token):
        for method, target in (("POST", "/shutdown"), ("PUT", "/attestation-servers")):
            reply = server.exchange(http.request(method, target, b"{}", bearer(token)))
            assert (reply.status, reply.json) == (403, {"error": "manager role required"})
    assert message(command(server, "wasm_unload", name="x")) == "OIDC authentication required (manager role)"
    assert message(command(server, "wasm_list")) == "OIDC authentication required (monitoring role)"
    assert message(command(server, "wasm_unload", monitor, name="x")) == "manager role required"
    assert message(command(server, "wasm_list", staff.token())) == "monitoring role required"
    for target, body in (
        ("/data", {"wasm_list": {}}),
        ("/data", {"wasm_call": {"app": "x", "function": "f"}}),
        ("/api/v1/mcp/tools/f", {}),
    ):
        reply = post(server, target, body, foreign, Host="x")
        assert (reply.status, reply.json) == (401, {"error": "invalid or expired token"})
    assert get_as(server, monitor, "/readyz").json == {"status": "ready", "modules": 3}
    assert get_as(server, monitor, "/status").json == [
        {"name": name, "details": {"status": "ok"}} for name in ("egress", "kvstore", "wasm")
    ]


def test_a_manager_has_no_hold_on_another_tenants_app(server, staff, customers, manager, acme):
    loaded = command(
        server,
        "wasm_load",
        acme.token,
        name="theirs",
        bytes=encoded("shop"),
        permissions=json.loads(customers.permissions()),
        config_api={"function": "configure"},
        owners=["ada"],
    )
    assert loaded["status"] == "loaded"
    for key in ("wasm_load", "wasm_unload", "wasm_freeze", "wasm_set_dependencies"):
        assert "another tenant" in message(command(server, key, manager, name="theirs", bytes="", frozen=True))
    for token in (manager, server.admin_token):
        assert "app auth failed" in message(call(server, "theirs", "configure", token, key="k"))
    assert value(call(server, "theirs", "configure", customers.token(), key="k")) == {"ok": None}
    assert value(call(server, "theirs", "tally", customers.token(), padding="x" * MIB)) == 1
    refused = command(server, "wasm_call", manager, app="theirs", function="tally")
    assert message(refused).startswith("authentication required:")
    assert b"theirs" not in get_as(server, manager, "/metrics").body
    assert "theirs" not in json.dumps(command(server, "wasm_list", manager))
    assert [app["name"] for app in command(server, "wasm_list", acme.token)["apps"]] == ["theirs"]


def test_a_frozen_app_runs_nothing(server):
    load(server, "cold", "shop")
    frozen = {"status": "frozen", "name": "cold", "frozen": True, "reason": "credits_exhausted"}
    assert manage(server, "wasm_freeze", name="cold", frozen=True) == frozen
    assert message(call(server, "cold", "tally")) == "app frozen: credits_exhausted"
    manage(server, "wasm_freeze", name="cold", frozen=True, reason='"unpaid"')
    assert_refused(server.try_call("cold", "tally"), 403, 'app frozen: "unpaid"')
    thawed = {"status": "frozen", "name": "cold", "frozen": False}
    assert manage(server, "wasm_freeze", name="cold", frozen=False) == thawed
    assert server.call("cold", "tally") == 1
    assert manage(server, "wasm_freeze", name="nobody", frozen=True)["status"] == "not_found"


def test_only_a_successful_configuration_opens_the_gate(server):
    server.deploy("gated", annotated({"config-api": "configure", "auth:quote": "authenticated"}, SHOP))
    assert message(call(server, "gated", "quote")).startswith("authentication required:")
    assert [tool["name"] for tool in command(server, "mcp_tools", app="gated")["manifest"]["tools"]] == [
        "quote",
        "tally",
    ]
    for key in ("", "trap"):
        call(server, "gated", "configure", key=key)
        assert message(call(server, "gated", "tally")) == AWAITING
    assert_refused(server.try_call("gated", "tally"), 409, AWAITING)
    assert server.call("gated", "configure", key="k") == {"ok": None}
    assert server.call("gated", "tally") == 1
    server.deploy("gated", "shop")
    assert server.call("gated", "tally") == 1
    server.deploy("gated", annotated({"auth:quote": "owner"}, SHOP))
    assert_refused(server.try_call("gated", "tally"), 409, AWAITING)


def test_only_owners_and_admins_configure(server, staff, customers, manager):
    identifier = uuid.uuid4()
    load(
        server,
        "owned",
        "shop",
        app_id=str(identifier).upper(),
        owners=["grace"],
        permissions=json.loads(customers.permissions(default_policy="public")),
        config_api={"function": "tally"},
        docs={"config-api": "configure"},
    )
    role = f"{AUDIENCE}:app:{identifier.hex}"
    others = (None, manager, customers.token(roles=[f"{role}:owner"]), staff.token(roles=[f"{role}:reader"]))
    for token in (*others, staff.token(roles=[f"{AUDIENCE}:app:{uuid.uuid4().hex}:owner"])):
        assert message(call(server, "owned", "configure", token, key="k")).startswith("configure is owner/admin-only")
    assert call_as(server, None, "owned", "configure", key="k").status == 401
    assert message(call(server, "owned", "tally")) == AWAITING
    admins = (staff.token(roles=[f"{role}:{name}"]) for name in ("owner", "admin"))
    for token in (*admins, staff.token(sub="grace"), customers.token(sub="grace")):
        assert value(call(server, "owned", "configure", token, key="k")) == {"ok": None}


def test_the_annotations_of_a_load_count_over_the_components(server):
    section = annotated({"auth:tally": "owner", "egress": '["a.test"]'}, SHOP)
    load(
        server,
        "ruled",
        section,
        docs={"auth:tally": "PUBLIC", "auth:__default__": "role(a, b)", "egress": '["b.test"]'},
    )
    app = server.apps()["ruled"]
    assert (app["allow_hosts"], app["permissions"]["default_roles"]) == (["b.test"], ["a", "b"])
    assert value(call(server, "ruled", "tally")) == 1


def test_an_admin_of_the_app_edits_its_roles(server, customers):
    load(server, "staffed", "shop", permissions=json.loads(customers.permissions()))
    admin, clerk = customers.token(roles=["admin"]), customers.token(sub="bob", roles=["b", "a", "b"])

    def roles(action, token=admin, **data):
        reply = command(server, "app_roles", app="staffed", app_auth=token, action=action, data=data)
        return reply["result"] if reply["status"] == "roles" else message(reply)

    assert roles("my_roles", clerk) == {"type": "roles", "user_handle": "bob", "roles": ["a", "b"]}
    assert roles("my_roles", None).startswith("authentication required:")
    assert roles("list_users", clerk).startswith("access denied:")
    assert roles("set_roles", user_handle="z", roles=["x"])["type"] == "ok"
    assert roles("set_roles", user_handle="y", roles=["é"])["type"] == "ok"
    assert roles("remove_roles", user_handle="z")["type"] == "ok"
    assert roles("get_roles", user_handle="y") == {"type": "roles", "user_handle": "y", "roles": ["é"]}
    users = [{"user_handle": "z", "roles": []}, {"user_handle": "y", "roles": ["é"]}]
    assert roles("list_users") == {"type": "users", "users": users}
    assert roles("set_default_roles", roles=["guest"])["type"] == "ok"
    assert roles("get_default_roles") == {"type": "default_roles", "roles": ["guest"]}
    assert "missing" in roles("set_roles", user_handle="y")
    assert "no action" in roles("promote")


def test_only_a_known_caller_learns_that_an_app_has_no_roles(server):
    server.deploy("roleless", "hello", access="private")
    server.deploy("with-roles", "hello", permissions='{"version":1}')

    def answer(app, token):
        return message(command(server, "app_roles", app=app, app_auth=token, action="my_roles"))

    for stranger in (None, "made-up"):
        assert answer("roleless", stranger) == answer("with-roles", stranger)
    assert "has no permissions" in answer("roleless", server.admin_token)


def test_the_leaf_shows_the_dependency_set_in_order(server, attesting):
    first, second = ("a", ["sgx:01", "sgx:02"], [("1.2", b"x"), ("1.2", b"y")]), ("b", [], [])
    shuffled = dependency_set(second, ("a", first[1][::-1], first[2][::-1]))
    load(server, "needy", "shop", dependencies=encoded(shuffled))
    assert attesting(server, "needy").claims[DEPENDENCIES] == dependency_set(first, second)
    assert "stray" in message(
        manage(server, "wasm_set_dependencies", name="needy", dependencies=encoded(shuffled + b"!"))
    )
    cleared = {"status": "dependencies_set", "name": "needy", "present": False}
    assert manage(server, "wasm_set_dependencies", name="needy") == cleared
    assert DEPENDENCIES not in attesting(server, "needy").claims


def test_metrics_count_what_has_happened(server, monitor):
    load(server, "counted", "shop", config_api={"function": "configure"}, docs={"auth:__default__": "public"})
    before = get_as(server, monitor, "/metrics").ok()
    assert "counted" not in json.dumps(before)
    for key in ("", "trap", ""):
        call(server, "counted", "configure", key=key)
    call(server, "counted", "tally")
    try_set_secret(server, "counted", "NAME", b"value").ok()
    after = get_as(server, monitor, "/metrics").ok()
    growth = {"connections": 6, "frames": 6, "wasm_calls": 3, "secrets_stored": 1, "secrets_retrieved": 0}
    assert {name: after[f"{name}_total"] - before[f"{name}_total"] for name in growth} == growth
    assert after["uptime_seconds"] < 3600
    (app,) = [each for each in after["wasm_app_metrics"] if each["name"] == "counted"]
    (function,) = app["functions"]
    assert (app["configured"], app["calls_total"], app["errors_total"], app["https_plain_calls"]) == (False, 3, 1, 0)
    assert (function["name"], function["calls"], function["errors"]) == ("configure", 3, 1)
    assert function["fuel_min"] <= function["fuel_max"] < function["fuel_consumed"] == app["fuel_consumed_total"]


def test_the_list_of_attestation_servers_is_attested(server, manager, attesting):
    def put(servers):
        body = json.dumps({"servers": servers}).encode()
        return server.exchange(http.request("PUT", "/attestation-servers", body, bearer(manager)))

    digest = hashlib.sha256(b"https://a.test/\nhttps://b.test/v").digest()
    assert SERVERS_HASH not in attesting(server).claims
    assert put([{"url": "https://b.test/v", "token": "t"}, "https://a.test/"]).ok() == {
        "server_count": 2,
        "hash": digest.hex(),
    }
    for bad in (["http://a.test/"], [{"url": "https://a.test/", "token": "a\r\nb"}], [1], None):
        assert put(bad).status == 400
    assert attesting(server).claims[SERVERS_HASH] == digest
    assert put([]).ok() == {"server_count": 0, "hash": ""}
    assert SERVERS_HASH not in attesting(server).claims


def test_a_key_brings_an_unloaded_apps_data_back_and_a_shutdown_loses_nothing(start_server):
    def keep(server, key):
        docs = {"config-api": "set", "get": "Reads"}
        return load(server, "kept", "keeper", encryption_key=key, docs=docs, hostname="kept.example.com")

    def exists(server):
        return call(server, "", "exists", bucket="b", key="k")

    first = start_server(may_exit=True)
    assert "none is loaded" in message(exists(first))
    assert keep(first, KEY)["key_source"] == "byok:" + hashlib.sha256(bytes.fromhex(KEY)).hexdigest()
    assert value(call(first, "kept", "set", bucket="b", item={"key": "k", "seed": "s", "size": 1})) == {"ok": None}
    for key in (None, "00" * 32):
        manage(first, "wasm_unload", name="kept")
        keep(first, key)
        assert message(exists(first)) == AWAITING
    manage(first, "wasm_unload", name="kept")
    keep(first, KEY)
    assert value(exists(first)) == {"ok": True}
    manage(first, "wasm_freeze", name="kept", frozen=True)

    reply = first.manage("POST", "/shutdown")
    assert (reply.status, reply.body, reply.head.get("connection")) == (200, b"{}", "close")
    assert first.process.wait(PATIENCE_S) == 0
    second = start_server(data=first.data)
    assert value(exists(second)) == {"ok": True}
    assert "Reads" in json.dumps(command(second, "mcp_tools", app=""))
    second.manage("DELETE", "/v1/apps/kept").ok()
    keep(second, KEY)
    assert message(exists(second)) == AWAITING


def test_the_host_flags_are_aliases_or_say_why_not(tmp_path, authority, start_server, attesting):
    token = tmp_path / "token"
    token.write_text("secret\r\n", encoding="utf-8-sig")
    server = start_server(
        kv_path=tmp_path / "data",
        data=tmp_path / "data",
        egress_ca_bundle=authority.pem_file,
        backlog=128,
        debug=True,
        attestation_servers="https://a.test/",
        attestation_token_file=token,
    )
    assert "ignoring Enclave OS's --backlog" in server.log
    assert attesting(server).claims[SERVERS_HASH] == hashlib.sha256(b"https://a.test/").digest()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = run_cli("serve", "-k", tmp_path / "other", f"-p{port}", "-e", paths.ENCLAVE)
    assert f"0.0.0.0:{port}" in refused.stderr
    assert (tmp_path / "other/admin.token").exists()
    for flags, words in ((["--extra", "{}"], "--oidc-issuer"), (["--peer-port=1"], "cluster"), (["-p", "x"], "port")):
        refused = run_cli("serve", *flags)
        assert refused.returncode == 2
        assert words in refused.stderr
