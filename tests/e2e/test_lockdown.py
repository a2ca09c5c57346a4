"""The running enclave, as the operating system sees it."""

from pathlib import Path

import pytest

from harness import processes
from harness.units import MIB

pytestmark = pytest.mark.unsanitized("the sanitizers need mappings and system calls that the product forbids")

APPS = ["hello", "fetcher"]
STATIC_BYTES = 2 * MIB  # as in memory/arena.c


@pytest.fixture(scope="module", autouse=True)
def on_sim(platform):
    if platform != "sim":
        pytest.skip("Gramine has no seccomp, and has memory, threads and descriptors of its own")


def test_all_that_can_be_written_outside_the_arena_fits_its_allowance(server, upstream):
    server.call("fetcher", "get", url=upstream.route(b"HTTP/1.1 204 Empty\r\n\r\n").url)
    arena_bytes = server.metrics()["memory"]["budget_bytes"] - STATIC_BYTES
    assert 0 < processes.private_writable_bytes(server.enclave_pid) - arena_bytes <= STATIC_BYTES


def test_the_serving_enclave_is_one_filtered_thread_with_no_network_socket_or_data_file(server, upstream):
    server.call("fetcher", "get", url=upstream.route(b"HTTP/1.1 204 Empty\r\n\r\n").url)
    status = processes.status(server.enclave_pid)
    assert (status["Threads"], status["Seccomp"], status["NoNewPrivs"]) == ("1", "2", "1")
    assert {int(path.name) for path in Path(f"/proc/{server.enclave_pid}/fd").iterdir()} <= {0, 1, 2, 10}
