"""Host names that an owner adds, with a certificate of its own or the app's attested one."""

import json
import ssl
from http.client import HTTPResponse

import pytest
from credentials import INTERMEDIATE, ROOT, Credential, issue, p256, put, rsa_key
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat
from guarding import bearer, printed
from helpers import assert_refused

from harness import http, ratls
from harness.client import Connection, call_request, dial

APPS = ["hello", "teller", "web", "gateway"]
SERVER_OPTIONS = {"server_name": "apps.test"}
HELLO = call_request("hello", "hello", name="you")


def public_client(newest=ssl.TLSVersion.TLSv1_3):
    """Knows only the public root, as a webhook's sender does."""
    context = ssl.create_default_context(cadata=ROOT.leaf_der)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.maximum_version = newest
    return context


def visit(server, name, context=None):
    return Connection(server.port, context or public_client(), name)


def shown(server, name):
    with visit(server, name) as connection:
        return connection.socket.getpeercert(binary_form=True)


@pytest.mark.parametrize(
    ("make_key", "encoding", "form"),
    [
        (rsa_key, Encoding.PEM, PrivateFormat.TraditionalOpenSSL),
        (p256, Encoding.DER, PrivateFormat.PKCS8),
        (lambda: ec.generate_private_key(ec.SECP384R1()), Encoding.DER, PrivateFormat.TraditionalOpenSSL),
        (ed25519.Ed25519PrivateKey.generate, Encoding.PEM, PrivateFormat.PKCS8),
    ],
    ids=["rsa", "p256", "p384", "ed25519"],
)
def test_a_client_that_knows_only_a_public_root_reaches_the_app(server, tmp_path, make_key, encoding, form):
    credential = issue("*.shop.test", key=make_key())
    (tmp_path / "chain").write_bytes(credential.chain_bytes(encoding))
    (tmp_path / "key").write_bytes(credential.key_bytes(encoding, form))
    files = ["--cert", tmp_path / "chain", "--key", tmp_path / "key"]
    expiry = f"{credential.chain[0].not_valid_after_utc:%Y-%m-%d %H:%M}"
    assert expiry in printed(server.cli("host", "set", "hello", "Hooks.Shop.test", *files))
    assert expiry in printed(server.cli("host", "ls", "hello"))
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        with visit(server, "HOOKS.shop.test", public_client(version)) as connection:
            assert connection.socket.getpeercert(binary_form=True) == credential.leaf_der
            assert connection.exchange(HELLO).value == "Hello, you!"
    printed(server.cli("host", "rm", "hello", "hooks.shop.test"))
    with pytest.raises(ssl.SSLCertVerificationError):
        visit(server, "hooks.shop.test")


def test_the_route_takes_a_bundle_as_windows_saves_it_and_never_gives_the_key_back(server):
    credential = issue("saved.test")
    body = b"\xef\xbb\xbf" + (credential.key_bytes() + b"a comment\n" + credential.chain_bytes()).replace(
        b"\n", b"\r\n"
    )
    described = put(server, "hello", "hosts/saved.test", body).ok()["certificate"]
    assert shown(server, "saved.test") == credential.leaf_der
    assert set(described) == {"subject", "issuer", "sha256", "key_type", "key_bits", "expires", "expired"}
    listed = server.manage("GET", "/v1/apps/hello/hosts").ok()["hosts"]
    assert {"host": "saved.test", "certificate": described, "served": True} in listed
    assert server.manage("GET", "/v1/apps/hello/hosts/saved.test").status == 405


def test_a_public_name_serves_its_app_alone_and_is_never_attested(server):
    credential = issue("alone.test")
    put(server, "hello", "hosts/alone.test", credential.bundle).ok()
    asking = {"v": 2, "mode": "deterministic", "leaf": ratls.encode(ratls.key_hash(credential.chain[0]))}
    for request in [
        http.request("POST", ratls.PATH, json.dumps(asking).encode()),
        http.request("GET", "/v1/apps", None, bearer(server.admin_token)),
        call_request("teller", "tally"),
    ]:
        with visit(server, "alone.test") as connection:
            assert connection.exchange(request).status == 421
    with visit(server, "alone.test") as connection:
        call = b'{"connect_call":{"app":"","function":"hello","body":{"name":"you"}}}'
        assert connection.exchange(http.request("POST", "/data", call)).value == "Hello, you!"
        listing = http.request("POST", "/data", b'{"wasm_list":{}}', bearer(server.admin_token))
        assert connection.exchange(listing).ok()["status"] == "error"
    old_client = ssl.create_default_context(cafile=server.ca_file)
    old_client.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        visit(server, "hello", old_client)


def test_a_connection_outlasts_a_deploy_and_a_renewal_but_not_its_app(server):
    server.deploy("renewed", "hello")
    put(server, "renewed", "hosts/renewed.test", issue("renewed.test").bundle).ok()
    with visit(server, "renewed.test") as connection:
        server.deploy("renewed", "teller")
        later = issue("renewed.test")
        assert put(server, "renewed", "hosts/renewed.test", later.bundle).ok()["replaced"]
        assert connection.exchange(call_request("renewed", "tally")).value == 1
        assert shown(server, "renewed.test") == later.leaf_der
        server.manage("DELETE", "/v1/apps/renewed").ok()
        assert connection.read_to_end() == b""
    put(server, "teller", "hosts/renewed.test").ok()


def test_a_name_without_a_certificate_has_the_attested_leaf(server, attesting):
    assert "attested" in printed(server.cli("host", "set", "hello", "attested.test"))
    client = attesting(server, "attested.test")
    client.attest()
    assert client.claims == attesting(server, "hello").claims
    assert client.try_call("teller", "tally").status == 421
    with visit(server, "attested.test", server.tls) as connection:
        assert connection.exchange(HELLO).value == "Hello, you!"


def test_nobody_gets_a_name_of_the_server_or_of_another_app(server):
    tenant = server.add_tenant("acme")
    server.deploy("theirs", "hello", tenant)
    put(server, "hello", "hosts/taken.test").ok()
    for name in ["localhost", "APPS.test.", "hello", "hello.apps.test", "unborn.localhost", "taken.test"]:
        assert put(server, "theirs", f"hosts/{name}", tenant=tenant).status == 409, name
    assert put(server, "theirs", "hosts/theirs", issue("theirs").bundle, tenant).status == 409
    put(server, "theirs", "hosts/theirs.apps.test", issue("*.apps.test").bundle, tenant).ok()
    assert shown(server, "theirs.apps.test")
    assert put(server, "theirs", "hosts/operator.test").status == 403
    assert server.manage("GET", "/v1/apps/theirs/hosts").status == 403


def mixed(key_of, *chain):
    return Credential(key_of.key, list(chain)).bundle


GOOD = issue("bad.test")
LOCKED_KEY = GOOD.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"x"))
SEC_1 = GOOD.key_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL)
BAD = {
    "alternative names": ("bad.test", issue("other.test").bundle),
    "not for 'a.b.bad.test'": ("a.b.bad.test", issue("*.bad.test").bundle),
    "not the one of the first": ("bad.test", mixed(ROOT, *GOOD.chain)),
    "must start with your own": ("bad.test", mixed(GOOD, *INTERMEDIATE.chain, GOOD.chain[0])),
    "signatures do not verify": ("bad.test", SEC_1[:8] + bytes(16) + SEC_1[24:] + GOOD.chain_bytes(Encoding.DER)),
    "not issued by certificate 2": ("bad.test", mixed(GOOD, GOOD.chain[0], *ROOT.chain)),
    "expired": ("bad.test", issue("bad.test", days=-1).bundle),
    "serverAuth": ("bad.test", issue("bad.test", usage=x509.ExtendedKeyUsageOID.CLIENT_AUTH).bundle),
    "2048": ("bad.test", issue("bad.test", key=rsa_key(1024)).bundle),
    "password": ("bad.test", GOOD.chain_bytes() + LOCKED_KEY),
    "no private key": ("bad.test", GOOD.chain_bytes()),
    "no certificate": ("bad.test", b"nonsense"),
    "more than one": ("bad.test", GOOD.bundle + GOOD.key_bytes()),
    "PEM block is damaged": ("bad.test", GOOD.bundle[:-40]),
    "cut short": ("bad.test", GOOD.leaf_der[:-1]),
    "wildcard": ("*.bad.test", b""),
    "DNS name": ("127.0.0.1", b""),
    "no port": ("bad.test:443", b""),
}


@pytest.mark.parametrize("words", BAD)
def test_what_does_not_agree_is_refused_and_the_earlier_certificate_stays(server, words):
    put(server, "teller", "hosts/bad.test", GOOD.bundle).ok()
    name, body = BAD[words]
    assert_refused(put(server, "teller", f"hosts/{name}", body), 400, words)
    assert shown(server, "bad.test") == GOOD.leaf_der


def test_an_app_has_as_many_names_as_the_limits_say(server):
    server.deploy("many", "hello")
    for i in range(16):
        put(server, "many", f"hosts/{i}.many.test").ok()
    assert_refused(put(server, "many", "hosts/more.many.test"), 413, "16")


def test_a_name_stays_sealed_over_a_restart_and_is_kept_while_its_tenant_is_locked(site):
    credential = issue("kept.test")
    put(site.start(), "theirs", "hosts/kept.test", credential.bundle, site.tenant).ok()
    assert put(site.start(egress_ca=None), "hello", "hosts/kept.test").status == 409
    assert site.state(site.tenant)["state"] == "locked"
    assert shown(site.start(), "kept.test") == credential.leaf_der
    stored = b"".join(path.read_bytes() for path in site.data.rglob("*") if path.is_file())
    assert credential.key.private_numbers().private_value.to_bytes(32) not in stored
    assert b"kept.test" not in stored


def test_a_ticket_from_a_public_name_resumes_nowhere_else(server, attesting, tmp_path):
    put(server, "hello", "hosts/ticket.test", issue("ticket.test").bundle).ok()
    (tmp_path / "roots.pem").write_bytes(ROOT.chain_bytes() + server.ca_file.read_bytes())
    context = ratls.context_for(tmp_path / "roots.pem")
    for name, resumes in [("ticket.test", True), ("hello", False), (None, False)]:
        public = attesting(server, "ticket.test", context=context)
        public.exchange(HELLO).ok()
        again = attesting(server, name, context=context, session=public.tls.get_session())
        assert again.is_resumed == resumes
        again.ask("challenge")
        assert again.read_reply().status == (421 if resumes else 200)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_a_web_app_has_every_path_at_its_name_even_on_a_resumed_session(server, version):
    bundle, context, session = issue("*.web.test").bundle, public_client(version), None
    for app in ("web", "gateway"):
        put(server, app, f"hosts/{app}.web.test", bundle).ok()
    for app, resumes, start in [("web", False, b"Hello"), ("web", True, b"Hello"), ("gateway", False, b"0 gateway")]:
        name = f"{app}.web.test"
        with context.wrap_socket(dial(server.port), server_hostname=name, session=session) as tls:
            tls.sendall(http.request("GET", "/healthz", None, {"Host": name}))
            with HTTPResponse(tls) as reply:
                reply.begin()
                assert (reply.read().startswith(start), tls.session_reused) == (True, resumes)
            session = tls.session
