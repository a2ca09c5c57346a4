"""One enclave asks another: fetch with a ratls policy, and a callee that requires its caller's attestation."""

import base64
import hashlib
import json
import os
import uuid

import pytest
from commanding import dependency_set, encoded, manage
from cryptography import x509
from helpers import NOT_SENT, assert_fetch_failed, assert_refused, assert_serving, body_of, fetch, fetch_request

from harness import http, paths, ratls
from harness.dcap import Maker
from harness.pccs import serve_as_pccs
from harness.ratls import APP_ID, APP_NAME, CODE_HASH, OURS
from harness.server import run_cli
from harness.upstream import Upstream

APPS = ["hello", "relay", "asker"]
SERVER_OPTIONS = {"allow_simulated_peers": True}
CALLEE_APPS = ("verdicts", "witness", "guarded")
OTHER = bytes([9] * 32)


def code_hash(guest):
    return hashlib.sha256(paths.guest(guest).read_bytes()).digest()


def mrenclave():
    return hashlib.sha256(paths.ENCLAVE.read_bytes()).digest()


def policy(oids=None, servers=(), **fields):
    """As JSON, pinned to this build unless `fields` say otherwise."""
    expected = [{"oid": oid, "value": list(value)} for oid, value in (oids or {}).items()]
    given = {"tee": "sgx", "mr_enclave": mrenclave()} | fields
    named = {name.replace("_", "-"): list(v) if isinstance(v, bytes) else v for name, v in given.items()}
    return named | {"expected-oids": expected, "attestation-servers": list(servers)}


@pytest.fixture(scope="module")
def start_callee(running_server, dns):
    for app in CALLEE_APPS:
        dns.add(f"{app}.callee.test", "127.0.0.1")
    return lambda **options: running_server(server_name="callee.test", **options)


@pytest.fixture(scope="module")
def callee(start_callee):
    with start_callee(allow_simulated_peers=True) as started:
        started.deploy("verdicts")
        started.deploy("witness", require_caller=[OTHER.hex(), f"{mrenclave().hex()}:{code_hash('relay').hex()}"])
        yield started


def url_of(callee, app, function):
    return f"https://{app}.callee.test:{callee.port}/rpc/{app}/{function}"


def ask(server, callee, app="verdicts", function="review", body='{"amount":1}', *, ratls_policy=None, via="relay"):
    roots = [list(x509.load_pem_x509_certificate(callee.ca_file.read_bytes()).public_bytes(ratls.Encoding.DER))]
    url = url_of(callee, app, function)
    return fetch(server, url, app=via, method="post", body=body, ca_roots_der=roots, ratls=ratls_policy or policy())


def value_of(outcome):
    return json.loads(body_of(outcome))["returns"][0]["value"]


def test_the_examples_attest_each_other(start_callee, start_server):
    with start_callee(allow_simulated_peers=True) as callee:
        callee.deploy("verdicts", require_caller=f"{mrenclave().hex()}:{code_hash('asker').hex()}")
        caller = start_server(allow_simulated_peers=True, egress_ca=callee.ca_file)
        caller.deploy("asker")
        pinned = policy({CODE_HASH: code_hash("verdicts")}, challenge_nonce=b"1")
        for amount, is_approved in ((5000, True), (50000, False)):
            reply = caller.call("asker", "ask", url=url_of(callee, "verdicts", "review"), policy=pinned, amount=amount)
            assert json.loads(reply["ok"])["returns"][0]["value"] == {"approved": is_approved, "asked-by": "asker"}


@pytest.mark.parametrize("fields", [{}, {"challenge_nonce": b"n"}, {"mr_enclave": None, "mr_signer": bytes(32)}])
def test_a_server_that_meets_the_policy_is_asked(server, callee, fields):
    met = policy({CODE_HASH: code_hash("verdicts"), APP_NAME: b"verdicts"}, **fields)
    assert value_of(ask(server, callee, ratls_policy=met)) == {"approved": True, "asked-by": None}


UNMET = {
    "mr-enclave": ({"mr_enclave": OTHER}, "another mr-enclave"),
    "mr-signer": ({"mr_signer": OTHER}, "another mr-signer"),
    "tee": ({"tee": "tdx", "mr_td": bytes(48)}, "from sgx, not tdx"),
    "code hash": ({"oids": {CODE_HASH: OTHER}}, f"another value in {CODE_HASH}"),
    "absent claim": ({"oids": {"1.2.3.4": b""}}, "lacks the extension 1.2.3.4"),
    "no pin": ({"mr_enclave": None}, "pins no measurement"),
    "only the other tee's pin": ({"tee": "tdx"}, "pins no measurement"),
    "short pin": ({"mr_enclave": b"short"}, "5 bytes instead of 32"),
    "bad oid": ({"oids": {"commonName": b""}}, "not an OID"),
    "too many oids": ({"oids": {f"1.2.{i}": b"" for i in range(33)}}, "limit of 32"),
    "plain attestation server": ({"servers": ["http://localhost/"]}, "attestation-servers"),
}


@pytest.mark.parametrize("case", UNMET)
def test_a_pooled_connection_does_not_excuse_a_policy_that_is_not_met(server, callee, case):
    fields, words = UNMET[case]
    assert value_of(ask(server, callee))
    calls = callee.metrics()["calls"]["total"]
    assert_fetch_failed(ask(server, callee, ratls_policy=policy(**fields)), words, NOT_SENT)
    assert callee.metrics()["calls"]["total"] == calls


def test_the_chain_must_lead_to_a_trusted_root(server, callee):
    assert_fetch_failed(fetch(server, url_of(callee, "verdicts", "schema"), ratls=policy()), "not trusted", NOT_SENT)


def test_simulated_peers_count_only_where_the_attested_settings_say_so(server, callee, start_callee, attesting):
    with start_callee() as strict:
        strict.deploy("relay")
        strict.deploy("witness", require_caller=mrenclave().hex())
        assert_fetch_failed(ask(strict, callee), "--allow-simulated-peers", NOT_SENT)
        assert_fetch_failed(ask(server, strict, "witness", "caller", "{}"), "did not accept this app", NOT_SENT)
        assert "simulated_peers" not in json.loads(attesting(strict).claims[f"{OURS}.1"])
    assert json.loads(attesting(callee).claims[f"{OURS}.1"])["simulated_peers"] == "allowed"


def test_a_new_release_of_the_callee_is_checked_afresh(server, callee):
    callee.deploy("guarded", "verdicts", require_caller="none")
    pinned = policy({CODE_HASH: code_hash("verdicts")})
    assert value_of(ask(server, callee, "guarded", ratls_policy=pinned))
    callee.deploy("guarded", "hello")
    assert_fetch_failed(ask(server, callee, "guarded", ratls_policy=pinned), "another value", NOT_SENT)


def opinion(**members):
    return http.response(json.dumps(members).encode())


def test_attestation_servers_are_asked_once_for_each_connection(server, callee, upstream):
    routes = [upstream.route(opinion(success=True, tcbStatus="UpToDate")) for _ in range(2)]
    for _ in range(2):
        assert value_of(ask(server, callee, ratls_policy=policy(servers=[route.url for route in routes])))
    for route in routes:
        (request,) = route.requests
        assert base64.b64decode(json.loads(request.body)["quote"], validate=True)[ratls.MRENCLAVE] == mrenclave()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (opinion(success=False, error="bad signature"), "bad signature"),
        (opinion(success="true"), "refuses"),
        (opinion(success=True, tcbStatus="Revoked"), "revoked"),
        (http.response(status=500), "status 500"),
        (http.response(b" " * 40_000), "limit"),
    ],
    ids=["refusal", "no boolean", "revoked", "failure", "too large"],
)
def test_every_attestation_server_must_agree(server, callee, upstream, answer, words):
    servers = [upstream.route(opinion(success=True)).url, upstream.route(answer).url]
    assert_fetch_failed(ask(server, callee, ratls_policy=policy(servers=servers)), words, NOT_SENT)


@pytest.fixture
def simulated_quote(callee, attesting):
    return attesting(callee).attest()["quote"]


@pytest.fixture
def impostor(authority):
    """impostor(make_quote) is a plain server that answers with make_quote(report data), and its route for requests."""
    identity = authority.issue(["any.test"])
    leaf = x509.load_pem_x509_certificate(identity.read_bytes())
    with Upstream(identity) as running:

        def prepare(make_quote, *, time=None, mode="deterministic", before=(), after=b""):
            time = time or ratls.quote_time()
            quote = ratls.encode(make_quote(ratls.report_data(leaf, time.encode())))
            reply = opinion(v=2, mode=mode, tee="sgx", quote=quote, quote_time=time, client_evidence="none")
            return running.route(*before, reply + after, path=ratls.PATH), running.route(http.response(b"served"))

        prepare.gate = running.gate
        yield prepare


def test_a_server_of_another_make_is_asked_under_any_name_while_others_are_served(server, impostor, simulated_quote):
    gate = impostor.gate()
    attestation, route = impostor(lambda data: ratls.resigned(simulated_quote, data), before=[gate])
    call = server.start_call("relay", "fetch", request=fetch_request(route.url, ratls=policy()))
    attestation.wait_for_requests(1)
    assert_serving(server)
    assert not route.requests
    gate.open()
    assert body_of(call.read_reply().value) == b"served"
    assert_fetch_failed(fetch(server, route.url), "not trusted", NOT_SENT)


def test_interim_replies_may_come_before_the_quote(server, impostor, simulated_quote):
    def fetch_after(status, count):
        interim = http.head(f"HTTP/1.1 {status} Interim", {}) * count
        _, route = impostor(lambda data: ratls.resigned(simulated_quote, data), before=[interim])
        return fetch(server, route.url, ratls=policy())

    assert_fetch_failed(fetch_after(101, 1), "status 101", NOT_SENT)
    assert_fetch_failed(fetch_after(103, 17), "more 1xx replies than the limit of 16", NOT_SENT)
    assert body_of(fetch_after(103, 16)) == b"served"


def unsigned(quote, data):
    return quote[: ratls.REPORT_DATA.start] + data + quote[ratls.REPORT_DATA.stop :]


FALSE_EVIDENCE = {
    "another's quote": (lambda quote, _: quote, {}, {}, "not made for this connection"),
    "bad signature": (unsigned, {}, {}, "not signed"),
    "old quote": (ratls.resigned, {"time": "2020-01-01T00:00Z"}, {}, "dated"),
    "weaker mode": (ratls.resigned, {}, {"challenge_nonce": b"n"}, "another mode"),
    "unanswered challenge": (ratls.resigned, {"mode": "challenge"}, {"challenge_nonce": b"n"}, "not made for this"),
    "early response": (ratls.resigned, {"after": http.response(b"early")}, {}, "more than its attestation"),
    "no quote": (lambda *_: b"MOCK_QUOTE:", {}, {}, "quote"),
    "no collateral": (lambda _, data: Maker(measurement=mrenclave()).quote(data), {}, {}, "--collateral"),
}


@pytest.mark.parametrize("case", FALSE_EVIDENCE)
def test_false_evidence_is_refused_whatever_an_attestation_server_says(
    server, impostor, upstream, simulated_quote, case
):
    make, options, fields, words = FALSE_EVIDENCE[case]
    _, route = impostor(lambda data: make(simulated_quote, data), **options)
    agreeable = upstream.route(opinion(success=True))
    assert_fetch_failed(fetch(server, route.url, ratls=policy(servers=[agreeable.url], **fields)), words, NOT_SENT)
    assert not route.requests


def test_a_server_without_attestation_gets_no_request(server, upstream):
    route = upstream.route(http.response())
    assert_fetch_failed(fetch(server, route.url, ratls=policy()), "status 404", NOT_SENT)
    assert not route.requests


@pytest.mark.parametrize("source", ["file", "pccs"])
def test_a_hardware_quote_must_lead_to_intels_root(start_server, impostor, upstream, attesting, tmp_path, source):
    maker = Maker(measurement=mrenclave())
    routes = serve_as_pccs(upstream, maker.collateral())
    file = tmp_path / "collateral.json"
    file.write_text("\ufeff" + json.dumps(maker.collateral()) + "\r\n")
    setting = file if source == "file" else routes["rootcacrl"].url.removesuffix("rootcacrl")
    server = start_server(collateral=setting, allow_simulated_peers=True)
    server.deploy("relay")
    _, route = impostor(maker.quote)
    for _ in range(2):
        assert_fetch_failed(fetch(server, route.url, ratls=policy()), "root", NOT_SENT)
    assert [len(route.requests) for route in routes.values()] == [source == "pccs"] * 4
    attested = json.loads(attesting(server).claims[f"{OURS}.1"])["collateral"]
    assert attested.startswith("sha256:") if source == "file" else attested == setting


def test_the_accepted_tcb_statuses_are_attested(start_server, attesting):
    settings = attesting(start_server(accept_peer_tcb="SWHardeningNeeded")).claims[f"{OURS}.1"]
    assert json.loads(settings)["peer_tcb"] == "SWHardeningNeeded"


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--accept-peer-tcb", "Revoked"),
        ("--accept-peer-tcb", "Fine"),
        ("--collateral", "http://localhost/"),
        ("--collateral", "{folder}/empty.json"),
        ("--collateral", "{folder}/missing.json"),
    ],
)
def test_a_bad_setting_about_peers_is_refused_at_start(tmp_path, option, value):
    (tmp_path / "empty.json").write_text("{}")
    ended = run_cli("serve", "--listen", "127.0.0.1:0", option, value.format(folder=tmp_path), data=tmp_path / "data")
    assert ended.returncode != 0
    assert option in ended.stderr


def test_the_callee_reads_who_calls(server, callee):
    assert value_of(ask(server, callee, "witness", "caller", "{}")) == {
        "mr-enclave": list(mrenclave()),
        "is-simulated": True,
        "app": "relay",
        "code-hash": list(code_hash("relay")),
        "owner": list(hashlib.sha256(server.admin_token.encode()).digest()),
    }
    app_id = list(bytes.fromhex(server.apps()["relay"]["id"]))
    for oid, value in ((APP_ID, app_id), ("1.2.3", None), ("junk", None)):
        assert value_of(ask(server, callee, "witness", "claim", json.dumps({"oid": oid}))) == value


@pytest.mark.parametrize("entry", ["{other}", "{image}:{other}", "{other}:{relay}"])
def test_a_caller_that_is_not_on_the_list_is_refused(server, callee, entry):
    listed = entry.format(other=OTHER.hex(), image=mrenclave().hex(), relay=code_hash("relay").hex())
    callee.deploy("guarded", "verdicts", require_caller=listed)
    assert_fetch_failed(ask(server, callee, "guarded"), "not on the app's list", NOT_SENT)


def test_a_client_that_proves_nothing_cannot_call_a_guarded_app(callee, attesting):
    assert_refused(callee.try_call("witness", "caller"), 403, "--require-caller")
    client = attesting(callee, "witness")
    assert client.attest()["client_evidence"] == "none"
    assert_refused(client.try_call("witness", "caller"), 403, "--require-caller")


@pytest.mark.parametrize("flaw", [None, "server's label", "own context", "another key", "bad signature", "repeat"])
def test_a_callers_quote_must_be_bound_to_its_key_and_connection(callee, attesting, authority, simulated_quote, flaw):
    identity = authority.issue(claims={APP_ID: bytes(16), CODE_HASH: code_hash("relay")})
    client = attesting(callee, "witness", context=ratls.context_for(callee.ca_file, identity))
    reply = client.attest()
    assert reply["client_evidence"] == "required"
    assert client.try_call("witness", "caller").status == 403

    context = os.urandom(32) if flaw == "own context" else ratls.decode(reply["client_context"])
    label = ratls.SERVER_LABEL if flaw == "server's label" else ratls.CLIENT_LABEL
    leaf = client.leaf if flaw == "another key" else x509.load_pem_x509_certificate(identity.read_bytes())
    make = unsigned if flaw == "bad signature" else ratls.resigned
    quote = make(simulated_quote, ratls.report_data(leaf, client.bind(context, label)))
    if flaw == "repeat":
        assert client.present(ratls.encode(context), quote).status == 204
    assert client.present(ratls.encode(context), quote).status == (403 if flaw else 204)
    assert client.try_call("witness", "caller").status == (403 if flaw else 200)


def test_the_required_callers_are_stored_and_attested(running_server, attesting, tmp_path):
    entries = [OTHER.hex(), f"{mrenclave().hex()}:{OTHER.hex()}"]
    with running_server(data=tmp_path) as first:
        flags = [word for entry in entries for word in ("--require-caller", entry.upper())]
        assert first.cli("deploy", paths.guest("verdicts"), *flags).returncode == 0
        for bad in ("abc", f"{OTHER.hex()}:", [f"{i:064x}" for i in range(17)]):
            assert_refused(first.try_deploy("verdicts", require_caller=bad), 400, "require_caller")
    with running_server(data=tmp_path) as second:
        assert json.loads(attesting(second, "verdicts").claims[f"{OURS}.5"])["require_caller"] == entries
        assert second.apps()["verdicts"]["require_caller"] == entries
        assert second.deploy("verdicts")["require_caller"] == entries
        assert second.try_call("verdicts", "review", amount=1).status == 403
        second.deploy("verdicts", require_caller="none")
        assert second.call("verdicts", "review", amount=1)["approved"]


def test_a_dependency_set_binds_requests_to_the_apps_that_it_names(server, callee):
    server.deploy("depending", "relay")
    identifier = str(uuid.UUID(callee.apps()["verdicts"]["id"]))
    ours = f"sgx:{mrenclave().hex()}"

    def ask_with(*entry):
        manage(server, "wasm_set_dependencies", name="depending", dependencies=encoded(dependency_set(entry)))
        return ask(server, callee, via="depending")

    assert value_of(ask_with(identifier, [f"sgx:{OTHER.hex()}", ours], [(CODE_HASH, code_hash("verdicts"))]))
    assert_fetch_failed(ask_with(identifier, [f"sgx:{OTHER.hex()}"], []), "dependency set", NOT_SENT)
    assert_fetch_failed(ask_with(identifier, [ours], [(CODE_HASH, OTHER)]), CODE_HASH, NOT_SENT)
    assert value_of(ask_with(str(uuid.uuid4()), [], []))


def test_only_a_listed_attestation_server_gets_its_token(server, callee, upstream):
    listed, other = (upstream.route(opinion(success=True)) for _ in range(2))
    server.manage("PUT", "/attestation-servers", {"servers": [{"url": listed.url, "token": "sesame"}]}).ok()
    assert value_of(ask(server, callee, ratls_policy=policy(servers=[listed.url, other.url])))
    assert [route.requests[0].head.get("authorization") for route in (listed, other)] == ["Bearer sesame", None]
    assert server.manage("GET", "/metrics").ok()["attestation_verifications_total"] > 0
