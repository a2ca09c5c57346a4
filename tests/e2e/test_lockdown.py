"""The running enclave, as the operating system sees it."""

from pathlib import Path

from harness import processes

APPS = ["hello", "fetcher"]


def test_the_serving_enclave_is_one_filtered_thread_with_no_network_socket_or_data_file(server, upstream):
    server.call("fetcher", "get", url=upstream.route(b"HTTP/1.1 204 Empty\r\n\r\n").url)
    status = processes.status(server.enclave_pid)
    assert (status["Threads"], status["Seccomp"], status["NoNewPrivs"]) == ("1", "2", "1")
    assert {int(path.name) for path in Path(f"/proc/{server.enclave_pid}/fd").iterdir()} <= {0, 1, 2, 10}
