"""The limits of access rules, settings, certificates, and Enclave OS's commands."""

import base64
import json

import credentials
from commanding import dependency_set, encoded, manage, post
from cryptography.hazmat.primitives.serialization import Encoding
from edges import NAMES, TINY, edge, sized
from guarding import call_as, with_section
from locksmithing import run, step

from harness import components, http
from harness.client import call_request
from harness.identity import Key, Provider
from harness.units import KIB


@edge("An app's settings", "64", 413, "more settings than the limit of 64")
def settings(rig, count):
    return rig.deploy(set=[f"k{i}=" for i in range(count)])


@edge("An app's settings", "4 KiB", 413, "longer than the limit of 4096")
def settings_bytes(rig, size):
    return rig.deploy(set="k=" + "v" * (size - 1))


@edge("An app's settings", "128", 400, "1 to 128")
def setting_name(rig, size):
    return rig.deploy(set="k" * size + "=v")


def _put_credential(rig, bundle, host="peer.test"):
    if rig.name not in rig.server.apps():
        rig.deploy(access="private").ok()
    return credentials.put(rig.server, rig.name, f"client-certs/{host}", bundle)


@edge("An app's host names", "16", 413, "16 client certificates, which is the limit", adds_one=True)
def client_certificates(rig, number):
    return _put_credential(rig, credentials.issue("client").bundle, f"peer-{number}.test")


@edge("An owner's chain", "6", 413, "longer than the limit of 6")
def chain_length(rig, count):
    return _put_credential(rig, credentials.issue("client", intermediates=count - 1).bundle)


@edge("An owner's chain", "12 KiB", 413, "larger than the limit of 12288")
def chain_bytes(rig, size):
    key = credentials.p256()
    chain = sized(size, lambda n: credentials.issue("client", key=key, padding=n).chain_bytes(Encoding.DER))
    return _put_credential(rig, chain + credentials.Credential(key, []).key_bytes(Encoding.DER))


@edge("An owner's chain", "32 KiB", 413, "larger than the limit of 32768")
def bundle_bytes(rig, size):
    return _put_credential(rig, credentials.issue("client").bundle.ljust(size, b"\n"))


@edge("An owner's key", "2048", 400, "2048", step=-8)
def smallest_key(rig, bits):
    return _put_credential(rig, credentials.issue("client", key=credentials.rsa_key(bits)).bundle)


@edge("An owner's key", "4096", 400, "4096", step=8, is_costly=True)
def largest_key(rig, bits):
    return smallest_key(rig, bits)


@edge("Call tokens of an app", "1,024", 413, "1024 call tokens, which is the limit", adds_one=True, is_costly=True)
def call_tokens(rig, _):
    return rig.send("POST", "/v1/apps/neighbour/tokens")


@edge("Call tokens of an app", "128", 413, "longer than the limit of 128")
def token_label(rig, size):
    return rig.server.manage("POST", "/v1/apps/hello/tokens", {"label": "x" * size})


@edge("Roles in a policy", "32", 413, "more roles than the limit of 32")
def roles(rig, count):
    names = [f"role-{i}" for i in range(count)]
    return rig.deploy(permissions=Provider(rig.upstream).permissions(default_policy="role", default_roles=names))


@edge("Permissions as text", "8 KiB", None, "larger than the limit")
def permissions_file(rig, size):
    (rig.folder / "app.wasm").write_bytes(TINY)
    (rig.folder / "rule.json").write_text('{"version":1}'.ljust(size), "utf-16")
    return rig.server.cli("deploy", rig.folder / "app.wasm", "--permissions", rig.folder / "rule.json")


@edge("A component's annotations", "256 KiB", 400, "262144")
def annotations(rig, size):
    return rig.deploy(with_section(sized(size, lambda n: json.dumps({"tally": "x" * n}).encode())))


def _provider(rig):
    """Of a new app: the server remembers the keys of an issuer that it knows."""
    provider = Provider(rig.upstream, realm=next(NAMES))
    rig.deploy(permissions=provider.permissions()).ok()
    return provider


def _token(rig, size):
    provider = _provider(rig)
    # Base64 skips one length in four, so the header is padded too.
    tokens = (
        provider.ec.sign(provider.claims(note="x" * padding), note="x" * extra)
        for extra in range(3)
        for padding in range(size * 3 // 4 - 260, size * 3 // 4)
    )
    return next(token for token in tokens if len(token) == size)


@edge("A caller's token", "16 KiB", 401, "longer than the limit of 16384")
def token_bytes(rig, size):
    return call_as(rig.server, _token(rig, size), rig.name, "answer")


@edge("A token file", "16 KiB", None, "more than 16384 characters")
def token_file(rig, size):
    (rig.folder / "token").write_text(_token(rig, size) + "\r\n", "utf-16")
    return rig.server.cli("call", rig.name, "answer", "--token-file", rig.folder / "token")


@edge("A discovery document", "64 KiB", 503, "65536")
def key_set_bytes(rig, size):
    provider = _provider(rig)
    provider.jwks = json.loads(sized(size, lambda n: json.dumps(provider.jwks | {"note": "x" * n})))
    return call_as(rig.server, provider.token(), rig.name, "answer")


@edge("A discovery document", "32", 503, "limit of 32")
def keys(rig, count):
    provider = _provider(rig)
    provider.jwks = {"keys": [*(Key.p256(f"key-{i}").jwk for i in range(count - 1)), provider.ec.jwk]}
    return call_as(rig.server, provider.token(), rig.name, "answer")


@edge("Body of a request for attestation", "32 KiB", 413, "larger than the limit of 32768", then_fails="mode")
def attestation_body(rig, size):
    return rig.server.exchange(http.request("POST", "/__privasys/attest", b'{"v":2}'.ljust(size)))


@edge("`--require-caller`", "16", 400, "more callers than the limit of 16")
def required_callers(rig, count):
    return rig.deploy(require_caller=[f"{i:064x}" for i in range(count)])


@edge("`get-random-bytes`", "64 KiB", None, "maximum 65536 bytes per call")
def random_bytes(rig, size):
    [outcome] = run(rig.server, step("random", number=size))
    return outcome if isinstance(outcome, str) else None


def _message(reply):
    return reply["message"] if reply["status"] == "error" else None


@edge("Body of a call or of `wasm_load`", "16 MiB", 413, "larger than the limit of 16777216")
def command_call_body(rig, size):
    body = json.dumps({"connect_call": {"app": "hello", "function": "hello", "body": {"name": "you"}}})
    reply = post(rig.server, "/data", body.encode().ljust(size))
    return _message(reply.json) if reply.status == 200 else reply


@edge("Body of a call or of `wasm_load`", "32 KiB", 413, "larger than the limit of 32768")
def command_body(rig, size):
    reply = post(rig.server, "/data", b'{"wasm_list":{}}'.ljust(size), rig.server.admin_token)
    return _message(reply.json) if reply.status == 200 else reply


@edge("`docs` of a load", "256 KiB", None, "262144")
def load_docs(rig, size):
    docs = json.loads(sized(size, lambda n: json.dumps({"answer": "x" * n})))
    return _message(manage(rig.server, "wasm_load", name=next(NAMES), bytes=encoded(TINY), docs=docs))


@edge("`docs` of a load", "127", None, "127")
def freeze_reason(rig, size):
    rig.deploy().ok()
    return _message(manage(rig.server, "wasm_freeze", name=rig.name, frozen=True, reason="r" * size))


def _set_dependencies(rig, content):
    rig.deploy().ok()
    encoding = base64.b64encode(content).decode()
    return _message(manage(rig.server, "wasm_set_dependencies", name=rig.name, dependencies=encoding))


@edge("A dependency set", "3 KiB", None, "3072")
def dependency_bytes(rig, size):
    return _set_dependencies(rig, sized(size, lambda n: dependency_set(("app", [], [("1.2.3", "x" * n)]))))


@edge("A dependency set", "32", None, "32")
def dependencies(rig, count):
    return _set_dependencies(rig, dependency_set(*((f"app-{i}", [], []) for i in range(count))))


@edge("Exports that an app's description lists", "8 KiB", None, "the list is empty")
def listed_exports(rig, size):
    names = [f"{'f' * 900}{i}" for i in range(8)]
    entries = [{"name": name, "param_count": 0, "result_count": 0} for name in [*names, ""]]
    names.append("g" * (size - len(json.dumps(entries, separators=(",", ":")))))
    return None if rig.deploy(components.exporting(names)).ok()["exports"] else "the list is empty"


@edge("Functions of an app that have counters", "128", None, "only in the totals")
def counted_functions(rig, count):
    app, names = next(NAMES), [f"f{i}" for i in range(count)]
    rig.server.deploy(app, components.exporting(names))
    with rig.server.connect() as connection:
        for name in names:
            connection.exchange(call_request(app, name)).ok()
    [counters] = [each for each in rig.send("GET", "/metrics").ok()["wasm_app_metrics"] if each["name"] == app]
    assert counters["calls_total"] == count
    return None if len(counters["functions"]) == count else "only in the totals"


@edge("The operator's attestation servers", "16", 413, "more attestation servers than the limit of 16")
def attestation_servers(rig, count):
    urls = [f"https://verifier-{i}.test/" for i in range(count)]
    return rig.server.manage("PUT", "/attestation-servers", {"servers": urls})


@edge("A file of certificates", "4 MiB", None, "larger than the limit of 4194304")
def certificate_file(rig, size):
    rig.deploy(access="private").ok()
    (rig.folder / "bundle.pem").write_bytes(credentials.issue("client").bundle.ljust(size, b"\n"))
    return rig.server.cli("client-cert", "set", rig.name, "peer.test", "--cert", rig.folder / "bundle.pem")


@edge("A discovery document", "255", 401, "key")
def key_id(rig, size):
    provider, key = _provider(rig), Key.p256("k" * size)
    provider.jwks["keys"].append(key.jwk)
    return call_as(rig.server, key.sign(provider.claims()), rig.name, "answer")


@edge("An app's claims", "4", None, "chain is longer than the limit of 4")
def ca_chain(rig, count):
    authority = credentials.intermediate(count)
    (rig.folder / "ca.pem").write_bytes(authority.bundle)
    return rig.try_start(ca_cert=rig.folder / "ca.pem", ca_key=rig.folder / "ca.pem")


@edge("`--oidc-audience`", "2 KiB", None, "2048")
def staff_audience(rig, size):
    return rig.try_start(oidc_issuer=Provider(rig.upstream).issuer, oidc_audience="a" * size)


@edge("Where a large body", "20 KiB", None, "must name its app in the first 20480 bytes")
def opening_bytes(rig, size):
    """What comes in one piece with the last byte of the opening is read too, so a piece ends there."""
    start = b'{"wasm_call":{"function":"hello",'
    rest = b',"params":[{"type":"string","value":"you"}]}}'
    body = start + b'"app":"hello"'.rjust(size - len(start)) + rest.ljust(40 * KIB)
    with rig.server.connect() as connection:
        head = http.request("POST", "/data", None, {"Content-Length": len(body), "Expect": "100-continue"})
        assert connection.exchange(head).status == 100
        return _message(connection.send(body[: 20 * KIB]).exchange(body[20 * KIB :]).ok())
