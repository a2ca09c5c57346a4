"""libcloister.so through its public header, from programs in C. The tests of bindings/java go into more detail."""

import contextlib
import re
import subprocess

import pytest

from harness import paths, sanitizers
from harness.polling import PATIENCE_S

APPS = ["hello"]
LIBRARY = paths.BUILD / "lib/libcloister.so"
HEADER = paths.ROOT / "include/cloister.h"
SANITIZE = ["-fsanitize=address,undefined", "-static-libasan", "-static-libubsan"] if sanitizers.ARE_ON else []
OK, INVALID, CANCELLED = (0, ""), 2, 11


class User:
    """tests/library/user.c. An outcome is a status and a message."""

    def __init__(self, process):
        self._process = process
        self.connected = self._read_outcome()

    def do(self, action, collection):
        print(action, collection, file=self._process.stdin, flush=True)
        return self._read_outcome()

    def _read_outcome(self):
        status, _, message = self._process.stdout.readline().partition(" ")
        return int(status), message.strip()


@contextlib.contextmanager
def connect(*options):
    command = [paths.BUILD / "tests/library-user", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield User(process)
        process.stdin.close()
        assert process.wait(PATIENCE_S) == 0


def test_only_the_header_is_visible():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--just-symbols", LIBRARY], text=True)
    assert set(symbols.split()) == set(re.findall(r"^CLOISTER_API [^(]*?(\w+)\(", HEADER.read_text(), re.MULTILINE))


def test_example_in_the_manual_builds_and_runs(server, tmp_path):
    source = (paths.ROOT / "docs/library.md").read_text().partition("```c\n")[2].partition("```")[0]
    program = tmp_path / "example"
    flags = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        f"-I{HEADER.parent}",
        f"-Wl,-rpath,{LIBRARY.parent}",
        *SANITIZE,
    ]
    subprocess.run(["cc", *flags, "-o", program, "-xc", "-", "-xnone", LIBRARY], input=source, text=True, check=True)
    found = subprocess.check_output([program], input=b"Rent\nInvoice 7\n", env={"CLOISTER_DATA": server.data})
    assert found == b"Invoice 7\n"


@pytest.mark.parametrize(("name", "value"), [("mrenclav", "00"), ("allow-simulated", "false"), ("mrenclave", "")])
def test_doubtful_option_is_refused(server, name, value):
    with connect("data", server.data, name, value) as user:
        status, message = user.connected
    assert (status, name in message) == (INVALID, True), message


def test_one_handle_serves_for_documents_tokens_grants_and_calls(server):
    with connect("data", server.data) as user:
        assert [user.do(action, "toured") for action in ("create", "documents", "access", "destroy")] == [OK] * 4


def test_cancel_ends_an_upload_that_waits_for_its_descriptor(server):
    with connect("data", server.data) as user:
        assert user.connected == user.do("create", "waiting") == OK
        assert user.do("cancel", "waiting")[0] == CANCELLED
    assert server.manage("GET", "/v1/docs/waiting/documents").ok()["documents"] == []


def test_handle_attests_again_after_a_restart(start_server):
    first = start_server(may_exit=True)
    with connect("data", first.data) as user:
        assert user.connected == OK
        first.stop()
        start_server(data=first.data, listen=f"127.0.0.1:{first.port}")
        assert user.do("create", "later") == OK
