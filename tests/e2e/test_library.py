"""libcloister.so through its public header. The tests of bindings/java cover the other functions."""

import ctypes
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import paths
from harness.polling import PATIENCE_S

LIBRARY = paths.LIBRARY
HEADER = paths.ROOT / "include/cloister.h"
UNKNOWN_LENGTH = ctypes.c_uint64(-1)
OK, INVALID, CANCELLED = 0, 2, 11


@pytest.fixture(scope="module")
def library():
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.cloister_message.restype = ctypes.c_char_p
    return loaded


def connect(library, *words):
    handle = ctypes.c_void_p()
    options = (ctypes.c_char_p * (len(words) + 2))(*map(os.fsencode, words))
    return library.cloister_connect(options, ctypes.byref(handle)), handle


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
    ]
    subprocess.run(["cc", *flags, "-o", program, "-xc", "-", "-xnone", LIBRARY], input=source, text=True, check=True)
    found = subprocess.check_output([program], input=b"Rent\nInvoice 7\n", env={"CLOISTER_DATA": server.data})
    assert found == b"Invoice 7\n"


@pytest.mark.parametrize(("name", "value"), [("mrenclav", "00"), ("allow-simulated", "false"), ("mrenclave", "")])
def test_doubtful_option_is_refused(library, server, name, value):
    status, handle = connect(library, "data", server.data, name, value)
    assert status == INVALID
    assert name.encode() in library.cloister_message(handle)
    library.cloister_close(handle)


def test_cancel_ends_an_upload_that_waits_for_its_descriptor(library, server):
    status, handle = connect(library, "data", server.data)
    assert status == library.cloister_docs_create(handle, b"waiting") == OK
    source, sink = os.pipe()
    with ThreadPoolExecutor() as threads, os.fdopen(sink, "wb") as writer:
        upload = threads.submit(library.cloister_docs_put_fd, handle, b"waiting", b"a", source, UNKNOWN_LENGTH)
        writer.write(bytes(1 << 20))  # more than a pipe holds, so the upload is under way
        library.cloister_cancel(handle)
        assert upload.result(PATIENCE_S) == CANCELLED
    os.close(source)
    library.cloister_close(handle)
    assert server.manage("GET", "/v1/docs/waiting/documents").ok()["documents"] == []


def test_handle_attests_again_after_a_restart(library, start_server):
    first = start_server(may_exit=True)
    status, handle = connect(library, "data", first.data)
    assert status == OK
    first.stop()
    start_server(data=first.data, listen=f"127.0.0.1:{first.port}")
    assert library.cloister_docs_create(handle, b"later") == OK, library.cloister_message(handle)
    library.cloister_close(handle)
