"""The host's log, and what it tells a service manager."""

import datetime
import json
import os
import re
import signal
import socket

import pytest
from guarding import try_set_secret
from running import Exit, serve_once

from harness import http, paths
from harness.documents import Collection
from harness.polling import PATIENCE_S, wait_until


def test_each_line_is_an_event_with_a_time_and_a_level(start_server):
    server = start_server(memory="40M", no_restart=False)
    os.kill(server.enclave_pid, signal.SIGKILL)
    wait_until(lambda: server.events("restarted"), "the enclave is back")
    [ready], [died] = server.events("ready"), server.events("enclave_died")
    assert (ready["level"], ready["url"], ready["memory_bytes"]) == (
        "info",
        f"https://127.0.0.1:{server.port}",
        40 << 20,
    )
    assert (died["level"], died["restart_ms"]) == ("error", 0)
    assert "signal 9" in died["message"]
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(ready["time"])
    assert datetime.timedelta(0) <= age < datetime.timedelta(minutes=10)


def test_the_manual_lists_every_event():
    source = "".join(path.read_text() for path in (paths.ROOT / "src").rglob("*.c"))
    events = set(re.findall(r'LOG_(?:INFO|WARNING|ERROR),\s+"(\w+)"', source))
    manual = (paths.ROOT / "docs/monitoring.md").read_text()
    assert "ready" in events
    assert {event for event in events if f"`{event}`" not in manual} == set()


def test_the_last_failure_is_an_event_too(running_server, tmp_path):
    with running_server(may_exit=True) as server:
        os.kill(server.enclave_pid, signal.SIGKILL)
        assert server.process.wait(PATIENCE_S) == Exit.FAILED
    assert [event["level"] for event in server.events("failed")] == ["error"]
    refused = serve_once(tmp_path, "--log-format", "json", "--egress-ca", 'no "such"\nfile')
    assert 'no "such"\nfile' in json.loads(refused.stderr)["message"]


def test_what_an_enclaves_process_prints_becomes_events(tmp_path):
    image = tmp_path / "noisy"
    image.write_text("#!/bin/sh\nprintf 'first\\n\\033[31m%01500d\\nno end' 0 >&2\nexit 3\n")
    image.chmod(0o700)
    *printed, last = map(json.loads, serve_once(tmp_path, "--json", "--enclave-path", image).stderr.splitlines())
    assert [event["message"] for event in printed] == ["first", "\x1b[31m" + "0" * 995, "0" * 505, "no end"]
    assert ({event["event"] for event in printed}, last["event"]) == ({"enclave_output"}, "failed")


def test_the_text_format_is_the_message_alone(start_server):
    assert re.search(r"^cloister: version \S+ is ready", start_server(log_format="text").log, re.MULTILINE)


def test_the_fullest_log_holds_nothing_of_a_tenants(start_server, upstream):
    server = start_server(log_connections=True, may_exit=True)
    tenant = server.add_tenant("secretive")
    for name, guest in [("secret-app", "neighbour"), ("secret-fetcher", "fetcher")]:
        server.deploy(name, guest, tenant, access="public")
    try_set_secret(server, "secret-app", "SECRET_NAME", b"secret-value", tenant).ok()
    server.call("secret-app", "swallow", text="secret-argument")
    assert server.try_call("secret-app", "trap").status == 500
    assert server.try_deploy("secret-junk", b"\0asm\x0d\0\x01\0secret-bytes", tenant).status == 400
    assert "ok" in server.call("secret-fetcher", "get", url=upstream.route(http.response(b"secret-body")).url)
    assert "err" in server.call("secret-fetcher", "get", url="https://secret-host.test/secret-path")
    shelf = Collection(server, "secret-shelf", tenant.token).create()
    shelf.put("secret-document", b"secret-text")
    assert shelf.try_search("secret-(pattern").status == 400
    server.connect("secret-app").close()
    server.stop()
    assert len(server.events("connection")) > 10
    assert "secret" not in server.log.lower()
    assert tenant.token not in server.log


@pytest.mark.parametrize("is_abstract", [False, True])
def test_a_service_manager_hears_of_readiness_and_of_stopping(start_server, tmp_path, is_abstract):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("" if is_abstract else str(tmp_path / "n"))
        manager.settimeout(PATIENCE_S)
        name = "@" + manager.getsockname()[1:].decode() if is_abstract else manager.getsockname()
        server = start_server(variables={"NOTIFY_SOCKET": name}, may_exit=True)
        assert manager.recv(100) == b"READY=1"
        assert server.stop() == 0
        assert manager.recv(100) == b"STOPPING=1"
