"""Secrets: set by the owner, seen by the guest, and by nobody else."""

import os
import pty
import subprocess
import termios

import pytest
from guarding import annotated, call_as, printed, try_set_secret
from helpers import assert_refused

from harness import paths
from harness.polling import PATIENCE_S
from harness.units import KIB


@pytest.fixture(scope="module", autouse=True)
def _vault(module_server):
    module_server.deploy("vault", "teller", access="private")


def seen_by_guest(server, name, app="vault"):
    return call_as(server, server.admin_token, app, "variable", name=name).value


def test_a_secret_reaches_its_own_guest_and_cannot_be_read_back(server):
    server.deploy("other", "teller", access="public")
    assert printed(server.cli("secret", "set", "vault", "KEY", stdin="first")) == "Set the secret KEY of vault\n"
    assert printed(server.cli("secret", "set", "vault", "KEY", stdin="sk-é-123")).startswith("Replaced")
    server.deploy("vault", "teller")
    assert (seen_by_guest(server, "KEY"), seen_by_guest(server, "KEY", "other")) == ("sk-é-123", None)
    assert "KEY" in printed(server.cli("secret", "ls", "vault")).splitlines()
    assert server.manage("GET", "/v1/apps/vault/secrets/KEY").status == 405
    for target in ("/v1/apps", "/v1/apps/vault/secrets", "/v1/state", "/rpc/vault/schema"):
        assert b"sk-" not in server.manage("GET", target).body
    printed(server.cli("secret", "rm", "vault", "KEY"))
    assert seen_by_guest(server, "KEY") is None
    assert server.cli("secret", "rm", "vault", "KEY").returncode == 5


@pytest.mark.parametrize(
    ("typed", "value"),
    [("a\n", "a"), ("a\r\n", "a"), ("\ufeffa\r\n", "a"), ("a\n\n", "a\n"), (" a=b\nc ", " a=b\nc "), ("a\r", "a\r")],
)
def test_one_line_end_and_a_byte_order_mark_are_not_part_of_the_value(server, typed, value):
    printed(server.cli("secret", "set", "vault", "SAVED", stdin=typed))
    assert seen_by_guest(server, "SAVED") == value


def test_a_terminal_does_not_echo_the_value(server):
    keyboard, terminal = pty.openpty()
    command = [paths.CLOISTER, "secret", "set", "vault", "TYPED", "--data", server.data]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        screen = b""
        while not screen.endswith(b": "):
            screen += os.read(keyboard, KIB)
        os.write(keyboard, b"hunter2\n")
        assert process.wait(PATIENCE_S) == 0
    while b"of vault" not in screen:
        screen += os.read(keyboard, KIB)
    assert b"hunter2" not in screen
    assert termios.tcgetattr(terminal)[3] & termios.ECHO
    os.close(keyboard)
    os.close(terminal)
    assert seen_by_guest(server, "TYPED") == "hunter2"


@pytest.mark.parametrize(
    ("name", "value", "status", "words"),
    [
        ("1A", b"x", 400, "name"),
        ("A-B", b"x", 400, "name"),
        ("A" * 129, b"x", 400, "128"),
        ("A", b"", 400, "empty"),
        ("A", b"a\0b", 400, "NUL"),
        ("A", b"\xff", 400, "UTF-8"),
        ("A", b"x" * (16 * KIB + 1), 413, "16384"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_secret_is_refused(server, name, value, status, words):
    assert_refused(try_set_secret(server, "vault", name, value), status, words)


def test_a_value_on_the_command_line_is_refused_without_being_repeated(server):
    run = server.cli("secret", "set", "vault", "KEY=hunter2")
    assert (run.returncode, "standard input" in run.stderr, "hunter2" in run.stderr) == (1, True, False)


def test_an_app_holds_as_many_secrets_as_the_limits_say_until_it_is_removed(server):
    server.deploy("full", "teller", access="private")
    names = [f"S{i:0127}" for i in range(64)]
    for name in names:
        try_set_secret(server, "full", name, name.encode() * 128).ok()
    assert_refused(try_set_secret(server, "full", "MORE", b"x"), 413, "64")
    assert try_set_secret(server, "full", names[0], b"x").ok()["replaced"]
    assert seen_by_guest(server, names[-1], "full") == names[-1] * 128
    server.manage("DELETE", "/v1/apps/full").ok()
    server.deploy("full", "teller", access="private")
    assert seen_by_guest(server, names[0], "full") is None


def test_an_app_that_is_public_only_by_default_takes_no_secret(server):
    assert "by default" in printed(server.cli("deploy", paths.guest("teller"), "--name", "careless"))
    run = server.cli("secret", "set", "careless", "KEY", stdin="x")
    assert (run.returncode, "--private" in run.stderr, "--public" in run.stderr) == (1, True, True)
    server.deploy("careless", annotated({"auth:tally": "owner", "auth:open": "owner"}))
    assert_refused(try_set_secret(server, "careless", "KEY", b"x"), 409, "'variable'")
    server.deploy("careless", "teller", access="public")
    server.deploy("careless", "teller")
    try_set_secret(server, "careless", "KEY", b"x").ok()
    assert server.call("careless", "variable", name="KEY") == "x"


def test_a_deploy_cannot_leave_an_app_with_secrets_public_by_default(server):
    server.deploy("growing", annotated({"auth:hello": "owner"}, paths.guest("hello")))
    try_set_secret(server, "growing", "KEY", b"x").ok()
    assert_refused(server.try_deploy("growing", "teller"), 409, "has secrets")
    assert_refused(server.try_deploy("growing", "teller", permissions='{"version":1}'), 409, "has secrets")


def test_a_call_from_when_the_app_was_public_by_default_sees_no_later_secret(server):
    server.deploy("late", "teller")
    call = server.start_call("late", "variable", name="KEY", **{"after-millis": 2500})
    server.wait_for_calls(1)
    server.deploy("late", "teller", access="private")
    try_set_secret(server, "late", "KEY", b"x").ok()
    assert call.read_reply().value is None
