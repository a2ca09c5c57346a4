"""`https.fetch`: what goes out, every framing that can come back, and every way that it can fail."""

import socket
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from helpers import MAYBE_PROCESSED, NOT_SENT, assert_fetch_failed, body_of, fetch, fetch_request

from harness import http
from harness.certificates import Authority
from harness.peer import Peer
from harness.polling import wait_until
from harness.units import KIB, MIB
from harness.upstream import Upstream, hang

APPS = ["relay", "fetcher"]
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
UNTIL_CLOSE = OK + b"\r\n"
BODY_MAX_BYTES = 16 * MIB


@pytest.mark.parametrize("method", ["get", "post", "put", "delete", "patch", "options"])
def test_a_request_arrives_as_the_guest_made_it(server, upstream, method):
    route = upstream.route(http.response())
    headers = [("X-Note", "one"), ("x-note", "two")]
    body_of(fetch(server, route.url + "?q=a%20b#fragment", method=method, headers=headers, body=[0, 255, 13, 10]))
    (request,) = route.requests
    assert (request.method, request.target, request.body) == (method.upper(), route.path + "?q=a%20b", b"\0\xff\r\n")
    assert request.head.get("Host") == f"127.0.0.1:{upstream.port}"
    assert [field for field in request.head.fields if field[0].lower() == "x-note"] == headers


def test_a_url_without_a_path_asks_for_the_root(server, upstream):
    route = upstream.route(http.response(), path="/")
    body_of(fetch(server, f"https://127.0.0.1:{upstream.port}?q=1"))
    assert route.requests[0].target == "/?q=1"


def test_response_headers_keep_their_order_case_and_duplicates(server, upstream):
    route = upstream.route(OK + b"b-Note:  one \r\nA-note: two\r\nb-Note: three\r\nContent-Length: 0\r\n\r\n")
    expected = [["b-Note", "one"], ["A-note", "two"], ["b-Note", "three"], ["Content-Length", "0"]]
    assert fetch(server, route.url)["ok"]["headers"] == expected


@pytest.mark.parametrize("status", [302, 404, 500])
def test_any_status_is_ok_and_no_redirect_is_followed(server, upstream, status):
    elsewhere = upstream.route(http.response())
    route = upstream.route(http.response(b"why", status, {"Location": elsewhere.url}))
    outcome = fetch(server, route.url)
    assert (outcome["ok"]["status"], body_of(outcome), elsewhere.requests) == (status, b"why", [])


COMPLETE = {
    "length": [http.response(b"payload")],
    "a byte at a time": [bytes([byte]) for byte in http.response(b"payload")],
    "chunked": [CHUNKED + http.chunked([b"pay", b"load"])],
    "chunked with extension and trailer": [CHUNKED + b"7;a=b\r\npayload\r\n0\r\nChecksum: 1\r\n\r\n"],
    "until close_notify": [UNTIL_CLOSE, b"pay", b"load", Peer.close],
    "HTTP/1.0": [b"HTTP/1.0 200 OK\r\n\r\npayload", Peer.close],
    "length, then cut": [http.response(b"payload"), Peer.cut],
    "after 1xx": [b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early\r\nLink: </a>\r\n\r\n", http.response(b"payload")],
}


@pytest.mark.parametrize("framing", COMPLETE)
def test_a_complete_body_is_returned(server, upstream, framing):
    outcome = fetch(server, upstream.route(*COMPLETE[framing]).url)
    assert (body_of(outcome), outcome["ok"]["status"]) == (b"payload", 200)
    assert "Link" not in dict(outcome["ok"]["headers"])


@pytest.mark.parametrize(("method", "status"), [("head", 200), ("get", 204), ("get", 304)])
def test_a_response_that_has_no_body_is_not_waited_for(server, upstream, method, status):
    route = upstream.route(http.head(f"HTTP/1.1 {status} Fine", {} if status == 204 else {"Content-Length": 9}), hang)
    outcome = fetch(server, route.url, method=method)
    assert (body_of(outcome), outcome["ok"]["status"]) == (b"", status)


def test_large_bodies_pass_both_ways(server, upstream):
    route = upstream.route(http.response(bytes(range(256)) * (4 * KIB)))
    text = "0123456789" * (400 * KIB)
    assert body_of(fetch(server, route.url, method="put", body=text)) == bytes(range(256)) * (4 * KIB)
    assert route.requests[0].body == text.encode()


def test_a_body_at_the_limit_is_returned(server, upstream):
    route = upstream.route(http.response(bytes(BODY_MAX_BYTES)))
    assert server.call("fetcher", "get", url=route.url)["ok"]["size"] == BODY_MAX_BYTES


@pytest.mark.parametrize("ending", [hang, Peer.close])
def test_an_early_reply_during_an_upload_is_returned(server, upstream, ending):
    route = upstream.route(Peer.stop_reading, http.response(b"too large", 413), ending, reads_body=False)
    outcome = fetch(server, route.url, method="post", body="x" * (12 * MIB))
    assert (body_of(outcome), outcome["ok"]["status"]) == (b"too large", 413)


def test_an_early_success_does_not_cut_the_upload_short(server, upstream):
    uploads = []

    async def read_body(peer):
        uploads.append(await peer.plaintext.readexactly(12 * MIB))

    route = upstream.route(http.response(b"go on", 202), read_body, reads_body=False)
    assert body_of(fetch(server, route.url, method="post", body="x" * (12 * MIB))) == b"go on"
    wait_until(lambda: uploads == [b"x" * (12 * MIB)], "the whole body has arrived")


def test_an_early_success_is_read_while_the_server_reads_nothing(server, upstream):
    route = upstream.route(Peer.stop_reading, http.response(bytes(12 * MIB)), hang, reads_body=False)
    request = fetch_request(route.url, "put", body="x" * (12 * MIB))
    assert server.call("relay", "fetch-all", requests=[request]) == [{"ok": 200}]


BROKEN = {
    "nothing, closed": ([Peer.close], "closed"),
    "nothing, reset": ([Peer.reset], "reset"),
    "half a head": ([OK + b"Content-Le", Peer.close], "closed"),
    "short of its length, closed": ([http.response(b"payload")[:-1], Peer.close], "closed"),
    "short of its length, cut": ([http.response(b"payload")[:-1], Peer.cut], "cut"),
    "no last chunk": ([CHUNKED + b"7\r\npayload\r\n", Peer.close], "closed"),
    "until close, without close_notify": ([UNTIL_CLOSE + b"payload", Peer.cut], "close_notify"),
    "not HTTP": ([b"220 mail ready\r\n\r\n"], "malformed"),
    "bad chunk size": ([CHUNKED + b"zz\r\n"], "malformed"),
    "two lengths": ([OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"], "malformed"),
    "header not UTF-8": ([OK + b"Note: \xff\r\nContent-Length: 0\r\n\r\n"], "UTF-8"),
    "huge head": ([OK + b"Note: " + b"x" * MIB], "limit"),
    "another protocol": ([b"HTTP/1.1 101 Switching Protocols\r\n\r\n"], "101"),
    "length and chunks": ([OK + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"], "malformed"),
    "endless 1xx": ([b"HTTP/1.1 100 Continue\r\n\r\n" * 10_000], "1xx"),
    "oversized by its length": ([OK + b"Content-Length: %d\r\n\r\n" % (BODY_MAX_BYTES + 1)], "limit"),
    "oversized in chunks": ([CHUNKED, *[b"100000\r\n" + bytes(MIB) + b"\r\n"] * 16, http.chunked([b"x"])], "limit"),
    "oversized until close": ([UNTIL_CLOSE, *[bytes(MIB)] * 16, b"x", Peer.close], "limit"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_response_is_an_error_that_names_the_cause(server, upstream, case):
    steps, words = BROKEN[case]
    route = upstream.route(*steps)
    assert_fetch_failed(server.call("fetcher", "get", url=route.url), words, MAYBE_PROCESSED)
    assert len(route.requests) == 1


def test_a_body_that_the_tenant_has_no_memory_for_is_an_error_for_the_guest(server, upstream):
    server.deploy("small", "fetcher", server.add_tenant("small", memory_bytes=3 * MIB))
    large, small = upstream.route(http.response(bytes(4 * MIB))), upstream.route(http.response(bytes(256 * KIB)))
    assert_fetch_failed(server.call("small", "get", url=large.url), "memory", MAYBE_PROCESSED)
    assert server.call("small", "get", url=small.url)["ok"]["size"] == 256 * KIB


def test_a_guest_can_go_on_after_a_failed_fetch(server, upstream):
    urls = [upstream.route(Peer.cut).url, upstream.route(http.response(status=201)).url]
    failed, succeeded = server.call("relay", "fetch-all", requests=[fetch_request(url) for url in urls])
    assert (list(failed), succeeded) == (["err"], {"ok": 201})


BAD_REQUESTS = {
    "plain HTTP": ({"url": "http://{authority}/"}, "https://"),
    "no host": ({"url": "https:///path"}, "host"),
    "user info": ({"url": "https://user@{authority}/"}, "URL"),
    "port out of range": ({"url": "https://127.0.0.1:65536/"}, "port"),
    "CR LF in the path": ({"url": "https://{authority}/a\r\nX-Evil: 1"}, "URL"),
    "LF in the host": ({"url": "https://{authority}\n/"}, "URL"),
    "space in the path": ({"url": "https://{authority}/a HTTP/1.0"}, "URL"),
    "CR in a value": ({"headers": [("Note", "a\rb")]}, "header"),
    "LF in a value": ({"headers": [("Note", "a\nX-Evil: 1")]}, "header"),
    "LF in a name": ({"headers": [("Note\nX-Evil", "1")]}, "header"),
    "false length": ({"method": "post", "headers": [("Content-Length", "1")], "body": "abc"}, "Content-Length"),
    "own framing": ({"method": "post", "headers": [("Transfer-Encoding", "chunked")]}, "Transfer-Encoding"),
    "another host": ({"headers": [("Host", "other.test")]}, "Host"),
    "huge header": ({"headers": [("Note", "x" * MIB)]}, "limit"),
    "too many roots": ({"ca_roots_der": ["junk"] * 65}, "limit of 64"),
    "huge root": ({"ca_roots_der": ["x" * MIB]}, "limit"),
    "root that is no certificate": ({"ca_roots_der": ["junk"]}, "ca-roots-der"),
    "ratls policy": ({"ratls": {"tee": "sgx", "expected-oids": [], "attestation-servers": []}}, "ratls"),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_is_refused_before_any_connection(server, upstream, case):
    request, words = BAD_REQUESTS[case]
    url = request.get("url", "https://{authority}/").format(authority=f"127.0.0.1:{upstream.port}")
    assert_fetch_failed(fetch(server, **request | {"url": url}), words, NOT_SENT)
    assert upstream.peers == []


def test_a_closed_port_is_an_error(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert_fetch_failed(fetch(server, f"https://127.0.0.1:{unheard.getsockname()[1]}/"), "refused", NOT_SENT)


def test_an_unknown_name_is_an_error(server):
    assert_fetch_failed(fetch(server, "https://unknown.test/"), "no address", NOT_SENT)


@pytest.mark.parametrize("host", ["upstream.test", "UPSTREAM.test", "localhost"])
def test_a_host_name_is_resolved_and_verified(server, upstream, host):
    assert body_of(fetch(server, upstream.route(http.response(b"named")).url_at(host))) == b"named"


def test_an_ipv6_literal_works(server, authority):
    with Upstream(authority.issue(), "::1") as upstream:
        route = upstream.route(http.response(b"six"))
        assert body_of(fetch(server, route.url)) == b"six"
        assert route.requests[0].head.get("Host") == f"[::1]:{upstream.port}"


def test_a_tls_1_2_server_works(server, authority):
    with Upstream(authority.issue(), newest_tls=ssl.TLSVersion.TLSv1_2) as upstream:
        assert body_of(fetch(server, upstream.route(UNTIL_CLOSE + b"old", Peer.close).url)) == b"old"
        assert upstream.peers[0].tls_version == "TLSv1.2"


@pytest.mark.parametrize(
    ("issue", "host", "words"),
    [
        ({"names": ["other.test"]}, "upstream.test", "mismatch"),
        ({"names": ["upstream.test"]}, "127.0.0.1", "mismatch"),
        ({"days": -1}, "upstream.test", "expired"),
    ],
)
def test_a_wrong_certificate_is_refused(server, authority, issue, host, words):
    with Upstream(authority.issue(**issue)) as upstream:
        route = upstream.route(http.response())
        assert_fetch_failed(fetch(server, route.url_at(host)), words, NOT_SENT)
        assert route.requests == []


def test_a_requests_own_roots_replace_the_servers(server, upstream, tmp_path):
    private = Authority(tmp_path)
    own_roots = [list(private.der)]
    public_url = upstream.route(http.response()).url
    with Upstream(private.issue()) as private_upstream:
        private_url = private_upstream.route(http.response(b"private")).url
        assert body_of(fetch(server, private_url, ca_roots_der=own_roots)) == b"private"
        assert_fetch_failed(fetch(server, private_url), "certificate", NOT_SENT)
    body_of(fetch(server, public_url))
    assert_fetch_failed(fetch(server, public_url, ca_roots_der=own_roots), "certificate", NOT_SENT)
    assert_fetch_failed(fetch(server, public_url, ca_roots_der=[]), "certificate", NOT_SENT)


def test_without_egress_ca_a_local_authority_is_not_trusted(start_server, upstream):
    server = start_server(egress_ca=None)
    server.deploy("relay")
    assert_fetch_failed(fetch(server, upstream.route(http.response()).url), "certificate", NOT_SENT)


def test_a_root_need_not_be_self_signed(server, authority):
    identity = authority.issue()
    pinned = x509.load_pem_x509_certificate(identity.read_bytes()).public_bytes(Encoding.DER)
    with Upstream(identity) as upstream:
        url = upstream.route(http.response(b"pinned")).url
        assert body_of(fetch(server, url, ca_roots_der=[list(pinned)])) == b"pinned"


def test_a_certificate_with_many_names_is_charged_to_the_tenant(server, upstream, authority):
    server.deploy("tiny", "fetcher", server.add_tenant("tiny", memory_bytes=MIB))
    with Upstream(authority.issue(["127.0.0.1", *["a"] * 9000])) as bloated:
        url = bloated.route(http.response()).url
        assert_fetch_failed(server.call("tiny", "get", url=url), "memory", NOT_SENT)
        assert server.call("fetcher", "get", url=url)["ok"]["status"] == 200
    assert server.call("tiny", "get", url=upstream.route(http.response()).url)["ok"]["status"] == 200


def test_the_shape_of_fetch_with_a_short_record_links(server, upstream):
    server.deploy("fetch-short-record")
    route = upstream.route(http.response(b"short"))
    assert body_of(fetch(server, route.url, app="fetch-short-record", method="patch", body="in")) == b"short"
    assert [(request.method, request.body) for request in route.requests] == [("PATCH", b"in")]


def test_the_shape_of_fetch_with_plain_arguments_links(server, upstream):
    server.deploy("fetch-arguments")
    route = upstream.route(OK + b"Content-Length: 1\r\n\r\n!")
    request = {"url": route.url, "headers": [("Note", "one")], "body": "in"}
    assert server.call("fetch-arguments", "fetch", method=2, **request) == {
        "ok": [200, [["Content-Length", "1"]], [33]]
    }
    assert_fetch_failed(server.call("fetch-arguments", "fetch", method=7, **request), "method number 7", NOT_SENT)
    assert [(sent.method, sent.head.get("Note"), sent.body) for sent in route.requests] == [("PUT", "one", b"in")]
