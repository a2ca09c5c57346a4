"""Flags, variables and the settings file, as docs/settings.md describes them."""

import pytest
from guarding import secret_file
from helpers import assert_serving
from running import SAVED_AS, Exit, assert_fails, document, output

from harness.server import Server, run_cli
from harness.units import KIB, MIB

APPS = ["hello"]


def budget(server):
    return server.metrics()["memory"]["budget_bytes"]


def names(server):
    with server.connect() as connection:
        return {name for _, name in connection.socket.getpeercert()["subjectAltName"] if name.endswith(".test")}


def write(folder, text):
    path = folder / "cloister.conf"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    ("flags", "variables", "mib", "expected_names", "logs"),
    [
        ({}, {}, 40, {"a.test", "b.test", "c.test"}, True),
        (
            {},
            {"CLOISTER_MEMORY": "48 MiB", "CLOISTER_SERVER_NAME": "d.test, e.test", "CLOISTER_LOG_CONNECTIONS": "0"},
            48,
            {"d.test", "e.test"},
            False,
        ),
        (
            {"memory": "56mb", "server_name": "f.test", "log_connections": True},
            {"CLOISTER_MEMORY": "48M", "CLOISTER_SERVER_NAME": "d.test", "CLOISTER_LOG_CONNECTIONS": "no"},
            56,
            {"f.test"},
            True,
        ),
        ({"log_connections=false": True}, {"CLOISTER_MEMORY": ""}, 40, {"a.test", "b.test", "c.test"}, False),
    ],
)
def test_flags_beat_variables_and_those_the_file(start_server, tmp_path, flags, variables, mib, expected_names, logs):
    file = write(
        tmp_path, "memory = 40M\nserver-name = 'a.test, b.test'\nserver-name = c.test\nlog-connections = yes\n"
    )
    server = start_server(variables=variables | {"CLOISTER_CONFIG": str(file)}, may_exit=True, **flags)
    assert (budget(server), names(server)) == (mib * MIB, expected_names)
    server.stop()
    assert bool(server.events("connection")) == logs


@pytest.mark.parametrize("saved_as", [*SAVED_AS, "cr"])
def test_a_file_gives_the_same_however_it_was_saved(server, tmp_path, saved_as):
    text = f"# Für später\n\nmemory = 40M\ndata = {server.data}\n"
    file = write(tmp_path, SAVED_AS[saved_as](text) if saved_as in SAVED_AS else text.replace("\n", "\r"))
    assert "hello" in output(run_cli("apps", "--config", file))


@pytest.mark.parametrize(
    "line",
    [
        "data={}",
        "DATA\t=\t{}  # the folder",
        "data: {}",
        "data\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{}",
        "--data {}",
        'data = "{}"',
        "data = '{}' ; the folder",
        "CLOISTER_DATA={}",
    ],
)
def test_a_line_may_be_spelt_as_in_other_formats(server, tmp_path, line):
    assert "hello" in output(run_cli("apps", "--config", write(tmp_path, line.format(server.data))))


def test_paths_start_at_the_files_folder_and_one_file_serves_server_and_client(tmp_path, authority):
    (tmp_path / "roots #1, new.der").write_bytes(authority.der)
    file = write(tmp_path, 'data = state#2\negress_ca = "roots #1, new.der"\nlisten = 127.0.0.1:0\nallow-simulated\n')
    (tmp_path / "data").symlink_to("state#2")
    (tmp_path / "state#2").mkdir()
    with Server(tmp_path, config=file) as server:
        server.deploy("hello")
        assert output(run_cli("call", "hello", "hello", '{"name":"Ada"}', "--config", file)) == '"Hello, Ada!"\n'
        home = write(tmp_path / "state#2", "data = ~/state#2")
        assert "hello" in output(run_cli("apps", "--config", home, variables={"HOME": tmp_path}))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("\r\nmemroy = 40M", "line 2: there is no setting 'memroy'; did you mean 'memory'?"),
        ("colour = red", "there is no setting 'colour'; `cloister serve --help` lists them"),
        ("fuel = 5", "there is no setting 'fuel'"),
        ("memory = lots", "line 1: memory: 'lots' is not a size, such as"),
        ("memory = 1M", "the least is 16 MiB"),
        ("memory =", "it needs a value: SIZE"),
        ("memory = 40M\n\nMemory = 50M", "line 3: memory is set on line 1 already"),
        ("no-restart = perhaps", "'perhaps' is not true or false"),
        ('signed = "a', "lacks its closing quote"),
        ('server-name = "a", "b"', "give each value a line of its own"),
        ("[server]", "no sections"),
        ('{"memory": "40M"}', "no JSON"),
        ("= 4", "the name is missing"),
        ("m\0e\0m\0", "save the file as UTF-8"),
        ("\x1b[31m = 1", "there is no setting '?[31m'"),
        pytest.param("server-name = a.test\n" * 300, "more than 256 options", id="too many"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_nothing_is_made(tmp_path, text, phrase):
    file = write(tmp_path, text)
    assert_fails(run_cli("serve", "--config", file, "--data", tmp_path / "data"), Exit.USAGE, str(file), phrase)
    assert not (tmp_path / "data").exists()


def test_a_file_has_a_limit_and_must_exist(server, tmp_path):
    assert "hello" in output(server.cli("apps", "--config", write(tmp_path, "#" * 256 * KIB)))
    assert_fails(server.cli("apps", "--config", write(tmp_path, "#" * (256 * KIB + 1))), Exit.USAGE, "262144")
    assert_fails(run_cli("apps", variables={"CLOISTER_CONFIG": "gone"}), Exit.USAGE, "gone: there is no such file")


def test_a_bad_variable_is_named_and_a_misspelt_one_draws_a_warning(server):
    assert_fails(run_cli("serve", variables={"CLOISTER_MEMORY": "4x"}), Exit.USAGE, "CLOISTER_MEMORY: '4x' is not")
    others = dict.fromkeys(["CLOISTER_PORT", "CLOISTER_SERVICE_HOST", "CLOISTER_CACHE", "CLOISTER_BUILD"], "x")
    run = run_cli("apps", data=server.data, variables=others | {"CLOISTER_TOKENFILE": "x"})
    assert "hello" in output(run)
    assert run.stderr == "cloister: warning: CLOISTER_TOKENFILE is not a setting; did you mean CLOISTER_TOKEN_FILE?\n"


def test_a_servers_setting_is_no_option_of_another_command(server):
    before = document(server.cli("tenant", "limit", "operator", "--json"))["limits"]
    run = run_cli("tenant", "limit", "operator", "--json", data=server.data, variables={"CLOISTER_MEMORY": "17M"})
    assert document(run)["limits"] == before


def remote_settings(server):
    pin = document(server.cli("verify", "--json"))["mrenclave"]
    return {"CLOISTER_URL": server.url, "CLOISTER_MRENCLAVE": pin, "CLOISTER_ALLOW_SIMULATED": "true"}


def test_variables_alone_reach_a_remote_server(server, tmp_path):
    tenant = server.add_tenant("remote")
    server.deploy("theirs", "hello", tenant)
    run = run_cli("apps", variables=remote_settings(server) | {"CLOISTER_TOKEN_FILE": secret_file(tmp_path, tenant)})
    assert "theirs" in output(run)


def test_no_setting_sends_a_folders_token_to_a_url(server, tmp_path):
    remote = remote_settings(server)
    pins = {name: value for name, value in remote.items() if name != "CLOISTER_URL"}
    folder, url = f"data = {server.data}\n", f"url = {server.url}\n"
    for arguments, variables, text in [
        ([], remote | {"CLOISTER_DATA": server.data}, ""),
        ([], remote, folder),
        (["--url", server.url], pins, folder),
        ([], pins, folder + url),
        ([], pins, url + folder),
    ]:
        run = run_cli("apps", *arguments, "--config", write(tmp_path, text), variables=variables)
        assert_fails(run, Exit.NOT_ALLOWED, "this needs a token")
    # A folder that is named more strongly wins, and then the URL is not used.
    assert "hello" in output(run_cli("apps", "--data", server.data, variables={"CLOISTER_URL": "https://127.0.0.1:1"}))
    assert_serving(server)
