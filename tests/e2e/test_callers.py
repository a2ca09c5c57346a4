"""Who may call an app that has no identity provider: call tokens, annotations, and what a redeploy keeps."""

import json
import re
import shlex

import pytest
from guarding import OPEN, TELLER, annotated, bearer, call_as, get_as, issue_token, printed, with_section
from helpers import assert_refused

from harness import http, paths
from harness.units import KIB, MIB


@pytest.fixture(scope="module")
def acme(module_server):
    tenant = module_server.add_tenant("acme")
    module_server.deploy("private", "teller", tenant, access="private")
    return tenant


def test_a_private_app_takes_its_call_tokens_and_its_owners_and_no_other(server, acme):
    server.deploy("next-door", "teller", acme, access="private")
    token = issue_token(server, "private", acme)
    calls = server.metrics()["calls"]["total"]
    assert_refused(call_as(server, None, "private"), 401, "authentication required:")
    assert call_as(server, None, "private", "no-such-function").status == 401
    assert get_as(server, None, "/rpc/private/schema").status == 401
    for wrong in (token[:-1], issue_token(server, "next-door", acme), server.admin_token, acme.id, "x" * 17 * KIB):
        assert_refused(call_as(server, wrong, "private"), 401, "app auth failed:")
        assert get_as(server, wrong, "/rpc/private/schema").status == 401
    assert server.metrics()["calls"]["total"] == calls
    for right in (token, acme.token):
        assert call_as(server, right, "private").value == 1
        assert get_as(server, right, "/rpc/private/schema").ok()["status"] == "schema"
    assert server.call("private", "tally", app_auth=token) == 1
    assert server.exchange(http.request("POST", "/rpc/private/tally", b"", {"X-App-Auth": token})).value == 1
    assert get_as(server, token, "/v1/apps").status == 401


def test_a_large_body_is_asked_for_only_with_a_good_token(server, acme):
    def first_reply(token):
        fields = {"Content-Length": MIB, "Expect": "100-continue", **bearer(token)}
        return server.exchange(http.request("POST", "/rpc/private/tally", None, fields)).status

    assert [first_reply(token) for token in (None, "wrong", acme.token)] == [401, 401, 100]
    assert call_as(server, acme.token, "private", padding="x" * MIB).value == 1


def test_the_command_line_issues_lists_and_revokes_tokens(server, tmp_path):
    said = printed(server.cli("deploy", TELLER, "--name", "typed", "--private"))
    assert re.search("Who may call: +you, and holders of a token", said)
    printed(server.cli(*shlex.split(said.splitlines()[-1])[1:]))
    file = tmp_path / "till.token"
    file.write_text(printed(server.cli("token", "issue", "typed", "the till")))
    other = issue_token(server, "typed")
    assert printed(server.cli("call", "typed", "tally", "--token-file", file)) == "1\n"
    listing = printed(server.cli("token", "ls", "typed"))
    assert file.read_text().strip() not in listing + printed(server.cli("token", "ls", "typed", "--json"))
    (identifier,) = re.findall(r"^([0-9a-f]{16}) .* UTC +the till$", listing, re.MULTILINE)
    printed(server.cli("token", "revoke", "typed", identifier))
    assert server.cli("call", "typed", "tally", "--token-file", file).returncode == 4
    assert server.cli("token", "revoke", "typed", identifier).returncode == 5
    assert call_as(server, other, "typed").value == 1


def test_only_the_owner_manages_tokens(server, acme):
    for method, path in [("GET", ""), ("POST", ""), ("DELETE", "/" + "0" * 16)]:
        assert_refused(server.manage(method, f"/v1/apps/private/tokens{path}"), 403, "another tenant")
    assert_refused(server.manage("POST", "/v1/apps/private/tokens", {"label": "x" * 129}, acme), 413, "128")


def test_a_redeploy_keeps_the_rule_and_the_tokens_and_a_removal_does_not(server):
    server.deploy("kept", "teller", access="private")
    token = issue_token(server, "kept")
    assert server.deploy("kept", annotated({"auth:tally": "public"}))["access"] == "private"
    assert [call_as(server, each, "kept").status for each in (None, token)] == [401, 200]
    server.manage("DELETE", "/v1/apps/kept").ok()
    server.deploy("kept", "teller", access="private")
    assert call_as(server, token, "kept").status == 401
    server.deploy("kept", "teller", access="public")
    assert server.call("kept", "tally") == 1


def test_a_queued_call_is_judged_by_the_release_that_it_runs_on(server):
    server.deploy("closing", "teller", max_calls=1)
    running = server.start_call("closing", "variable", name="X", **{"after-millis": 60_000})
    server.wait_for_calls(1)
    queued = server.start_call("closing", "tally")
    server.wait_for_calls(1, queued=1)
    server.deploy("closing", "teller", access="private")
    assert_refused(queued.read_reply(), 401, "authentication required:")
    assert running.is_pending()


def test_a_policy_holds_however_the_function_is_spelt(server):
    rule = {"version": 1, "functions": {"test:teller/drawer@1.0.0/open": {"policy": "authenticated"}}}
    server.deploy("spelt", "teller", permissions=json.dumps(rule))
    token = issue_token(server, "spelt")
    for spelling in (
        OPEN,
        "test:teller/drawer/open",
        "test:teller/drawer@1.1.0/open",
        "test%3Ateller%2Fdrawer%2F%6Fpen",
    ):
        assert call_as(server, None, "spelt", spelling).status == 401
        assert call_as(server, token, "spelt", spelling).value == "opened"
    assert server.call("spelt", "tally") == 1


def test_a_bare_name_covers_each_interface_that_has_no_entry_of_its_own(server):
    functions = {"tally": {"policy": "owner"}, "open": {"policy": "owner"}}
    functions["test:teller/drawer/tally"] = {"policy": "public"}
    server.deploy("bare", "teller", permissions=json.dumps({"version": 1, "functions": functions}))
    token = issue_token(server, "bare")
    statuses = [call_as(server, token, "bare", each).status for each in ("tally", OPEN, "test:teller/drawer/tally")]
    assert statuses == [403, 403, 200]


def test_the_configuration_hash_is_that_of_enclave_os(server):
    expected = "f444d6391b9d84734ce2859ee7ed0b8c77f8cd5057cae00e45be0d54298f25b7"
    rule = {"functions": {"tally": {"roles": ["clerk"], "policy": "role"}}, "version": 1}
    assert server.deploy("hashed", "teller", permissions=json.dumps(rule))["configuration_hash"] == expected
    assert server.deploy("hashed-too", annotated({"auth:tally": "role( clerk )"}))["configuration_hash"] == expected
    assert "configuration_hash" not in server.deploy("hashed", "teller", access="public")


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("{", 400, "not valid JSON"),
        ("{}", 400, "version"),
        ('{"version":1,"default_polcy":"owner"}', 400, "default_polcy"),
        ('{"version":1,"default_policy":"owner","default_policy":"public"}', 400, "twice"),
        ('{"version":1,"default_policy":"closed"}', 400, "closed"),
        ('{"version":1,"default_roles":["a"]}', 400, "default_policy"),
        ('{"version":1,"functions":{"tally":{"policy":"owner"},"tally":{"policy":"public"}}}', 400, "twice"),
        ('{"version":1,"functions":{"tally":{"policy":"role"}}}', 400, "at least one role"),
        ('{"version":1,"functions":{"tally":{}}}', 400, "policy is missing"),
        ('{"version":1,"functions":{"taly":{"policy":"owner"}}}', 400, "no function 'taly'"),
        ('{"version":1,"fido2":true}', 400, "FIDO2"),
        ('{"version":1,"oidc":{"issuer":"https://id.test"}}', 400, "audience"),
        ('{"version":1,"oidc":{"issuer":"http://id.test","audience":"a"}}', 400, "issuer"),
        (json.dumps({"version": 1, "default_policy": "role", "default_roles": list("r" * 33)}), 413, "32"),
        (" " * 8 * KIB + '{"version":1}', 400, "8192"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_faulty_permissions_are_refused_and_change_nothing(server, acme, text, status, words):
    assert_refused(server.try_deploy("private", "teller", acme, permissions=text), status, words)
    assert call_as(server, None, "private").status == 401


def test_settings_that_contradict_each_other_are_refused(server):
    assert "only one of" in server.cli("deploy", TELLER, "--public", "--private").stderr
    assert "--permissions" in server.cli("deploy", TELLER, "--private", "--owner", "ada").stderr
    assert_refused(server.try_deploy("teller", access="open"), 400, "public or private")


def test_an_empty_file_of_permissions_is_named(server, tmp_path):
    (tmp_path / "rule.json").write_bytes(b"\xef\xbb\xbf\r\n")
    assert "rule.json is empty" in server.cli("deploy", TELLER, "--permissions", tmp_path / "rule.json").stderr


def test_deploy_honours_and_prints_annotations(server, tmp_path):
    file = tmp_path / "noted.wasm"
    notes = {"auth:__default__": "Authenticated", "auth:tally": "public", "auth:open": "owner", "tally": "Counts."}
    file.write_bytes(annotated({**notes, "config-api": "open", "egress": '["api.example.com:443"]'}))
    said = printed(server.cli("deploy", file))
    for words in ("open: only you", "tally: anyone", "any other function: you, and", "connect to: api.example.com:443"):
        assert words in said
    assert re.search("Configured by: +open;", said)
    assert call_as(server, None, "noted").status == 409
    assert call_as(server, server.admin_token, "noted", OPEN).value == "opened"
    assert [call_as(server, None, "noted", each).status for each in ("tally", OPEN, "variable")] == [200, 401, 401]
    assert server.deploy("noted", file, allow_host="other.example.com")["allow_hosts"] == ["other.example.com"]


def test_an_egress_annotation_is_enforced(server, upstream):
    route = upstream.route(http.response())
    server.deploy("grounded", annotated({"egress": "[]"}, paths.guest("fetcher")))
    assert "allow-list" in server.call("grounded", "get", url=route.url)["err"]


def test_annotations_tighten_the_earlier_rule_but_never_loosen_it_unasked(server):
    server.deploy("strict", annotated({"auth:tally": "role(a, b)"}))
    server.deploy("strict", annotated({"auth:tally": "role(a)", "auth:open": "authenticated"}))
    server.deploy("strict", "teller")
    for looser in ("public", "authenticated", "owner", "role(a, b)"):
        assert_refused(server.try_deploy("strict", annotated({"auth:tally": looser})), 409, "'tally'")
    assert [call_as(server, None, "strict", each).status for each in ("tally", OPEN)] == [401, 401]
    server.deploy("strict", annotated({"auth:tally": "public"}), access="public")
    assert server.call("strict", "tally") == 1


@pytest.mark.parametrize(
    ("section", "words"),
    [
        (b'{"auth:tally":"roles(a)"}', "roles(a)"),
        (b'{"auth:tally":"role()"}', "at least one role"),
        (b'{"auth:taly":"owner"}', "no function 'taly'"),
        (b'{"auth:tally":"owner"', "package-docs"),
        (b'{"auth:tally":{"policy":"owner"}}', "not a string"),
        (b'{"egress":"example.com"}', "array of hosts"),
        (b'{"tally":"' + b"x" * 256 * KIB + b'"}', "annotations"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_faulty_annotation_is_refused(server, section, words):
    assert_refused(server.try_deploy("faulty", with_section(section)), 400, words)


@pytest.mark.parametrize("section", [b'\x01{"worlds":{"teller":{"docs":"Hi"}}}', b'{"worlds":{}}', b""])
def test_the_section_of_the_wit_tools_is_passed_over(server, section):
    assert server.deploy("stock", with_section(section))["public_by_default"]
