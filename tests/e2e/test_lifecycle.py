"""The host restarts an enclave that dies, drains before it stops, and lives through shortages."""

import fcntl
import io
import json
import os
import re
import resource
import select
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from helpers import AMPLE_FUEL, FOREVER, assert_serving

from harness import http, paths, processes
from harness.client import call_request, dial
from harness.documents import Collection
from harness.keeper import Bucket, StoreError, Value
from harness.polling import PATIENCE_S, wait_until
from harness.rings import Message
from harness.units import KIB, MIB
from harness.upstream import hang


def crash_enclave(server):
    """Returns once the host has noticed."""
    crashes = server.log.count("restarting it")
    os.kill(server.enclave_pid, signal.SIGKILL)
    wait_until(lambda: server.log.count("restarting it") > crashes, "the host has noticed")


def is_refused(server):
    try:
        dial(server.port).close()
    except ConnectionError:
        return True
    return False


def begin_to_drain(server):
    server.process.terminate()
    wait_until(lambda: is_refused(server), "the server no longer listens")


def test_a_dead_enclave_is_restarted_with_back_off_behind_the_same_socket(site):
    server = site.start(no_restart=False)
    idle = processes.descriptor_count(server.process.pid)
    for number in range(3):
        bucket = Bucket(server)
        bucket.set("key", Value(str(number), 70 * KIB))
        crash_enclave(server)
        assert Bucket(server).get("key") == Value(str(number), 70 * KIB).summary
        assert bucket.connection.read_to_end() == b""
    assert re.findall(r"ended by signal 9 .*; restarting it in (\d+) ms", server.log) == ["0", "100", "200"]
    assert server.cli("apps").returncode == 0
    server.disconnect_all()
    wait_until(lambda: processes.descriptor_count(server.process.pid) == idle, "no descriptor is left over")
    server.process.terminate()
    assert server.process.stdout.read() == b"", "`listening on` comes once"
    assert server.process.wait(PATIENCE_S) == 0


def test_only_the_first_enclave_is_told_to_reset_its_clock(relayed):
    server, relay = relayed(no_restart=False, reset_clock=True)
    crash_enclave(server)
    server.metrics()
    first, second = ([each for _, each in list(link.messages) if each.kind == "SETTING"] for link in relay.links)
    assert [each.payload for each in first if each not in second] == [b"\x01"]


@pytest.fixture
def doomed(start_server, tmp_path, platform):
    """A server whose enclave cannot start again."""
    if platform != "sim":
        pytest.skip("Gramine runs the image, and the host does not")
    image = tmp_path / "enclave"
    image.symlink_to(paths.ENCLAVE)
    script = tmp_path / "start"
    script.write_text(f"#!/bin/sh\nexec {image}\n")
    script.chmod(0o755)
    server = start_server(no_restart=False, enclave_path=script, may_exit=True)
    image.unlink()
    image.symlink_to(shutil.which("false"))
    crash_enclave(server)
    return server


def test_the_host_gives_up_on_an_enclave_that_never_becomes_ready_again(doomed):
    assert doomed.process.wait(PATIENCE_S) == 1
    assert "giving up after 6 restarts that failed: the enclave exited with status 1" in doomed.log
    assert not (doomed.data / "url").exists()


def test_a_signal_ends_the_wait_before_a_restart(doomed):
    wait_until(lambda: "restarting it in 200 ms" in doomed.log, "the host waits")
    assert doomed.stop() == 0


def test_a_failure_at_the_first_start_is_not_retried(start_server):
    with pytest.raises(RuntimeError, match="did not start") as failure:
        start_server(no_restart=False, enclave_path=shutil.which("false"))
    assert "restarting" not in str(failure.value)


def test_an_enclave_that_never_sleeps_dies_with_its_host(start_server):
    server = start_server(may_exit=True)
    server.deploy("neighbour", fuel=AMPLE_FUEL)
    _call = server.start_call("neighbour", "spin", rounds=FOREVER)
    server.wait_for_calls(running=1)
    enclave = os.pidfd_open(server.enclave_pid)
    server.process.kill()
    assert select.select([enclave], [], [], PATIENCE_S)[0], "the enclave is still running"
    os.close(enclave)


@pytest.mark.parametrize("how", ["signal", "route"])
def test_a_stop_finishes_requests_under_way_and_closes_the_rest(site, upstream, how):
    server = site.start(drain_timeout="1h")
    server.deploy("fetcher")
    hello = call_request("hello", "hello", name="late")
    idle, silent = server.connect(), server.connect()
    idle.exchange(hello).ok()
    follower = server.connect().send(http.request("GET", "/v1/apps/hello/logs?follow=1", None, server.authorization()))
    follower.read_head()
    half_sent = server.connect().send(hello[:20])
    gate = upstream.gate()
    route = upstream.route(gate, http.response(b"late"))
    waiting = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)

    if how == "signal":
        server.process.terminate()
    else:
        server.manage("POST", "/shutdown").ok()
    assert idle.read_to_end() == b""
    assert is_refused(server)
    follower.read_to_end()
    gate.open()
    replies = [waiting.read_reply(), half_sent.exchange(hello[20:] + hello)]
    assert [reply.head.get("Connection") for reply in replies] == ["close", "close"]
    assert (replies[0].value["ok"]["preview"], replies[1].value) == ("late", "Hello, late!")
    assert half_sent.read_to_end() == silent.read_to_end() == b""
    assert server.process.wait(PATIENCE_S) == 0


def test_a_stop_waits_for_a_slow_reader_to_get_the_whole_reply(site):
    server, contents = site.start(drain_timeout="1h"), os.urandom(8 * MIB)
    papers = Collection(server, "papers").create()
    papers.put("large", contents)
    reader = server.connect()
    reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
    reader.send(papers.request("GET", "/documents/large"))
    select.select([reader.socket], [], [], PATIENCE_S)
    begin_to_drain(server)
    assert reader.read_whole_reply().body == contents
    assert server.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("timeout", ["100ms", "1h"])
def test_the_drain_timeout_or_a_second_signal_cuts_off_what_is_left(site, upstream, timeout):
    server, route = site.start(drain_timeout=timeout), upstream.route(hang)
    server.deploy("fetcher")
    call = server.start_call("fetcher", "get", url=route.url)
    route.wait_for_requests(1)
    begin_to_drain(server)
    if timeout == "1h":
        server.process.send_signal(signal.SIGINT)
    assert server.process.wait(PATIENCE_S) == 0
    assert call.read_to_end() == b""
    assert ("--drain-timeout" in server.log) == (timeout == "100ms")


def test_having_no_descriptors_is_reported_and_passes(site, upstream):
    server, route = site.start(), upstream.route(http.response(b"found"))
    server.deploy("fetcher")
    papers = Collection(server, "papers").create()
    fetch = call_request("fetcher", "get", url=route.url)
    upload = papers.request("PUT", "/documents/note", b"some text")
    bucket, uploading, searching = Bucket(server), server.connect(), server.connect()
    search = papers.request("POST", "/search", b'{"patterns":["a+b"]}')
    bucket.set("key", Value("x", 10))
    bucket.connection.exchange(call_request("fetcher", "get", url="no")).ok()

    # The compiler's input is a blob too, so first there are enough descriptors for those, and too few for its pipes.
    pid = server.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    taken = {int(path.name) for path in Path(f"/proc/{pid}/fd").iterdir()}
    free = [number for number in range(len(taken) + 4) if number not in taken]
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[2], before[1]))
    assert "out of descriptors" in searching.exchange(search).error
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    assert "out of descriptors" in bucket.connection.exchange(fetch).value["err"]
    assert "out of descriptors" in uploading.exchange(upload).error
    bucket.set("key", Value("y", 10))
    for words in ["cannot start the enclave", "cannot open an outbound connection", "cannot use a sealed file"]:
        assert re.search(f"{words}.*Too many open files", server.log)

    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    assert server.exchange(fetch).value["ok"]["preview"] == "found"
    server.exchange(upload).ok()
    assert papers.search("so+me").lines
    assert bucket.get("key") == Value("y", 10).summary


def test_a_full_disk_is_reported_once(site):
    server = site.start()
    papers = Collection(server, "papers").create()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (16 * KIB, resource.RLIM_INFINITY))
    for _ in range(3):
        assert "disk is full" in papers.ask("PUT", "/documents/large", bytes(20 * KIB)).error
        with pytest.raises(StoreError, match="disk is full"):
            Bucket(server).set_many({str(i): Value("x", 3 * KIB) for i in range(16)})
    assert server.log.count("sealed files cannot be written") == server.log.count("the store failed") == 1
    assert_serving(server)


def test_a_log_that_nobody_reads_holds_nothing_up_and_says_what_it_lost(tmp_path):
    reading, writing = os.pipe()
    capacity = fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4 * KIB)
    os.write(writing, bytes(capacity))
    command = [paths.CLOISTER, "serve", "--data", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writing) as process, io.FileIO(reading) as log:
        try:
            os.close(writing)
            assert select.select([process.stdout], [], [], PATIENCE_S)[0], "the host waits for its log"
            log.read(capacity)
            os.kill(processes.children(process.pid)[0], signal.SIGKILL)
            first = json.loads(log.readline())
            assert (first["event"], first["lines"] > 0) == ("lines_lost", True)
        finally:
            process.terminate()


def test_a_compiler_that_outlasts_its_time_is_stopped(relayed):
    server, relay = relayed()

    def shorten(link, job):
        link.host.send(Message("COMPILE", job.id, 20, job.b, job.payload))

    relay.hooks["COMPILE"] = shorten
    relay.hooks["COMPILED"] = lambda link, outcome: None
    reply = server.try_deploy("hello")
    assert "300 s of CPU time" in reply.error
