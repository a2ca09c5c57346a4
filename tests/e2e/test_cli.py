"""The client commands and `serve`, as docs/cli.md describes them."""

import hashlib
import json
import re
import shlex
import shutil
import socket
import stat

import pytest
from helpers import body_of, fetch
from running import SAVED_AS, Exit, assert_fails, document, output, serve_once

from harness import http, paths
from harness.certificates import Authority
from harness.server import Server, run_cli
from harness.units import MIB

APPS = ["hello", "values", "neighbour"]
HELLO = paths.guest("hello")


@pytest.fixture
def unheard_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_first_session_needs_no_option_for_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_fails(run_cli("apps"), Exit.NO_SERVER, "no server is running in cloister-data", "cloister serve")
    with Server(tmp_path, data="cloister-data") as server:
        assert "does not protect" in server.log
        assert "cloister deploy" in output(run_cli("apps"))
        assert output(run_cli("deploy", HELLO)).startswith("Deployed hello\n")
        assert output(run_cli("call", "hello", "hello", '{"name":"Ada"}')) == '"Hello, Ada!"\n'
        assert output(run_cli("deploy", HELLO)).startswith("Replaced hello\n")
        assert re.fullmatch(r"NAME .* FUNCTIONS\nhello .* hello\n", output(run_cli("apps")))
        assert output(run_cli("remove", "hello")) == "Removed hello\n"
        assert document(run_cli("apps", "--json")) == {"apps": []}
        assert server.stop() == 0
    assert_fails(run_cli("apps"), Exit.NO_SERVER, "no server is running")


def test_serve_keeps_its_secrets_private_and_its_identity_across_restarts(tmp_path):
    data = tmp_path / "new folder/é"
    with Server(tmp_path, data=data) as first:
        identity = first.ca_file.read_text(), first.admin_token
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [data, *data.iterdir()]}
    assert {name for name, mode in modes.items() if mode & 0o077} == {"ca.pem"}
    assert modes["admin.token"] == 0o600
    with Server(tmp_path, data=data) as second:
        assert (second.ca_file.read_text(), second.admin_token) == identity


@pytest.mark.parametrize(
    ("options", "status", "phrase"),
    [
        (["--memory", "1M"], Exit.USAGE, "the least is 16 MiB"),
        (["--listen", "8443"], Exit.USAGE, "such as 127.0.0.1:8443"),
        (["--platform", "tdx"], Exit.USAGE, "sim"),
        (["--sgx-profile", "sgx3"], Exit.USAGE, "sgx1 or sgx2"),
        (["--signed", "folder"], Exit.FAILED, "--signed needs --platform"),
        (["--server-name", "https://a.example"], Exit.FAILED, "without a scheme"),
        (["--egress-ca", __file__], Exit.FAILED, "no certificate found"),
        (["--enclave-path", "missing"], Exit.FAILED, "cannot start the enclave missing"),
        (["--enclave-path", shutil.which("false")], Exit.FAILED, "the enclave exited with status 1"),
    ],
)
def test_serve_says_why_it_cannot_start(tmp_path, options, status, phrase):
    assert_fails(serve_once(tmp_path, *options), status, phrase)


def test_a_second_server_leaves_the_first_ones_folder_and_port_alone(server, tmp_path):
    assert_fails(serve_once(server.data), Exit.FAILED, "another server is using", "--data")
    assert_fails(serve_once(tmp_path, "--listen", f"127.0.0.1:{server.port}"), Exit.FAILED, "in use", "--listen")
    assert "hello" in output(server.cli("apps"))


def test_a_server_on_ipv6_is_found_through_its_folder(start_server):
    assert document(start_server(listen="[::1]:0").cli("apps", "--json")) == {"apps": []}


def test_deploy_passes_every_setting_on(server):
    options = "--fuel 5M --app-memory 1.5M --timeout 1m30s --max-calls 3 --max-connections 2"
    options += " --max-handles 50 --max-table-elements 1k"
    hosts = ["*.example.com", "[::1]:8443"]
    allowed = [f"--allow-host={host}" for host in hosts]
    app = document(server.cli("deploy", HELLO, "--name", "tuned", "--json", *options.split(), *allowed))
    assert app["code_hash"] == hashlib.sha256(HELLO.read_bytes()).hexdigest()
    assert [app[key] for key in ("fuel", "memory_bytes", "timeout_ms")] == [5_000_000, 1.5 * MIB, 90_000]
    assert [app[key] for key in ("max_calls", "max_connections", "allow_hosts")] == [3, 2, hosts]
    assert [app[key] for key in ("max_handles", "max_table_elements")] == [50, 1000]
    assert "May connect to: nothing" in output(server.cli("deploy", HELLO, "--name", "tuned", "--allow-host", "none"))


@pytest.mark.parametrize("guest", ["hello", "values", "neighbour"])
def test_deploy_names_the_app_after_its_file_and_prints_a_call_that_works(server, tmp_path, guest):
    file = shutil.copy(paths.guest(guest), tmp_path / f"My {guest} (1).wasm")
    text = output(run_cli("deploy", file, "--data", server.data))
    assert text.startswith(f"Deployed my-{guest}-1\n")
    program, *words = shlex.split(text.splitlines()[-1])
    assert (program, words[:2]) == ("cloister", ["call", f"my-{guest}-1"])
    document(run_cli(*words))


def test_deploy_says_what_is_wrong_with_its_file_or_name(server, tmp_path):
    (tmp_path / "empty.wasm").touch()
    assert_fails(server.cli("deploy", tmp_path / "gone.wasm"), Exit.NOT_FOUND, "gone.wasm: there is no such file")
    assert_fails(server.cli("deploy", tmp_path), Exit.FAILED, "is not a regular file")
    assert_fails(server.cli("deploy", tmp_path / "empty.wasm"), Exit.FAILED, "is empty")
    assert_fails(server.cli("deploy", paths.ROOT / "examples/hello/main.c"), Exit.FAILED, "WebAssembly")
    assert_fails(server.cli("deploy", HELLO, "--name", "My/App"), Exit.FAILED, "lower-case")


def test_an_upload_above_the_limit_gets_the_servers_reason(server, tmp_path):
    with (tmp_path / "huge.wasm").open("wb") as file:
        file.truncate(4096 * MIB)
    assert_fails(server.cli("deploy", file.name), Exit.FAILED, "limit")


@pytest.mark.parametrize(
    ("function", "arguments", "printed"),
    [
        ("nothing", [], "null"),
        ("echo-u64", ['{"value":18446744073709551615}'], "18446744073709551615"),
        ("echo-result", ['{"value":{"err":"no"}}'], '{"err":"no"}'),
        ("echo-string", [r'{"value":"é\"}\u001b[2J\u202e"}'], r'"é\"}\u001b[2J\u202e"'),
        ("plain/negate", ['{"value":5}'], "-5"),
        ("test:values/versioned@1.2.3/double", ['{"value":4}'], "8"),
    ],
)
def test_call_prints_the_result_exactly_and_safely(server, function, arguments, printed):
    assert output(server.cli("call", "values", function, *arguments)) == printed + "\n"


def test_call_takes_large_arguments_from_standard_input(server):
    name = "é" * MIB
    assert document(server.cli("call", "hello", "hello", "-", stdin=f'{{"name":"{name}"}}')) == f"Hello, {name}!"
    too_large = json.dumps({"name": "x" * (40 * MIB)})
    assert_fails(server.cli("call", "hello", "hello", "-", stdin=too_large), Exit.FAILED, "limit")


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("call nobody hello", Exit.NOT_FOUND, "nobody"),
        ("call hello goodbye", Exit.NOT_FOUND, "goodbye"),
        ("call hello hello", Exit.FAILED, "name"),
        ("call hello hello name=Ada", Exit.FAILED, "JSON"),
        ('call hello hello {"name":5}', Exit.FAILED, "string"),
        ("call neighbour trap", Exit.FAILED, "call failed"),
        ("remove nobody", Exit.NOT_FOUND, "nobody"),
        ("tenant limit nobody", Exit.NOT_FOUND, "nobody"),
        ("tenant add nobody 1234", Exit.FAILED, "cloister tenant new"),
    ],
)
def test_a_failure_has_its_status_and_cause_as_text_and_as_json(server, line, status, phrase):
    assert_fails(server.cli(*line.split()), status, phrase)
    run = server.cli(*line.split(), "--json")
    assert run.returncode == status
    cause, *advice = run.stderr.splitlines()
    assert cause == f"cloister: {json.loads(run.stdout)['error']}"
    assert [line[:2] for line in advice] in ([], ["  "])


def test_a_call_that_finds_no_room_has_a_status_of_its_own(server):
    server.deploy("narrow", "neighbour", max_calls=1)
    calls = [server.start_call("narrow", "sleep", millis=10**9)]
    server.wait_for_calls(running=1)
    refused = server.metrics()["calls"]["refused"]
    while server.metrics()["calls"]["refused"] == refused:
        calls += [server.start_call("narrow", "spin", rounds=1) for _ in range(20)]
    assert_fails(server.cli("call", "narrow", "spin", '{"rounds":1}'), Exit.BUSY)


def pins(server):
    return ["--mrenclave", document(server.cli("verify", "--json"))["mrenclave"], "--allow-simulated"]


def test_a_tenant_joins_and_works_from_another_machine(server, tmp_path):
    secret = tmp_path / "acme.secret"
    remote = ["--url", server.url, *pins(server), "--token-file", secret]
    tenant_id = output(run_cli("tenant", "new", secret)).strip()
    assert_fails(run_cli("tenant", "new", secret), Exit.FAILED, "never overwritten")
    assert_fails(run_cli("apps", *remote), Exit.NOT_ALLOWED, "the operator has added your tenant")

    assert output(server.cli("tenant", "add", "acme", tenant_id)).startswith("Added tenant acme\n")
    assert document(run_cli("deploy", HELLO, "--name", "shop", "--json", *remote))["tenant"] == "acme"
    assert [app["name"] for app in document(run_cli("apps", "--json", *remote))["apps"]] == ["shop"]
    assert re.search(f"^acme +1 +1 .* {tenant_id}$", output(server.cli("tenant", "ls")), re.MULTILINE)
    assert run_cli("tenant", "ls", *remote).returncode == Exit.NOT_ALLOWED
    assert_fails(server.cli("remove", "shop"), Exit.NOT_ALLOWED, "belongs to another tenant")
    assert document(run_cli("remove", "shop", "--json", *remote)) == {"removed": "shop"}


def test_tenant_limit_changes_what_is_given_and_shows_the_rest(server, tmp_path):
    tenant_id = document(run_cli("tenant", "new", tmp_path / "secret", "--json"))["id"]
    output(server.cli("tenant", "add", "small", tenant_id))
    options = "--weight 2 --memory 64M --app-memory 8M --fuel 1G --timeout 5s --max-calls 7 --max-connections 6"
    options += " --max-handles 50 --max-table-elements 1k --disk 5M --max-apps 3"
    text = output(server.cli("tenant", "limit", "small", *options.split(), "--allow-private", "db.test:8443"))
    assert "64 MiB in all, 8 MiB for one app" in text
    assert "db.test:8443" in text
    assert output(server.cli("tenant", "limit", "small")) == text
    assert document(server.cli("tenant", "limit", "small", "--allow-private", "none", "--json"))["limits"] == {
        "weight": 2,
        "memory_bytes": 64 * MIB,
        "app_memory_bytes": 8 * MIB,
        "fuel": 10**9,
        "timeout_ms": 5000,
        "egress_deadline_ms": 600_000,
        "max_calls": 7,
        "max_connections": 6,
        "max_handles": 50,
        "max_table_elements": 1000,
        "disk_bytes": 5 * MIB,
        "max_apps": 3,
        "private_hosts": [],
    }


def test_a_url_never_gets_the_token_of_a_folder_that_was_not_named(server):
    remote = ["--url", server.url, *pins(server)]
    assert_fails(server.cli("apps", *remote), Exit.NOT_ALLOWED, "--token-file")
    assert document(server.cli("call", "hello", "hello", '{"name":"Ada"}', *remote)) == "Hello, Ada!"
    assert "hello" in output(run_cli("apps", "--url", server.url, "--data", server.data))


def test_a_server_that_cannot_be_reached_or_trusted_is_explained(server, tmp_path, unheard_port):
    def call(*options):
        return run_cli("call", "values", "nothing", *pins(server), *options)

    assert_fails(call("--url", server.url, "--ca", Authority(tmp_path).pem_file), Exit.NO_SERVER, "another CA")
    assert_fails(call("--url", f"https://127.0.0.1:{unheard_port}"), Exit.NO_SERVER, "refused", "cloister serve")
    assert_fails(call("--url", f"localhost:{server.port}"), Exit.FAILED, "https://")


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_clients_files_work_however_they_were_saved(server, tmp_path, form):
    texts = {
        "ca.pem": server.ca_file.read_text(),
        "secret": server.add_tenant(form).secret_text + "\n",
        "arguments.json": '{\n"name": "Zoë"\n}\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_bytes(SAVED_AS[form](text))
    remote = ["--url", server.url + "/", "--ca", tmp_path / "ca.pem", "--token-file", tmp_path / "secret"]
    remote += pins(server)
    assert document(run_cli("apps", "--json", *remote)) == {"apps": []}
    assert document(run_cli("call", "hello", "hello", f"@{tmp_path}/arguments.json", *remote)) == "Hello, Zoë!"


@pytest.mark.parametrize("form", ["der", "joined"])
def test_egress_roots_work_however_they_were_saved(start_server, authority, upstream, tmp_path, form):
    files = [Authority(tmp_path).pem_file, authority.pem_file]
    joined = b"".join(SAVED_AS["bom"](file.read_text().replace("\n", "\r\n")) for file in files)
    (tmp_path / "roots").write_bytes(authority.der if form == "der" else joined)
    server = start_server(egress_ca=tmp_path / "roots")
    server.deploy("relay")
    assert body_of(fetch(server, upstream.route(http.response(b"trusted")).url)) == b"trusted"
