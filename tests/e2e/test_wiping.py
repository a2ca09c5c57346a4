"""What an idle enclave still holds of the calls that it has served. On `sim` its memory can be read from outside."""

import secrets
import subprocess
import sys

import pytest
from guarding import call_as, secret_file, try_set_secret

from harness import http, paths, processes
from harness.client import call_request
from harness.polling import wait_until

pytestmark = pytest.mark.unsanitized("freed blocks wait unwiped in the sanitizer's quarantine")

APPS = ["hello", "fetcher"]
SERVER_OPTIONS = {"memory": "40M"}


@pytest.fixture(scope="module", autouse=True)
def on_sim(platform):
    if platform != "sim":
        pytest.skip("only on `sim` is the enclave a plain process")


@pytest.fixture
def marker():
    return secrets.token_hex(16)


def holds(server, text):
    return processes.memory_holds(server.enclave_pid, text.encode())


def wait_until_wiped(server, text):
    wait_until(lambda: not holds(server, text), "the enclave has wiped it")


def test_arguments_and_results_are_wiped_while_the_connection_and_a_spare_instance_stay(server, marker):
    connection = server.connect()
    name = f"{marker}\n" * 60  # escapes are undone in a buffer on the stack
    for _ in range(3):
        assert connection.exchange(call_request("hello", "hello", name=name)).value == f"Hello, {name}!"
    wait_until_wiped(server, marker)
    assert connection.exchange(call_request("hello", "hello", name="you")).value == "Hello, you!"


def test_a_request_is_held_during_its_fetch_and_wiped_afterwards(server, upstream, marker):
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"ok"))
    call = server.start_call("fetcher", "get", url=f"{route.url}?{marker}")
    route.wait_for_requests(1)
    assert holds(server, marker)
    gate.open()
    assert call.read_reply().value["ok"]["status"] == 200
    wait_until_wiped(server, marker)


def test_a_fetched_body_is_wiped_while_its_connection_is_pooled(server, upstream, marker):
    route = upstream.route(http.response(marker.encode() * 3))
    assert marker in server.call("fetcher", "get", url=route.url)["ok"]["preview"]
    wait_until_wiped(server, marker)


def test_a_tenants_token_is_wiped_while_its_connection_stays(server):
    tenant = server.add_tenant("passing")
    connection = server.connect()
    connection.exchange(http.request("GET", "/v1/apps", None, server.authorization(tenant))).ok()
    wait_until_wiped(server, tenant.token[-24:])


def test_a_secret_is_wiped_once_it_has_been_removed(server, marker):
    server.deploy("vault", "teller", access="private")
    try_set_secret(server, "vault", "KEY", marker.encode() * 3).ok()
    for _ in range(3):
        assert call_as(server, server.admin_token, "vault", "variable", name="KEY").value == marker * 3
    assert server.cli("secret", "rm", "vault", "KEY").returncode == 0
    wait_until_wiped(server, marker)


LIBRARY_USER = """
import ctypes, os, sys
library, handle = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
words = map(os.fsencode, sys.argv[2:])
input(f"{library.cloister_connect((ctypes.c_char_p * 6)(*words), ctypes.byref(handle))}\\n")
library.cloister_close(handle)
input("closed\\n")
"""


def test_libcloister_keeps_neither_secret_nor_token_once_closed(server, tmp_path):
    tenant = server.add_tenant("linked")
    options = ["data", server.data, "token-file", secret_file(tmp_path, tenant)]
    command = [sys.executable, "-uc", LIBRARY_USER, paths.LIBRARY, *options]
    token, secret = tenant.token[-24:].encode(), tenant.secret_text[-24:].encode()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as user:
        assert user.stdout.readline() == b"0\n"
        assert processes.memory_holds(user.pid, token)
        assert not processes.memory_holds(user.pid, secret)
        user.stdin.write(b"\n")
        assert user.stdout.readline() == b"closed\n"
        assert not processes.memory_holds(user.pid, token)
        user.stdin.write(b"\n")
