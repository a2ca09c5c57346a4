"""Platforms and profiles, as docs/sgx.md describes them."""

import json
import re
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import assert_refused

from harness import components, paths, processes
from harness.memory import image_bytes
from harness.rings import Message
from harness.server import run_cli
from harness.units import KIB, MIB

GRAMINE_BYTES = 20 * MIB  # the main stack, the C library and Gramine itself, with some to spare
TRAPS = [
    ("recurse", 0, "stack overflow"),
    ("abort", 0, "unreachable"),
    ("load", 65533, "out of bounds"),
    ("load", 2**32 - 1, "out of bounds"),
    ("divide", 0, "division by zero"),
    ("call", 0, "null function pointer"),
]

needs_gramine = pytest.mark.skipif(not shutil.which("gramine-sgx-sign"), reason="Gramine is not installed")


def serve_once(folder, *options):
    return run_cli("serve", "--data", folder / "data", "--listen", "127.0.0.1:0", *options)


def sign(folder, *options):
    run = run_cli("sign", "--out", folder, *options)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.parametrize("profile", ["sgx1", "sgx2"])
def test_a_trap_ends_only_its_call_with_signal_traps_on_and_off(start_server, platform, profile):
    server = start_server(sgx_profile=profile)
    server.deploy("faulty")
    server.deploy("neighbour")
    sleeper = server.start_call("neighbour", "sleep", millis=200)
    for function, argument, words in TRAPS * 2:
        assert words in server.try_call("faulty", function, n=argument).error
        assert server.call("faulty", "divide", n=4) == 3
    assert sleeper.read_reply().status == 200
    if platform == "sim":
        caught = int(processes.status(server.enclave_pid)["SigCgt"], 16)
        assert bool(caught >> (signal.SIGILL - 1) & 1) == (profile == "sgx2")


def test_the_first_generation_profile_refuses_a_large_compile_with_the_numbers(start_server):
    server = start_server(sgx_profile="sgx1", compile_memory="16M")
    assert server.metrics()["memory"]["budget_bytes"] == 200 * MIB
    heavy = components.generate(1, data=b"\xa5" * (20 * MIB))
    reply = server.try_deploy("heavy", heavy)
    assert_refused(reply, 400, f"these {len(heavy)} bytes needs more than the compiler's memory limit of 16M")
    assert "enclave of 256M has room for 200M" in reply.error


@pytest.mark.parametrize("option", ["--memory", "--compile-memory"])
def test_the_first_generation_profile_refuses_a_budget_that_does_not_fit(tmp_path, option):
    run = serve_once(tmp_path, "--sgx-profile", "sgx1", option, "201M")
    assert run.returncode == 1
    assert f"{option} asks for 201M, but the sgx1 profile's enclave of 256M has room for 200M" in run.stderr


def test_tenants_are_locked_when_the_profile_changes(start_server):
    first = start_server(sgx_profile="sgx2", may_exit=True)
    tenant = first.add_tenant("acme")
    first.deploy("hello", tenant=tenant)
    first.stop()
    second = start_server(sgx_profile="sgx1", data=first.data)
    assert "locked" in second.manage("GET", "/v1/apps", tenant=tenant).error


FALSE_QUOTES = {
    "of another report": lambda _, asked: replace(asked, payload=asked.payload[:320] + bytes(112)),
    "not a quote": lambda link, asked: link.enclave.send(Message("DONE", asked.id, payload=b"text")),
    "too long": lambda link, asked: link.enclave.send(Message("DONE", asked.id, payload=bytes(17 * KIB))),
}


def test_the_enclave_hands_out_no_quote_but_that_of_its_report(relayed, attesting):
    server, relay = relayed()
    client = attesting(server)
    for hook in FALSE_QUOTES.values():
        relay.hooks["QUOTE"] = hook
        client.ask("challenge")
        assert_refused(client.read_reply(), 503, "no quote")
    relay.hooks.clear()
    assert client.attest("challenge")


@pytest.mark.skipif(Path("/dev/sgx_enclave").exists(), reason="this machine has SGX")
def test_sgx_says_all_that_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = serve_once(tmp_path, "--platform", "sgx")
    missing = re.findall(r"missing: (.*?) \(", run.stderr)
    assert {"access to /dev/sgx_enclave", "gramine-sgx on PATH"} <= set(missing)
    assert (run.returncode, run.stdout) == (1, "")
    assert f"lacks {len(missing)} of" in run.stderr
    assert not (tmp_path / "data").exists()
    assert "SGX2" not in serve_once(tmp_path, "--platform", "sgx", "--sgx-profile", "sgx1").stderr


def test_commands_that_need_gramine_say_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for run in serve_once(tmp_path, "--platform", "gramine-direct"), run_cli("sign", "--out", tmp_path / "signed"):
        assert run.returncode == 1
        assert "is not on PATH; install Gramine" in run.stderr


@pytest.mark.unsanitized("it is about the size of the product's image")
def test_the_image_leaves_room_for_the_first_generations_budget():
    assert image_bytes() + 200 * MIB + GRAMINE_BYTES <= 256 * MIB


@pytest.mark.unsanitized("the counters of coverage name their files")
def test_the_image_holds_no_path_of_the_checkout():
    assert str(paths.ROOT).encode() + b"/" not in paths.ENCLAVE.read_bytes()


@needs_gramine
def test_mrenclave_depends_on_the_image_and_profile_but_not_on_the_folder_or_key(tmp_path):
    mrenclave = sign(tmp_path / "one")
    assert re.fullmatch(r"[0-9a-f]{64}\n", mrenclave)
    assert json.loads(sign(tmp_path / "another", "--json")) == {"mrenclave": mrenclave.strip(), "sgx_profile": "sgx2"}
    assert sign(tmp_path / "one", "--sgx-profile", "sgx1") != mrenclave
    altered = tmp_path / "altered"
    altered.write_bytes(paths.ENCLAVE.read_bytes() + b"\0")
    assert sign(tmp_path / "third", "--enclave-path", altered) != mrenclave
    assert not list(tmp_path.glob("*/*.pem"))


@needs_gramine
def test_a_signed_folder_runs_wherever_it_is_moved(start_server, tmp_path):
    sign(tmp_path / "signed", "--sgx-profile", "sgx1")
    moved = (tmp_path / "signed").rename(tmp_path / "moved elsewhere")
    server = start_server(platform="gramine-direct", sgx_profile="sgx1", signed=moved)
    server.deploy("hello")
    assert server.call("hello", "hello", name="you") == "Hello, you!"
    other = serve_once(tmp_path, "--platform", "gramine-direct", "--signed", moved)
    assert "cloister sign --sgx-profile sgx2" in other.stderr


@needs_gramine
def test_gramines_temporary_folder_goes_with_the_server(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server = start_server(platform="gramine-direct", may_exit=True)
    assert len(list(tmp_path.glob("cloister-*/*.manifest"))) == 1
    assert server.stop() == 0
    assert not list(tmp_path.iterdir())
