"""The PROXY protocol, and the real HAProxy with the configuration that we ship."""

import contextlib
import os
import signal
import socket
import ssl
import struct
import subprocess
from dataclasses import dataclass

import credentials
import pytest
from guarding import secret_file
from helpers import assert_serving
from running import Exit, assert_fails, document, output

from harness import http, paths
from harness.client import call_request, dial
from harness.polling import PATIENCE_S, wait_until
from harness.server import run_cli

APPS = ["hello"]
SERVER_OPTIONS = {"proxy_listen": "127.0.0.1:0", "log_connections": True}
HAPROXY = paths.PRODUCT / "deps/haproxy/usr/sbin/haproxy"
V2_START = b"\r\n\r\n\0\r\nQUIT\n"
HUNG_UP = (ssl.SSLZeroReturnError, ssl.SSLEOFError, ConnectionResetError)
HELLO = call_request("hello", "hello", name="you")


def proxy_port(server):
    return int(server.events("ready")[0]["proxy_listen"].rpartition(":")[2])


def wait_for_client(server, start):
    wait_until(lambda: any(each["client"].startswith(start) for each in server.events("connection")), start)


def v2(body, family=0x11, command=0x21):
    return V2_START + struct.pack(">BBH", command, family, len(body)) + body


def addresses(family, client, port):
    return socket.inet_pton(family, client) * 2 + struct.pack(">HH", port, 443)


def call_over(plain, server, name="localhost", request=HELLO):
    with server.tls.wrap_socket(plain, server_hostname=name) as tls:
        tls.sendall(request)
        return tls.recv(4096)


def is_closed(plain):
    with plain, contextlib.suppress(ConnectionResetError):
        return plain.recv(1) == b""
    return True


@pytest.mark.parametrize(
    ("header", "client"),
    [
        (b"PROXY TCP4 192.0.2.1 192.0.2.9 1001 443\r\n", "192.0.2.1:1001"),
        (b"PROXY TCP6 2001:db8::2 2001:db8::9 1002 443\r\n", "[2001:db8::2]:1002"),
        (v2(addresses(socket.AF_INET, "192.0.2.3", 1003)), "192.0.2.3:1003"),
        (v2(addresses(socket.AF_INET6, "2001:db8::4", 1004), 0x21), "[2001:db8::4]:1004"),
        (v2(addresses(socket.AF_INET, "192.0.2.5", 1005).ljust(1008, b"\0")), "192.0.2.5:1005"),
        (b"PROXY UNKNOWN\r\n", None),
        (v2(b"", 0, 0x20), None),
    ],
    ids=["v1", "v1 ipv6", "v2", "v2 ipv6", "v2 at the limit", "v1 unknown", "v2 local"],
)
def test_a_header_names_the_client_and_the_enclave_never_sees_it(server, header, client):
    plain = dial(proxy_port(server))
    own = "{}:{}".format(*plain.getsockname())
    for i in range(len(header) - 1):
        plain.sendall(header[i : i + 1])
    # The last byte shares a packet with the handshake's first.
    plain.send(header[-1:], socket.MSG_MORE)
    assert b"Hello, you!" in call_over(plain, server)
    wait_for_client(server, client or own)


@pytest.mark.parametrize(
    ("start", "phrase"),
    [
        (b"\x16\x03\x01", "send-proxy-v2"),
        (b"PROXY TCP4 192.0.2.1\r\n", "malformed"),
        (v2(bytes(1009))[:16], "the limit of 1024 bytes"),
        (b"PROXY TCP4 ", "--client-timeout"),
    ],
)
def test_a_connection_without_a_proper_header_is_closed_and_logged(start_server, start, phrase):
    server = start_server(proxy_listen="127.0.0.1:0", client_timeout="200ms" if "timeout" in phrase else None)
    plain = dial(proxy_port(server))
    plain.sendall(start)
    assert is_closed(plain)
    assert phrase in server.events("proxy_refused")[0]["message"]


def test_the_ordinary_port_believes_no_header(server):
    plain = dial(server.port)
    plain.sendall(b"PROXY TCP4 192.0.2.66 192.0.2.9 1 443\r\n")
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        call_over(plain, server)
    assert_serving(server)
    assert "192.0.2.66" not in server.log


def test_a_stop_or_a_restart_closes_those_who_owe_a_header(start_server):
    server = start_server(proxy_listen="127.0.0.1:0", no_restart=False, may_exit=True)
    for end in (lambda: os.kill(server.enclave_pid, signal.SIGKILL), server.stop):
        waiting, later = dial(proxy_port(server)), dial(proxy_port(server))
        later.sendall(b"PROXY UNKNOWN\r\n")
        assert b" 200 " in call_over(later, server, request=http.request("GET", "/healthz"))
        end()
        assert is_closed(waiting)
    assert server.process.returncode == 0


def test_a_client_still_reaches_a_server_by_a_name_that_it_was_never_told(server):
    """Even if apps have taken that name, and the one that the client tries first for an app."""
    server.deploy("squatter", "hello")
    credentials.put(server, "squatter", "hosts/taken.by.localhost").ok()
    credentials.put(server, "squatter", "hosts/hello.taken.by.localhost").ok()
    pin = ["--mrenclave", document(server.cli("verify", "--json"))["mrenclave"], "--allow-simulated"]
    for name in ("never.told.localhost", "taken.by.localhost"):
        url = f"https://{name}:{server.port}"
        output(run_cli("verify", url, *pin, "--app", paths.guest("hello")))
        assert "hello" in output(run_cli("apps", "--url", url, *pin, "--token-file", server.data / "admin.token"))


@dataclass
class Fleet:
    servers: dict
    port: int
    log: object

    def call(self, name, server, request=HELLO, source="127.0.0.1"):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE_S, (source, 0))
        return call_over(plain, self.servers[server], name, request)

    def wait_for(self, words):
        wait_until(lambda: words in self.log.read_text(), words)


@pytest.fixture(scope="module")
def fleet(running_server, tmp_path_factory):
    """Only addresses, names and the interval of checks differ from the file that we ship."""
    folder = tmp_path_factory.mktemp("haproxy")
    with contextlib.ExitStack() as stack:
        front = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        text = (paths.ROOT / "packaging/haproxy/haproxy.cfg").read_text()
        changes = {"bind :443": f"bind fd@{front.fileno()}", ".example.com": ".localhost", "inter 2s": "inter 250ms"}
        servers = {}
        for name, address in [("one", "10.0.0.11:8444"), ("two", "10.0.0.12:8444")]:
            options = SERVER_OPTIONS | {"server_name": f"{name}.localhost", "may_exit": True}
            servers[name] = stack.enter_context(running_server(**options))
            changes[address] = f"127.0.0.1:{proxy_port(servers[name])}"
        # A busy machine must not fail a check.
        changes["    timeout connect 5s"] = "    timeout connect 5s\n    timeout check 30s"
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        (folder / "haproxy.cfg").write_text(text)
        with (folder / "log").open("w") as log:
            command = [HAPROXY, "-db", "-dW", "-f", folder / "haproxy.cfg"]
            haproxy = stack.enter_context(subprocess.Popen(command, pass_fds=[front.fileno()], stdout=log, stderr=log))
        stack.callback(haproxy.kill)
        servers["one"].deploy("hello")
        yield Fleet(servers, front.getsockname()[1], folder / "log")


def test_haproxy_routes_by_name_and_passes_tls_and_the_address_through(fleet):
    credentials.put(fleet.servers["one"], "hello", "hosts/hooks.example.org").ok()
    for name in ("one.localhost", "ONE.localhost", "hello.one.localhost", "hooks.example.org"):
        assert b"Hello, you!" in fleet.call(name, "one")
    assert b" 404 " in fleet.call("two.localhost", "two", source="127.0.0.77")
    wait_for_client(fleet.servers["two"], "127.0.0.77:")
    with pytest.raises(HUNG_UP):
        fleet.call("three.localhost", "one")


def test_a_tenant_attests_deploys_and_calls_through_haproxy(fleet, tmp_path):
    server, url = fleet.servers["two"], f"https://two.localhost:{fleet.port}"
    secret = secret_file(tmp_path, server.add_tenant("acme"))
    pin = document(server.cli("verify", "--json"))["mrenclave"]

    def cli(*arguments):
        return run_cli(*arguments, variables={"XDG_CONFIG_HOME": tmp_path})

    output(cli("login", url, "--mrenclave", pin, "--allow-simulated", "--token-file", secret, "--yes"))
    output(cli("deploy", paths.guest("hello"), "--name", "shop"))
    output(cli("login", url, "--app", paths.guest("hello"), "--name", "shop", "--yes"))
    assert output(cli("call", "shop", "hello", '{"name":"Ada"}')) == '"Hello, Ada!"\n'
    assert_fails(cli("call", "missing", "hello"), Exit.NOT_FOUND, "missing")
    assert "shop" not in fleet.servers["one"].apps()


def test_haproxy_notices_a_stopped_server_and_sends_its_clients_nowhere_else(fleet):
    """This takes the fleet apart, and must come last."""
    assert "DOWN" not in fleet.log.read_text()
    fleet.servers["two"].stop()
    fleet.wait_for("Server two/enclave is DOWN")
    with pytest.raises(HUNG_UP):
        fleet.call("two.localhost", "two")
    assert b"Hello, you!" in fleet.call("one.localhost", "one")
