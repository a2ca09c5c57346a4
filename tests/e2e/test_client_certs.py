"""Client certificates that an app presents to the servers it connects to."""

import ssl

import pytest
from credentials import ROOT, issue, put, rsa_key
from cryptography import x509
from guarding import annotated, printed
from helpers import assert_refused, body_of, fetch, fetch_request

from harness import http, paths
from harness.polling import wait_until
from harness.upstream import Upstream


@pytest.fixture(scope="module")
def root_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("root") / "root.pem"
    path.write_bytes(ROOT.chain_bytes())
    return path


@pytest.fixture
def bank(upstream, root_file):
    upstream.ask_for_certificates(root_file)
    return upstream


@pytest.fixture(scope="module", autouse=True)
def _apps(module_server):
    for name in ("relay", "other"):
        module_server.deploy(name, "relay", access="public")


def peer_of(server, upstream, host="upstream.test", app="relay"):
    route = upstream.route(http.response(b"ok"))
    assert body_of(fetch(server, route.url_at(host), app=app)) == b"ok"
    return route.requests[0].peer


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_it_is_presented_by_its_app_to_its_destination_only(server, authority, bank, root_file, tmp_path, version):
    credential = issue("shop", key=rsa_key())
    (tmp_path / "both.pem").write_bytes(credential.bundle)
    with Upstream(authority.issue(), newest_tls=version) as chosen:
        chosen.ask_for_certificates(root_file)
        destination = f"upstream.test:{chosen.port}"
        printed(server.cli("client-cert", "set", "relay", destination, "--cert", tmp_path / "both.pem"))
        assert destination in printed(server.cli("client-cert", "ls", "relay"))
        assert peer_of(server, chosen).client_certificate == credential.leaf_der
        assert peer_of(server, chosen, "127.0.0.1").client_certificate is None
        assert peer_of(server, chosen, app="other").client_certificate is None
        assert peer_of(server, bank).client_certificate is None
        printed(server.cli("client-cert", "rm", "relay", destination))


def test_wasi_http_presents_it_too(server, bank):
    credential, route = issue("shop"), bank.route(http.response(b"paid"))
    server.deploy("gateway", access="public")
    put(server, "gateway", "client-certs/upstream.test", credential.bundle).ok()
    fields = {"x-authority": f"upstream.test:{bank.port}", "x-path": route.path}
    assert (
        server.connect().send(http.request("GET", "/apps/gateway/proxy", None, fields)).read_whole_reply().body
        == b"paid"
    )
    assert route.requests[0].peer.client_certificate == credential.leaf_der


def test_one_for_a_port_goes_before_one_for_the_whole_host(server, bank):
    general, exact = issue("general"), issue("exact")
    put(server, "other", "client-certs/127.0.0.1", general.bundle).ok()
    assert peer_of(server, bank, "127.0.0.1", "other").client_certificate == general.leaf_der
    put(server, "other", f"client-certs/127.0.0.1:{bank.port}", exact.bundle).ok()
    put(server, "other", "client-certs/127.0.0.1", general.bundle).ok()
    assert peer_of(server, bank, "127.0.0.1", "other").client_certificate == exact.leaf_der


def test_no_connection_or_session_outlives_a_change(server, bank):
    item = f"client-certs/upstream.test:{bank.port}"
    earlier = peer_of(server, bank)
    for credential in (issue("first"), issue("second"), None):
        if credential:
            put(server, "relay", item, credential.bundle).ok()
        else:
            server.manage("DELETE", f"/v1/apps/relay/{item}").ok()
        wait_until(lambda peer=earlier: peer.is_closed, "the idle connection has been closed")
        earlier = peer_of(server, bank)
        assert (earlier.client_certificate, earlier.is_resumed) == (credential and credential.leaf_der, False)
        assert peer_of(server, bank) is earlier


def test_a_transfer_under_way_finishes_and_then_its_connection_ends(server, bank):
    item, gate = f"client-certs/upstream.test:{bank.port}", bank.gate()
    put(server, "relay", item, issue("first").bundle).ok()
    route = bank.route(gate, http.response(b"late"))
    call = server.start_call("relay", "fetch", request=fetch_request(route.url_at("upstream.test")))
    route.wait_for_requests(1)
    server.manage("DELETE", f"/v1/apps/relay/{item}").ok()
    gate.open()
    assert body_of(call.read_reply().value) == b"late"
    wait_until(lambda: route.requests[0].peer.is_closed, "the connection has been closed")
    assert peer_of(server, bank).client_certificate is None


def test_it_is_guarded_as_a_secret_is(server):
    bundle = issue("shop").bundle
    server.deploy("careless", annotated({"auth:tally": "owner"}))
    assert_refused(put(server, "careless", "client-certs/bank.test", bundle), 409, "--private")
    server.deploy("growing", annotated({"auth:hello": "owner"}, paths.guest("hello")))
    put(server, "growing", "client-certs/bank.test", bundle).ok()
    assert_refused(server.try_deploy("growing", "teller"), 409, "has client certificates")
    assert put(server, "growing", "client-certs/bank.test", bundle, server.add_tenant("acme")).status == 403
    assert server.manage("GET", "/v1/apps/growing/client-certs/bank.test").status == 405


def test_a_bad_one_is_refused(server):
    for_servers = issue("shop", usage=x509.ExtendedKeyUsageOID.SERVER_AUTH)
    assert_refused(put(server, "relay", "client-certs/bank.test", for_servers.bundle), 400, "clientAuth")
    assert_refused(put(server, "relay", "client-certs/*.bank.test", issue("shop").bundle), 400, "wildcard")
    assert_refused(put(server, "relay", "client-certs/bank.test"), 400, "no certificate")
    assert_refused(server.manage("DELETE", "/v1/apps/relay/client-certs/bank.test"), 404, "no client certificate")


def test_it_outlasts_a_deploy_and_a_restart(site, bank):
    credential = issue("shop")
    site.start().deploy("relay", access="public")
    put(site.server, "relay", "client-certs/upstream.test", credential.bundle).ok()
    site.server.deploy("relay", timeout_ms=20000)
    assert peer_of(site.server, bank).client_certificate == credential.leaf_der
    assert peer_of(site.start(), bank).client_certificate == credential.leaf_der
