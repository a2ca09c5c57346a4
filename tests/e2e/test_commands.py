"""What holds for every command."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from guarding import secret_file
from running import Exit, assert_fails, document, output

from harness import paths
from harness.documents import Collection
from harness.server import plain_environment, run_cli

COMMANDS = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) ", output(run_cli("--help")), re.MULTILINE)
LOCAL = {"serve", "doctor", "backup", "restore", "sign", "new", "tenant new"}


def help_of(command):
    return output(run_cli(*command.split(), "--help"))


def test_the_overview_lists_the_commands():
    assert set(COMMANDS) >= LOCAL | {"deploy", "top", "docs search", "client-cert rm"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_json_and_an_example_and_the_manual_has_all_the_options(command):
    text = help_of(command)
    options = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", text, re.MULTILINE)
    assert "--json" in options
    assert f"Example:\n  cloister {command}" in text
    if not command.startswith("docs "):
        manual = (paths.ROOT / "docs/cli.md").read_text()
        assert [option for option in options if not re.search(f"`{option}[ `]", manual)] == []


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - LOCAL - {"login"}))
def test_each_example_is_a_valid_line_whose_failure_is_json(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = re.sub(r" [<>] \S+| --url \S+", "", help_of(command).splitlines()[-1])
    words = shlex.split(example)[1:]
    for name in (word for word in words if re.search(r"\.(wasm|txt|pem|key|secret)$", word)):
        (tmp_path / name).write_text("x")
    run = run_cli(*words, "--json", stdin="value")
    assert run.returncode != 0
    assert json.loads(run.stdout)["code"] != "usage", run.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_option_is_a_usage_error_in_json_too(command):
    run = run_cli(*command.split(), "--jsno", "--json")
    assert run.returncode == Exit.USAGE
    assert json.loads(run.stdout) == {"error": f"{command} has no option --jsno; did you mean --json?", "code": "usage"}


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("", "Commands:"),
        ("tenant", "tenant add NAME ID"),
        ("dploy a.wasm", "did you mean 'deploy'?"),
        ("deploy", "Usage: cloister deploy FILE.wasm"),
        ("deploy a.wasm --timeout soon", "such as 500ms"),
    ],
)
def test_a_mistyped_command_gets_its_usage(line, phrase):
    assert_fails(run_cli(*line.split()), Exit.USAGE, phrase)


@pytest.fixture(scope="module")
def furnished(module_server, tmp_path_factory):
    """With a folder that holds the secrets of the tenants `rival` and `idle`, which is suspended."""
    folder = tmp_path_factory.mktemp("advice")
    module_server.deploy("hello")
    module_server.deploy("closed", "hello", access="private")
    module_server.deploy("rough", "neighbour")
    module_server.deploy("hasty", "neighbour", timeout_ms=200)
    Collection(module_server, "notes").create()
    for name in ("rival", "idle"):
        secret_file(folder, module_server.add_tenant(name))
    output(module_server.cli("tenant", "suspend", "idle"))
    shutil.copy(paths.guest("hello"), folder)
    return folder


@pytest.mark.parametrize(
    ("line", "status", "advice"),
    [
        ("remove helo", Exit.NOT_FOUND, "`cloister apps` lists yours"),
        ("call hello helo", Exit.NOT_FOUND, "lists the functions"),
        ("secret rm hello KEY", Exit.NOT_FOUND, "secret ls"),
        ("token revoke hello 0123456789abcdef", Exit.NOT_FOUND, "token ls"),
        ("metrics revoke 0123456789abcdef", Exit.NOT_FOUND, "metrics ls"),
        ("host rm hello a.test", Exit.NOT_FOUND, "host ls"),
        ("client-cert rm hello a.test", Exit.NOT_FOUND, "client-cert ls"),
        ("docs ls note", Exit.NOT_FOUND, "docs create"),
        ("docs get notes a", Exit.NOT_FOUND, "docs ls COLLECTION`"),
        ("docs revoke notes --token-id 0123456789abcdef", Exit.NOT_FOUND, "--tokens"),
        ("docs revoke notes hello", Exit.NOT_FOUND, "--grants"),
        ("tenant limit nobody", Exit.NOT_FOUND, "tenant ls"),
        ('call closed hello {"name":"Ada"}', Exit.NOT_ALLOWED, "--token-file"),
        ("apps --token-file idle.secret", Exit.NOT_ALLOWED, "tenant resume"),
        ("deploy hello.wasm --token-file rival.secret", Exit.FAILED, "--name"),
        ('call hello hello {"nam":"Ada"}', Exit.FAILED, "by name"),
        ("call hello hello {name:Ada}", Exit.FAILED, "single quotes"),
        ("call rough trap", Exit.FAILED, "cloister logs"),
        ('call hasty sleep {"millis":60000}', Exit.FAILED, "longer --timeout"),
    ],
)
def test_a_refusal_says_what_to_do_next(server, furnished, monkeypatch, line, status, advice):
    monkeypatch.chdir(furnished)
    run = server.cli(*line.split())
    assert_fails(run, status)
    _, next_step = run.stderr.splitlines()
    assert advice in next_step


def test_the_version_is_ours_and_that_of_the_wasmtime_that_was_linked():
    versions = document(run_cli("--version", "--json"))
    assert output(run_cli("--version")) == f"cloister {versions['cloister']} (wasmtime {versions['wasmtime']})\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+", versions["cloister"])
    header = (paths.PRODUCT / "deps/wasmtime/include/wasmtime.h").read_text()
    assert f'#define WASMTIME_VERSION "{versions["wasmtime"]}"' in header


def test_serve_announces_itself_in_json(tmp_path):
    command = [paths.CLOISTER, "serve", "--json", "--data", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=plain_environment()) as host:
        announced = json.loads(host.stdout.readline())
        published = (tmp_path / "url").read_text().strip()
        host.terminate()
    assert announced == {"listening": published}


def test_doctor_agrees_with_serve_about_this_machine(tmp_path):
    run = run_cli("doctor", "--json")
    report = json.loads(run.stdout)
    missing = [check for check in report["checks"] if not check["met"]]
    assert (run.returncode, report["can_run_sgx"]) == ((Exit.FAILED, False) if missing else (0, True))
    assert (report["epc_bytes"] > 0) == report["checks"][0]["met"]
    texts = [run_cli("doctor").stdout]
    if missing:
        refused = run_cli("serve", "--data", tmp_path, "--platform", "sgx", "--sgx-profile", report["sgx_profile"])
        texts.append(refused.stderr)
    assert all(check["need"] in text and check["remedy"] in text for check in missing for text in texts)
    assert_fails(run_cli("doctor", "--enclave-path", "gone"), Exit.FAILED, "cannot start the enclave gone")
