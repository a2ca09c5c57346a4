"""The host: how it finds and connects to upstreams, holds each connection back alone, and ends with its enclaves."""

import contextlib
import os
import resource
import select
import signal
import socket
import threading
from pathlib import Path

import pytest
from helpers import NOT_SENT, assert_fetch_failed, assert_serving, body_of, fetch

from harness import http, paths, processes
from harness.client import call_request, dial
from harness.polling import PATIENCE_S, wait_until
from harness.units import KIB, MIB
from harness.upstream import Upstream, hang

APPS = ["hello", "relay", "fetcher", "neighbour"]


def descriptor_count(server):
    return processes.descriptor_count(server.process.pid)


def expect_fetched_by_name(server, dns, upstream, name, *addresses):
    dns.add(f"{name}.upstream.test", *addresses)
    route = upstream.route(http.response(b"found"))
    assert body_of(fetch(server, route.url_at(f"{name}.upstream.test"))) == b"found"


@contextlib.contextmanager
def refusing(address, port=0):
    """Holds a port without listening on it, and gives its number."""
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as held:
        held.bind((address, port))
        yield held.getsockname()[1]


@contextlib.contextmanager
def silent(address, port):
    """Neither accepts nor refuses: the kernel drops a SYN while the listener's queue is full."""
    with socket.create_server((address, port), backlog=0), socket.create_connection((address, port)):
        yield


@pytest.mark.parametrize(("name", "address"), [("four", "127.0.0.1"), ("six", "::1")])
def test_a_name_with_one_family_of_address_is_reached(server, dns, authority, name, address):
    with Upstream(authority.issue(), address) as upstream:
        expect_fetched_by_name(server, dns, upstream, name, address)


def test_localhost_means_both_families_and_never_goes_to_dns(server, dns, authority):
    with Upstream(authority.issue(), "::1") as upstream, refusing("127.0.0.1", upstream.port):
        assert body_of(fetch(server, upstream.route(http.response(b"six")).url_at("localhost"))) == b"six"
    assert "localhost" not in dns.questions


def test_the_next_address_is_tried_when_one_refuses(server, dns, upstream):
    with refusing("::1", upstream.port), refusing("127.0.0.2", upstream.port):
        expect_fetched_by_name(server, dns, upstream, "third", "::1", "127.0.0.2", "127.0.0.1")


def test_the_next_address_is_tried_when_one_is_silent(server, dns, upstream):
    with silent("127.0.0.2", upstream.port):
        expect_fetched_by_name(server, dns, upstream, "second", "127.0.0.2", "127.0.0.1")


def test_a_name_whose_addresses_all_refuse_is_an_error(server, dns):
    dns.add("shut.test", "::1", "127.0.0.1")
    with refusing("127.0.0.1") as port, refusing("::1", port):
        assert_fetch_failed(fetch(server, f"https://shut.test:{port}/"), "refused", NOT_SENT)


def test_a_name_that_exists_without_an_address_is_an_error(server, dns):
    dns.add("bare.test")
    assert_fetch_failed(fetch(server, "https://bare.test/"), "no address", NOT_SENT)


def test_a_lost_question_is_asked_again_while_others_are_answered(server, dns, upstream):
    name = "late.upstream.test"
    dns.add(name, "127.0.0.1")
    dns.stalled.add(name)
    call = server.start_call("fetcher", "get", url=upstream.route(http.response(b"late")).url_at(name))
    wait_until(lambda: dns.questions.count(name) >= 2, "both families have been asked for")
    expect_fetched_by_name(server, dns, upstream, "prompt", "127.0.0.1")
    assert call.is_pending()
    dns.stalled.remove(name)
    assert call.read_reply().value["ok"]["preview"] == "late"


def test_a_dns_server_that_is_down_is_an_error(start_server):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as down:
        down.bind(("127.0.0.1", 0))
        # Connected to itself, it holds the port and refuses everyone else.
        down.connect(down.getsockname())
        server = start_server(dns_server=f"127.0.0.1:{down.getsockname()[1]}")
        server.deploy("relay")
        assert_fetch_failed(fetch(server, "https://upstream.test/"), "DNS lookup failed", NOT_SENT)


@pytest.mark.unsanitized("it measures the host's resident memory")
def test_replies_that_are_not_read_wait_outside_the_host_and_arrive_whole(server):
    before = processes.anonymous_bytes(server.process.pid)
    calls = [server.start_call("neighbour", "produce", bytes=12 * MIB) for _ in range(3)]
    for call in calls:
        wait_until(lambda call=call: not call.is_pending(), "the reply has begun")
    # This one is far larger than the rings, and overtakes all three.
    assert server.call("neighbour", "produce", bytes=8 * MIB) == "x" * (8 * MIB)
    assert processes.anonymous_bytes(server.process.pid) - before < 4 * MIB
    for call in calls:
        assert call.read_reply().value == "x" * (12 * MIB)


@pytest.mark.unsanitized("it measures the host's resident memory")
def test_a_client_that_sends_ahead_is_held_back_alone(server, upstream):
    route = upstream.route(hang)
    connection = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)
    before = processes.anonymous_bytes(server.process.pid), server.metrics()["memory"]["used_bytes"]
    ahead = call_request("neighbour", "swallow", text="x" * MIB)
    connection.socket.settimeout(0.5)

    def send_more_than_the_kernel_holds():
        for _ in range(200):
            connection.send(ahead)

    with pytest.raises(TimeoutError):
        send_more_than_the_kernel_holds()
    assert processes.anonymous_bytes(server.process.pid) - before[0] < MIB
    assert server.metrics()["memory"]["used_bytes"] - before[1] < MIB
    assert server.call("neighbour", "swallow", text="x" * (4 * MIB)) == 4 * MIB


def test_uploads_that_fill_the_ring_together_all_arrive_whole(server):
    texts = [os.urandom(256 * KIB).hex() for _ in range(24)]
    connections = [server.connect() for _ in texts]
    senders = [
        threading.Thread(target=connection.send, args=[call_request("hello", "hello", name=text)])
        for connection, text in zip(connections, texts, strict=True)
    ]
    for sender in senders:
        sender.start()
    for sender, connection, text in zip(senders, connections, texts, strict=True):
        sender.join()
        assert connection.read_reply().value == f"Hello, {text}!"


def test_no_descriptor_outlives_its_connection(start_server, authority):
    server = start_server()
    idle = descriptor_count(server)
    server.deploy("fetcher")
    with Upstream(authority.issue()) as upstream, refusing("127.0.0.1") as shut:
        route = upstream.route(hang)
        for _ in range(10):
            dial(server.port).close()
            assert "err" in server.call("fetcher", "get", url=f"https://127.0.0.1:{shut}/")
        calls = [server.start_call("fetcher", "get", url=route.url) for _ in range(10)]
        route.wait_for_requests(len(calls))
        assert descriptor_count(server) >= idle + 2 * len(calls)
        server.disconnect_all()
        wait_until(lambda: descriptor_count(server) == idle, "the host has closed every socket")


def test_clients_wait_while_the_host_is_out_of_descriptors(start_server):
    server = start_server()
    server.deploy("hello")
    kept = server.connect()
    limit = descriptor_count(server) + 10
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
    with contextlib.ExitStack() as crowd:
        for _ in range(40):
            crowd.enter_context(dial(server.port))
        wait_until(lambda: "short of file descriptors" in server.log, "the host has said so")
        assert kept.exchange(call_request("hello", "hello", name="a")).value == "Hello, a!"
    assert_serving(server)


def deploy_and_stop_the_compiler(server):
    """Returns the compiler's pidfd and the deploy's connection, or None if the compile was over too soon."""
    deploying = server.connect().send(server.deploy_request("neighbour"))
    while deploying.is_pending():
        for child in processes.children(server.process.pid)[1:]:
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                # Until a child runs another program, it shares the host's memory and the host waits for it.
                if Path(f"/proc/{child}/exe").readlink().name != paths.CLOISTER.name:
                    handle = os.pidfd_open(child)
                    signal.pidfd_send_signal(handle, signal.SIGSTOP)
                    return handle, deploying
    return None


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_no_enclave_outlives_the_host_even_if_it_is_stuck(start_server, ending):
    server = start_server(may_exit=True)
    compiler, _deploying = wait_until(lambda: deploy_and_stop_the_compiler(server), "a compile is under way")
    handles = [os.pidfd_open(server.enclave_pid), compiler]
    server.process.send_signal(ending)
    assert server.process.wait(PATIENCE_S) == (-ending if ending == signal.SIGKILL else 0)
    for handle in handles:
        has_exited = select.poll()
        has_exited.register(handle, select.POLLIN)
        assert has_exited.poll(PATIENCE_S * 1000), "an enclave is still running"
        os.close(handle)


def test_the_host_ends_with_its_enclave_and_says_why(start_server):
    server = start_server(may_exit=True)
    connection = server.connect()
    os.kill(server.enclave_pid, signal.SIGKILL)
    assert server.process.wait(PATIENCE_S) == 1
    assert "the enclave was ended by signal 9" in server.log
    assert connection.read_to_end() == b""
    assert not (server.data / "url").exists()
