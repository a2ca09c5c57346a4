"""The server's side of RA-TLS: leaves, quotes, and what a connection with an app's leaf may reach."""

import hashlib
import json
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from helpers import assert_refused, assert_serving

from harness import http, paths, ratls
from harness.client import call_request, dial
from harness.polling import wait_until
from harness.ratls import APP_NAME, ARC, CODE_HASH, OURS
from harness.rings import STATUSES, Message
from harness.server import run_cli

APPS = ["hello", "compute"]
SERVER_OPTIONS = {"server_name": "enclave.test"}
QUEUE_MAX = 32


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def test_the_formula_gives_the_protocols_own_example():
    base_point = ec.derive_private_key(1, ec.SECP256R1())
    data = ratls.report_data(certificate("any", base_point, base_point), b"2027-01-02T03:04Z")
    assert data.hex().startswith("c950bfc13705c06e9a0740118f51323f")


@pytest.mark.parametrize("name", [None, "hello"])
@pytest.mark.parametrize("mode", ["deterministic", "challenge"])
def test_a_quote_is_bound_to_the_leaf_and_names_the_image(server, attesting, name, mode):
    client = attesting(server, name)
    reply = client.attest(mode)
    assert reply["quote"][ratls.MRENCLAVE] == sha256(paths.ENCLAVE.read_bytes())
    made = datetime.strptime(reply["quote_time"], "%Y-%m-%dT%H:%M%z")
    assert timedelta() <= datetime.now(UTC) - made < timedelta(minutes=5)
    assert (reply["client_evidence"], reply["client_context"], reply["gpu_evidence"]) == ("none", None, None)
    assert client.try_call("hello", "hello", name="you").value == "Hello, you!"
    assert client.attest(mode)


def test_one_deterministic_quote_serves_every_leaf(server, attesting):
    clients = [attesting(server, name) for name in (None, "hello", "compute")]
    assert len({client.attest("deterministic")["quote"] for client in clients}) == 1
    assert len({client.leaf.serial_number for client in clients}) == len(clients)
    assert attesting(server, "hello").leaf == clients[1].leaf


def test_a_script_may_ask_for_challenges_as_fast_as_it_can(server, attesting):
    client = attesting(server)
    assert len({client.attest()["quote"] for _ in range(100)}) == 100


SOME_HASH = ratls.encode(bytes(32))
BAD_MESSAGES = {
    "another key": ({"mode": "deterministic", "leaf": SOME_HASH}, 404),
    "another version": ({"v": 1, "mode": "deterministic", "leaf": SOME_HASH}, 400),
    "unknown mode": ({"mode": "other", "leaf": SOME_HASH}, 400),
    "no leaf": ({"mode": "deterministic"}, 400),
    "no context": ({"mode": "challenge", "leaf": SOME_HASH}, 400),
    "short context": ({"mode": "challenge", "leaf": SOME_HASH, "context": ratls.encode(bytes(31))}, 400),
    "too large": ({"mode": "deterministic", "leaf": "A" * 40_000}, 413),
}


@pytest.mark.parametrize("case", BAD_MESSAGES)
def test_a_bad_request_for_a_quote_is_refused(server, attesting, case):
    message, status = BAD_MESSAGES[case]
    client = attesting(server)
    client.post(**message)
    assert client.read_reply().status == status


@pytest.mark.parametrize(
    ("name", "app"),
    [
        ("hello", b"hello"),
        ("hello.localhost", b"hello"),
        ("Hello.Enclave.Test", b"hello"),
        ("hello.other.test", None),
        ("a.hello.localhost", None),
        ("enclave.test", None),
        ("missing.localhost", None),
        (None, None),
    ],
)
def test_the_server_name_chooses_the_leaf(server, attesting, name, app):
    assert attesting(server, name).claims.get(APP_NAME) == app


def test_an_app_cannot_take_a_name_of_the_server(server, attesting):
    server.deploy("localhost", "hello")
    assert APP_NAME not in attesting(server, "localhost").claims
    assert attesting(server, "localhost.localhost").claims[APP_NAME] == b"localhost"


@pytest.mark.parametrize("name", ["hello", "hello.localhost", "hello.enclave.test"])
def test_an_ordinary_strict_client_accepts_an_apps_leaf(server, name):
    context = ssl.create_default_context(cafile=server.ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with context.wrap_socket(dial(server.port), server_hostname=name) as tls:
        assert (("commonName", "hello"),) in tls.getpeercert()["subject"]


def test_an_apps_leaf_says_what_runs_for_whom(server, attesting):
    tenant = server.add_tenant("owner")
    app = server.deploy("described", "hello", tenant, allow_host="example.test:443", fuel=12345678)
    client = attesting(server, "described")
    claims, code_hash, app_id = client.claims, sha256(paths.guest("hello").read_bytes()), bytes.fromhex(app["id"])
    assert (claims[CODE_HASH], claims[ratls.APP_ID], claims[f"{ARC}.6.1"]) == (code_hash, app_id, b"generated")
    assert claims[f"{ARC}.5.1"] == sha256(sha256(code_hash), sha256(b"generated"), sha256(app_id))
    assert claims[f"{OURS}.4"].hex() == tenant.id
    assert claims[f"{OURS}.2"] == sha256(server.admin_token.encode())
    assert claims[f"{ARC}.1.2"] == b"dev"
    assert "egress_roots" in json.loads(claims[f"{OURS}.1"])
    settings = json.loads(claims[f"{OURS}.5"])
    assert (settings["allow_hosts"], settings["limits"]) == (["example.test:443"], {"fuel": 12345678})
    ca = x509.load_pem_x509_certificate(server.ca_file.read_bytes())
    assert client.tls.get_peer_cert_chain(as_cryptography=True) == [client.leaf, ca]


def test_an_apps_permissions_are_in_its_leaf_and_its_root(server, attesting):
    app = server.deploy("ruled", "hello", permissions=json.dumps({"version": 1, "default_policy": "authenticated"}))
    claims = attesting(server, "ruled").claims
    assert claims[f"{ARC}.5.2"].hex() == app["configuration_hash"]
    items = (claims[f"{ARC}.{end}"] for end in ("4.2", "6.1", "5.2", "4.1"))
    assert claims[f"{ARC}.5.1"] == sha256(*map(sha256, items))


def test_the_platforms_leaf_follows_the_apps(start_server, attesting):
    server = start_server()
    empty = attesting(server)
    assert f"{ARC}.2.4" not in empty.claims
    ca = ssl.PEM_cert_to_DER_cert(server.ca_file.read_text())
    assert empty.claims[f"{ARC}.2.1"] == sha256(sha256(ca), bytes(32), empty.claims[f"{ARC}.2.2"])
    server.deploy("b", "hello")
    server.deploy("a", "hello")
    code_hash = sha256(paths.guest("hello").read_bytes())
    later = attesting(server)
    assert later.claims[f"{ARC}.2.4"] == sha256(b"a", code_hash, b"b", code_hash)
    assert later.leaf.public_key() == empty.leaf.public_key()
    assert empty.try_call("a", "hello", name="you").value == "Hello, you!"


def test_a_ticket_serves_only_where_the_same_leaf_would_be_shown(server, attesting):
    server.deploy("resumed", "hello")

    def resume(first_name, second_name, between=lambda: None):
        first = attesting(server, first_name)
        first.attest("deterministic")
        between()
        second = attesting(server, second_name, session=first.tls.get_session())
        second.attest()
        return second.is_resumed

    assert resume("resumed", "resumed")
    assert resume(None, None)
    assert not resume("resumed", "hello")
    assert not resume("resumed", None)
    assert not resume(None, "resumed")
    assert not resume("resumed", "resumed", lambda: server.deploy("resumed", "compute"))


def test_a_connection_with_an_apps_leaf_reaches_no_other_app(server, attesting):
    first = attesting(server, "compute")
    first.attest()
    resumed = attesting(server, "compute", session=first.tls.get_session())
    assert resumed.is_resumed
    for client in (first, resumed):
        assert_refused(client.try_call("hello", "hello", name="you"), 421, "'compute'")
        assert_refused(client.try_call("missing", "hello"), 421)
        assert_refused(client.exchange(http.request("GET", "/rpc/hello/schema")), 421)
        assert_refused(client.exchange(http.request("DELETE", "/v1/apps/hello", None, server.authorization())), 421)
        assert client.exchange(http.request("GET", "/rpc/compute/schema")).status == 200


CHANGES = {
    "code": lambda server: server.deploy("changing", "compute"),
    "allow-list": lambda server: server.deploy("changing", "hello", allow_host="none"),
    "access": lambda server: server.deploy("changing", "hello", access="private"),
    "limit": lambda server: server.deploy("changing", "hello", fuel=10**8),
    "removal": lambda server: server.manage("DELETE", "/v1/apps/changing").ok(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_idle_connections_close_when_their_app_changes(server, attesting, change):
    server.deploy("changing", "hello")
    clients = [attesting(server, "changing") for _ in range(70 if change == "code" else 1)]
    other = attesting(server, "hello")
    CHANGES[change](server)
    assert all(client.ends_cleanly() for client in clients)
    assert other.attest()


def test_deploying_the_same_again_closes_nothing(server, attesting):
    server.deploy("steady", "hello")
    client = attesting(server, "steady")
    server.deploy("steady", "hello")
    assert client.try_call("steady", "hello", name="you").value == "Hello, you!"
    assert attesting(server, "steady").leaf == client.leaf


def test_compiling_lost_code_again_closes_nothing(running_server, attesting, tmp_path):
    with running_server(data=tmp_path) as server:
        server.deploy("hello")
    max((tmp_path / "blobs").iterdir(), key=lambda blob: blob.stat().st_mtime_ns).unlink()
    with running_server(data=tmp_path) as server:
        client = attesting(server, "hello")
        for _ in range(2):
            assert client.try_call("hello", "hello", name="you").value == "Hello, you!"
        assert server.metrics()["code"]["compiles"] == 1


def test_a_running_call_finishes_and_no_other_runs_on_the_new_release(server, attesting, upstream):
    server.deploy("busy", "fetcher", max_calls=1)
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"late"))
    request = call_request("busy", "get", url=route.url)
    running, queued, half_sent = (attesting(server, "busy") for _ in range(3))
    half_sent.send(request[:-1])
    running.send(request)
    route.wait_for_requests(1)
    queued.send(request)
    server.wait_for_calls(running=1, queued=1)
    server.deploy("busy", "fetcher", max_calls=2)
    half_sent.send(request[-1:])
    gate.open()
    assert running.read_reply().value["ok"]["preview"] == "late"
    for client in (queued, half_sent):
        assert_refused(client.read_reply(), 421, "has changed")
    assert all(client.ends_cleanly() for client in (running, queued, half_sent))
    assert len(route.requests) == 1


def hold_quotes(relay):
    """Keeps the enclave's requests for quotes from the host. Returns them, and a function that lets them through."""
    held = []
    relay.hooks["QUOTE"] = lambda _, message: held.append(message)

    def release():
        del relay.hooks["QUOTE"]
        for message in held:
            relay.links[0].host.send(message)

    return held, release


def test_calls_are_answered_while_a_quote_takes_300_ms(relayed, attesting):
    server, relay = relayed()
    server.deploy("hello")
    held, release = hold_quotes(relay)
    client = attesting(server, "hello")
    assert client.try_call("hello", "hello", name="you").ok()
    context = client.ask("challenge")
    wait_until(lambda: held, "the enclave asks for a quote")
    until = time.monotonic() + 0.3
    assert_serving(server)
    while time.monotonic() < until:
        assert_serving(server)
    assert not client.has_input()
    release()
    quote = ratls.decode(client.read_reply().ok()["quote"])
    assert quote[ratls.REPORT_DATA] == ratls.report_data(client.leaf, client.bind(context))


def test_challenges_beyond_the_queue_get_503_and_hold_up_no_deterministic_quote(relayed, attesting):
    server, relay = relayed()
    clients = [attesting(server) for _ in range(QUEUE_MAX + 1)]
    for client in clients:
        client.attest("deterministic")
    assert sum(message.kind == "QUOTE" for _, message in relay.links[0].messages) == 1
    held, release = hold_quotes(relay)
    for client in clients:
        client.ask("challenge")
    wait_until(lambda: held and any(client.has_input() for client in clients), "one is turned away")
    assert attesting(server).attest("deterministic")
    assert len(held) == 1
    release()
    assert sorted(client.read_reply().status for client in clients) == [200] * QUEUE_MAX + [503]


def test_a_quote_that_the_host_cannot_make_is_a_503_and_is_not_cached(relayed, attesting):
    server, relay = relayed()
    relay.hooks["QUOTE"] = lambda link, asked: link.enclave.send(Message("DONE", asked.id, STATUSES.index("FAILED")))
    client = attesting(server)
    client.ask("deterministic")
    assert_refused(client.read_reply(), 503, "no quote")
    relay.hooks.clear()
    assert client.attest("deterministic")


def certificate(name, key, signer_key, signer=None, *, is_ca=True, days=1):
    subject = x509.Name.from_rfc4514_string(f"CN={name},O=Example")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        signer.subject if signer else subject, subject, key.public_key(), 1, now - timedelta(2), now + timedelta(days)
    ).add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
    return builder.sign(signer_key, None if isinstance(signer_key, ed25519.Ed25519PrivateKey) else hashes.SHA256())


def save(folder, cert, key, encoding=Encoding.PEM):
    (folder / "cert").write_bytes(cert.public_bytes(encoding))
    (folder / "key").write_bytes(key.private_bytes(encoding, PrivateFormat.PKCS8, NoEncryption()))
    return {"ca_cert": folder / "cert", "ca_key": folder / "key"}


def p256():
    return ec.generate_private_key(ec.SECP256R1())


@pytest.mark.parametrize(
    ("new_key", "encoding"),
    [
        (p256, Encoding.PEM),
        (lambda: rsa.generate_private_key(65537, 2048), Encoding.DER),
        (ed25519.Ed25519PrivateKey.generate, Encoding.DER),
    ],
    ids=["P-256", "RSA", "Ed25519"],
)
def test_an_operators_intermediate_leads_clients_to_its_root(start_server, attesting, tmp_path, new_key, encoding):
    root_key, key = p256(), new_key()
    root = certificate("root", root_key, root_key)
    (tmp_path / "root.pem").write_bytes(root.public_bytes(Encoding.PEM))
    server = start_server(**save(tmp_path, certificate("intermediate", key, root_key, root), key, encoding))
    client = attesting(server, context=ratls.context_for(tmp_path / "root.pem"))
    assert client.attest()
    assert client.leaf.subject.rfc4514_string() == "CN=Cloister enclave,O=Example"
    assert server.cli("apps").returncode == 0


def test_the_folders_own_ca_returns_when_the_operators_is_left_out(running_server, tmp_path):
    key, data = p256(), tmp_path / "data"
    brought = save(tmp_path, certificate("brought", key, key), key)
    published = []
    for options in ({}, brought, brought, {}):
        with running_server(data=data, **options) as server:
            assert server.apps() == {}
            published.append(server.ca_file.read_bytes())
    assert published == [published[0], *[brought["ca_cert"].read_bytes()] * 2, published[0]]


@pytest.mark.parametrize("words", ["does not belong", "not a CA", "expired", "go together"])
def test_a_ca_that_cannot_serve_is_refused_at_start(tmp_path, words):
    key = p256()
    cert = certificate("ca", key, key, is_ca=words != "not a CA", days=-1 if words == "expired" else 1)
    files = save(tmp_path, cert, p256() if words == "does not belong" else key)
    flags = ["--ca-cert", files["ca_cert"]] + ([] if words == "go together" else ["--ca-key", files["ca_key"]])
    ended = run_cli("serve", "--listen", "127.0.0.1:0", *flags, data=tmp_path / "data")
    assert ended.returncode != 0
    assert words in ended.stderr
