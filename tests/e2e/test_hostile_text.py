"""Users' text stays text: in the host's log, in heads, in JSON, in an app's log, and on a terminal."""

import contextlib
import json
import os
import pty
import re
import struct
import subprocess
import tty
import unicodedata
from urllib.parse import quote

import credentials
import pytest
from commanding import manage
from guarding import bearer, with_section
from helpers import assert_serving, fetch
from test_routes import ROUTES

from harness import components, http, paths
from harness.documents import Collection, read_chunks
from harness.identity import Provider
from harness.polling import PATIENCE_S
from harness.server import run_cli

APPS = ["hello", "values", "printer", "relay", "gateway", "filer"]

# Each piece tries to start a line, a header or a member that is called Forged, or to steer a terminal.
PIECES = {
    "line feed": b"a\nForged: 1",
    "CR LF": b"a\r\nForged: 1\r\n\r\n",
    "NUL": b"a\0Forged",
    "quotes": b'a\\","Forged":"\'`',
    "ANSI": b"\x1b[2J\x08\x7f\xc2\x9b31mForged",
    "OSC": b"\x1b]0;Forged\x07",
    "bidi": "\u202eForged\u2066\u200f\u061c\u2028".encode(),
    "not UTF-8": b"\xff\xc0\x8a\xed\xa0\x80\x9bForged\xe2",
    "format": b"%s%n%999999d{}Forged",
}
TEXTS = {name: piece.decode() for name, piece in PIECES.items() if name != "not UTF-8"}
ALL_TEXT = "".join(TEXTS.values())
ARGUMENT = b"".join(piece for name, piece in PIECES.items() if name != "NUL")
BIDI_CONTROLS = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
PROGRESS = re.compile(rb"\r?\x1b\[K|\r(?=\[|\d)")
TINY = components.generate(1)


def assert_inert(output):
    """Nothing in it steers a terminal or passes for a line of ours."""
    text = output.decode()
    active = {each for each in text if unicodedata.category(each) in ("Cc", "Zl", "Zp") or each in BIDI_CONTROLS}
    assert active <= {"\n", "\t"}, text
    assert not re.search(r"^Forged", text, re.M), text


def no_forged_member(pairs):
    assert "Forged" not in dict(pairs)
    return dict(pairs)


def assert_sound(reply):
    assert all(re.fullmatch(r"[ -~]*", name + value) and name != "Forged" for name, value in reply.head.fields), reply
    assert reply.status != 500, reply
    if "json" in (reply.head.get("Content-Type") or ""):
        assert not re.search(r"[\0-\t\v-\x1f\x7f-\x9f]", reply.body.decode()), reply
        for line in reply.body.decode().split("\n"):
            json.loads(line or "{}", object_pairs_hook=no_forged_member)


def send(server, request):
    with server.connect() as connection:
        return read_chunks(connection, connection.exchange(request))


def on_terminal(server, *arguments):
    """All that the command shows, without its own progress line. It reads the end of input if it asks."""
    screen, device = pty.openpty()
    tty.setraw(device)
    command = [paths.CLOISTER, *arguments]
    environment = os.environ | {"CLOISTER_DATA": str(server.data)}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=device, stderr=device, env=environment) as process:
        os.close(device)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 65536):
                shown += piece
        os.close(screen)
        assert process.wait(PATIENCE_S) >= 0
    return PROGRESS.sub(b"", shown)


def assert_shown_inertly(server, *arguments):
    for form in ([], ["--json"]):
        shown = on_terminal(server, *arguments, *form)
        assert b"Forged" in shown, shown
        assert_inert(shown)


@pytest.fixture(autouse=True)
def _the_host_hears_nothing(server):
    yield
    assert "Forged" not in server.log
    assert_serving(server)


@pytest.fixture
def shelf(server):
    return Collection(server, "shelf").create()


def hostile_targets(piece):
    """Each route that takes a name, with the piece in place of each name in turn, and in a query."""
    for method, path, *_ in map(str.split, ROUTES):
        parts = path.split("/")
        known = [("shelf" if "/docs" in path else "hello") if part.startswith("*") else part for part in parts]
        for place in (i for i, part in enumerate(parts) if part.startswith("*")):
            yield method.replace("*", "GET"), "/".join([*known[:place], quote(piece), *known[place + 1 :]])
        if method == "GET":
            yield method, f"{'/'.join(known)}?prefix={quote(piece)}&{quote(piece)}=1"


@pytest.mark.parametrize("case", PIECES)
def test_a_name_in_any_route(server, shelf, case):
    for method, target in hostile_targets(PIECES[case]):
        assert_sound(send(server, http.request(method, target, b"", server.authorization())))


@pytest.mark.parametrize("case", PIECES)
def test_a_setting_a_header_or_a_member(server, shelf, case):
    piece = PIECES[case]
    string = json.dumps(TEXTS[case]).encode() if case in TEXTS else b'"%b"' % piece
    for setting in ("set", "allow_host", "owner", "require_caller", "permissions", "access", "fuel"):
        assert_sound(server.try_deploy("set", TINY, **{setting: piece}))
    assert_sound(server.try_deploy("set", TINY, set=b"key=" + piece))
    for body in (b'{"auth:tally":%b}', b'{%b:"x"}', b'{"egress":%b}', b'{"config-api":%b}', b'{"tally":%b}'):
        assert_sound(server.try_deploy("noted", with_section(body % string)))
    for method, target, body in [
        ("POST", "/rpc/values/echo-enum", b'{"value":%b}'),
        ("POST", "/rpc/values/echo-variant", b'{"value":{%b:1}}'),
        ("POST", "/v1/apps/hello/tokens", b'{"label":%b}'),
        ("POST", "/v1/docs/shelf/tokens", b'{"access":%b}'),
        ("PUT", "/v1/docs/shelf/grants/hello", b'{"tenant":%b}'),
        ("POST", "/v1/docs/shelf/search", b'{"patterns":["(",%b]}'),
        ("POST", "/v1/docs/shelf/search", b"{%b:1}"),
        ("PUT", "/v1/tenants/operator/limits", b"{%b:1}"),
        ("PUT", "/v1/tenants/operator/limits", b'{"private_hosts":[%b]}'),
        ("PUT", "/attestation-servers", b'{"servers":[%b]}'),
        ("POST", "/__privasys/attest", b'{"v":2,"mode":%b}'),
        ("POST", "/data", b'{"wasm_schema":{"app":%b}}'),
        ("POST", "/data", b'{"wasm_unload":{"name":%b}}'),
        ("POST", "/data", b'{"connect_call":{"app":"hello","function":%b}}'),
        ("POST", "/data", b'{"app_roles":{"app":"hello","action":%b}}'),
    ]:
        assert_sound(send(server, http.request(method, target, body % string, server.authorization())))
    assert_sound(shelf.ask("POST", "/documents", struct.pack("<IQ", len(piece), 0) + piece))
    for name in ("Host", "Authorization", "Expect", "Transfer-Encoding", "X-App-Auth"):
        head = b"POST /api/v1/mcp/tools/x HTTP/1.1\r\n%b: %b\r\nHost: hello\r\n\r\n" % (name.encode(), piece)
        assert_sound(send(server, head))


def test_text_that_is_taken_comes_back_as_it_was(server, shelf, upstream):
    assert server.call("values", "echo-string", value=ALL_TEXT) == ALL_TEXT
    assert json.loads(server.cli("call", "values", "echo-string", json.dumps({"value": ALL_TEXT})).stdout) == ALL_TEXT
    assert server.manage("POST", "/v1/apps/values/tokens", {"label": ALL_TEXT}).ok()["label"] == ALL_TEXT
    text = ALL_TEXT.replace("\0", "")
    assert server.deploy("kept", TINY, set=f"key={text}")["config"] == {"key": text}
    provider = Provider(upstream)
    server.deploy("locksmith", permissions=provider.permissions())
    token = bearer(provider.token(sub=text, roles=[text]))
    for function, expected in [("caller-id", text), ("my-roles", [text])]:
        reply = server.exchange(http.request("POST", f"/rpc/locksmith/{function}", b"{}", token))
        assert_sound(reply)
        assert reply.value == {"ok": expected}


@pytest.mark.parametrize("case", PIECES)
def test_an_upstream_cannot_write_through_a_guest(server, upstream, case):
    for reply in (b"HTTP/1.1 200 %b\r\n", b"HTTP/1.1 200 OK\r\nNote: %b\r\n", b"HTTP/1.1 200 OK\r\n%b: 1\r\n"):
        piece = PIECES[case].replace(b"\r\n", b"\r")  # an upstream may of course send headers of its own
        route = upstream.route(reply % piece + b"Content-Length: 0\r\n\r\n")
        assert_sound(server.try_call("relay", "fetch", request={"method": "get", "url": route.url, "headers": []}))
        fields = {"x-authority": f"{route.host}:{route.port}", "x-path": route.path}
        head = send(server, http.request("GET", "/apps/gateway/proxy", None, fields)).head
        assert not re.search(r"Forged:|[\0-\x1f\x7f]", " ".join(f"{name}: {value}" for name, value in head.fields))


@pytest.mark.parametrize("case", TEXTS)
def test_a_guest_cannot_add_to_the_head_of_its_request(server, upstream, case):
    route, text = upstream.route(http.response()), TEXTS[case]
    fetch(server, f"{route.url}?{text}")
    fetch(server, route.url, headers=[(text, "1")])
    fetch(server, route.url, headers=[("Note", text)])
    assert {name for request in route.requests for name, _ in request.head.fields} <= {"Host", "Note"}


def test_a_guests_output_results_and_traps_on_a_terminal(server):
    server.call("printer", "print", text=ALL_TEXT, times=1)
    assert_shown_inertly(server, "logs", "printer")
    assert_shown_inertly(server, "call", "values", "echo-string", json.dumps({"value": ALL_TEXT}))
    source = (paths.ROOT / "tests/guests/faulty.wat").read_text()
    name = "".join(f"\\{byte:02x}" for byte in ALL_TEXT.encode())
    server.deploy("named", components.assemble(source.replace("$recurse", f'$"{name}"')))
    assert server.try_call("named", "recurse", n=0).status == 500
    assert_shown_inertly(server, "logs", "named")
    manage(server, "wasm_freeze", name="named", frozen=True, reason=ALL_TEXT.replace("\0", ""))
    assert_shown_inertly(server, "call", "named", "recurse", '{"n":0}')


def test_labels_certificates_and_rules_on_a_terminal(server, shelf, upstream, tmp_path):
    text = ALL_TEXT.replace("\0", "")
    server.manage("POST", "/v1/apps/printer/tokens", {"label": text}).ok()
    assert_shown_inertly(server, "token", "ls", "printer")
    shelf.ask("POST", "/tokens", {"label": text}).ok()
    assert_shown_inertly(server, "docs", "ls", "shelf", "--tokens")
    rule = Provider(upstream).permissions({"audience": text}, default_policy="role", default_roles=[text])
    (tmp_path / "rule.json").write_text(rule)
    options = ["--name", "ruled", "--permissions", tmp_path / "rule.json", "--owner", ARGUMENT]
    assert_shown_inertly(server, "deploy", paths.guest("teller"), *options)
    assert_shown_inertly(server, "apps", "--json")
    bundle = credentials.self_signed(TEXTS["line feed"] + TEXTS["OSC"] + TEXTS["bidi"]).bundle
    credentials.put(server, "ruled", "client-certs/peer.test", bundle).ok()
    assert_shown_inertly(server, "client-cert", "ls", "ruled")


def test_a_component_that_the_compiler_quotes_on_a_terminal(server, tmp_path):
    name = "".join(f"\\{byte:02x}" for byte in ALL_TEXT.encode())
    for text in (
        f'(import "{name}" (func))',
        f'(core module (import "{name}" "f" (func))) (core instance (instantiate 0))',
    ):
        (tmp_path / "bad.wasm").write_bytes(components.assemble(f"(component {text})"))
        assert_sound(server.try_deploy("bad", tmp_path / "bad.wasm"))
        assert_shown_inertly(server, "deploy", tmp_path / "bad.wasm")


def test_documents_and_files_on_a_terminal(server, shelf, tmp_path):
    name = TEXTS["quotes"] + TEXTS["bidi"] + TEXTS["format"]
    shelf.put(name, b"".join(piece.replace(b"\n", b"") for piece in PIECES.values()) + b"\n")
    assert_shown_inertly(server, "docs", "ls", "shelf")
    assert_shown_inertly(server, "docs", "search", "shelf", "-F", "Forged")
    assert_inert(on_terminal(server, "docs", "get", "shelf", name))
    file = tmp_path / os.fsdecode(ARGUMENT)
    assert_inert(on_terminal(server, "docs", "get", "shelf", name, "-o", file))
    file.unlink()
    file.symlink_to("nowhere")
    (tmp_path / f"{name}.gz").write_bytes(b"\x1f\x8b")
    assert_shown_inertly(server, "docs", "put", "shelf", tmp_path)


def commands():
    """Each command's words, and how many operands it may take."""
    listed = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) ((?:\[?[A-Z]\S* )*)", run_cli("--help").stdout, re.M)
    return [(words.split(), len(operands.split())) for words, operands in listed]


def test_any_operand_of_any_command_on_a_terminal(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = commands()
    assert len(found) > 30
    for words, count in found:
        # `verify` and `login` take a URL, and this is none, so they connect nowhere.
        first = "shelf" if words[0] == "docs" else "hello"
        for operands in ([ARGUMENT] * max(count, 1), *([[first] + [ARGUMENT] * (count - 1)] if count > 1 else [])):
            assert_inert(on_terminal(server, *words, *operands))
    for arguments in ([ARGUMENT], ["apps", b"--" + ARGUMENT], ["serve", b"--extra=" + ARGUMENT]):
        assert_inert(on_terminal(server, *arguments))


def test_the_hosts_log_escapes_what_it_quotes(start_server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", os.fsdecode(ARGUMENT))
    log = start_server().log
    assert "Forged" in log
    assert_inert(log.encode())
