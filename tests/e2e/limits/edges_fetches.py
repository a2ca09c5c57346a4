"""The limits of outbound requests."""

import socket

import credentials
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from edges import edge, sized
from helpers import fetch

from harness import http
from harness.upstream import Upstream

NO_ATTESTATION = "attest"


def ask(rig, reply=None, **request):
    return fetch(rig.server, rig.upstream.route(reply or http.response()).url, **request)


@edge("URL; its host", "8 KiB", None, "longer than the limit of 8192")
def url(rig, size):
    return fetch(rig.server, f"{rig.upstream.route(http.response()).url}?".ljust(size, "q"))


@edge("Head of a request or a response", "128", None, "more headers than the limit of 128")
def request_headers(rig, count):
    return ask(rig, headers=[(f"h{i}", "") for i in range(count)])


@edge("Head of a request or a response", "32 KiB", None, "larger than the limit of 32768")
def request_head_bytes(rig, size):
    route = rig.upstream.route(http.response())
    bare = http.head(f"GET {route.path} HTTP/1.1", {"Host": f"{route.host}:{route.port}", "Note": ""})
    return fetch(rig.server, route.url, headers=[("Note", "x" * (size - len(bare)))])


@edge("Head of a request or a response", "128", None, "more headers than the limit of 128")
def response_headers(rig, count):
    return ask(rig, http.response(fields={f"h{i}": 1 for i in range(count - 1)}))


@edge("Head of a request or a response", "32 KiB", None, "larger than the limit of 32768")
def response_head_bytes(rig, size):
    return ask(rig, sized(size, lambda n: http.response(fields={"Note": "x" * n})))


@edge("1xx replies", "16", None, "more 1xx replies than the limit of 16")
def interim_replies(rig, count):
    return ask(rig, http.head("HTTP/1.1 103 Early Hints", {}) * count + http.response())


def _ask_server_of(rig, credential, roots):
    identity = rig.folder / "identity.pem"
    identity.write_bytes(credential.bundle)
    with Upstream(identity) as upstream:
        roots = [list(root) for root in [*roots, credentials.ROOT.chain_bytes(Encoding.DER)]]
        return fetch(rig.server, upstream.route(http.response()).url_at("upstream.test"), ca_roots_der=roots)


@edge("`ca-roots-der`", "64", None, "more roots than the limit of 64")
def roots(rig, count):
    others = [credentials.issue("other.test").leaf_der for _ in range(count - 1)]
    return _ask_server_of(rig, credentials.issue("upstream.test"), others)


@edge("`ca-roots-der`", "16 KiB", None, "larger than the limit of 16384")
def root_bytes(rig, size):
    root = sized(size, lambda n: credentials.issue("other.test", padding=n).leaf_der)
    return _ask_server_of(rig, credentials.issue("upstream.test"), [root])


@edge("The server's certificates", "6", None, "chain too long")
def intermediates(rig, count):
    return _ask_server_of(rig, credentials.issue("upstream.test", intermediates=count), [])


@edge("The server's certificates", "32 KiB", None, "excessive message size")
def certificates_bytes(rig, size):
    """As TLS 1.3 sends them: 4 bytes more, and 5 for each."""
    key = credentials.p256()
    issuer = credentials.INTERMEDIATE
    room = size - 4 - 2 * 5 - len(issuer.leaf_der)
    leaf = sized(room, lambda n: credentials.issue("upstream.test", key=key, padding=n).leaf_der)
    return _ask_server_of(rig, credentials.Credential(key, [x509.load_der_x509_certificate(leaf), *issuer.chain]), [])


@edge("Addresses tried for a name", "16", None, "refused")
def addresses(rig, count):
    name = f"one-of-{count}.test"
    with Upstream(rig.fixture("authority").issue([name])) as upstream:
        refusing = [f"127.0.0.{2 + i}" for i in range(count - 1)]
        for address in refusing:
            rig.bind(socket.SOCK_STREAM, address, upstream.port)
        rig.fixture("dns").add(name, *refusing, "127.0.0.1")
        return fetch(rig.server, upstream.route(http.response()).url_at(name))


@edge("A wasi:http list of headers", "128", 500, "limits of 128 headers")
def wasi_headers(rig, count):
    request = http.request("GET", "/apps/gateway/fields", None, {"x-count": count - 4})  # the guest adds four first
    return rig.server.connect().send(request).read_whole_reply()


def _ask_with_policy(rig, oids=(), servers=()):
    policy = {"tee": "sgx", "mr-enclave": [0] * 32, "expected-oids": oids, "attestation-servers": servers}
    return ask(rig, ratls=policy)


@edge("`expected-oids`", "32", None, "more entries than the limit of 32", then_fails=NO_ATTESTATION)
def expected_oids(rig, count):
    return _ask_with_policy(rig, oids=[{"oid": f"1.2.{i}", "value": [1]} for i in range(count)])


@edge("`expected-oids`", "4", None, "more entries than the limit of 4", then_fails=NO_ATTESTATION)
def policy_servers(rig, count):
    return _ask_with_policy(rig, servers=[rig.upstream.route(http.response()).url for _ in range(count)])


def _set_part(rig, part, size):
    fields = {"x-authority": "upstream.test", "x-count": size}
    reply = rig.server.connect().send(http.request("GET", "/apps/gateway/parts", None, fields)).read_whole_reply()
    is_set = dict(map(str.split, reply.body.decode().splitlines()))[part] == "1"
    return None if is_set else "the setter fails"


@edge("A wasi:http method", "320", None, "the setter fails")
def wasi_method(rig, size):
    return _set_part(rig, "method", size)


@edge("A wasi:http method", "320", None, "the setter fails")
def wasi_scheme(rig, size):
    return _set_part(rig, "scheme", size)


@edge("A wasi:http method", "320", None, "the setter fails")
def wasi_authority(rig, size):
    """Only zeros before its port can make one so long. A request without one cannot be sent."""
    route = rig.upstream.route(http.response())
    fields = {"x-authority": "upstream.test:" + str(route.port).zfill(size - 14), "x-path": route.path}
    rig.server.connect().send(http.request("GET", "/apps/gateway/proxy", None, fields)).read_whole_reply()
    return None if route.requests else "the setter fails"


@edge("A wasi:http method", "8 KiB", None, "the setter fails")
def wasi_path(rig, size):
    return _set_part(rig, "path", size)


@edge("Names in `Connection`", "16", None, "it reaches the guest")
def connection_options(rig, count):
    fields = {"Connection": ", ".join(f"hop-{i + 1}" for i in range(count)), f"hop-{count}": 1}
    reply = rig.server.connect().send(http.request("GET", "/apps/gateway/", None, fields)).read_whole_reply()
    return "it reaches the guest" if b"hop-" in reply.body else reply


@edge("An OID", "127", None, "at most 127 characters", then_fails=NO_ATTESTATION)
def oid_characters(rig, size):
    return _ask_with_policy(rig, oids=[{"oid": ("1.2" + ".3" * 60 + ".").ljust(size, "4"), "value": [1]}])
