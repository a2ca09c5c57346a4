"""`cloister top`, in a pipe and on a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pytest
from guarding import secret_file
from helpers import AMPLE_FUEL, FOREVER, deploy_copies, start_fetches
from running import document, output

from harness import http, paths
from harness.polling import PATIENCE_S
from harness.server import plain_environment

APPS = ["hello", "fetcher"]
QUICK = ["top", "--interval", "100ms"]
HOME, CLEAR_BELOW, LEAVE = b"\x1b[H", b"\x1b[J", b"\x1b[?1049l"


def test_the_busiest_comes_first_and_those_who_wait_say_for_what(server, upstream):
    server.deploy("spinner", "neighbour", fuel=AMPLE_FUEL)
    fetches = start_fetches(server, ["fetcher"], upstream.route(upstream.gate(), http.response()), 3)
    spinning = server.start_call("spinner", "spin", rounds=FOREVER)
    server.wait_for_calls(4)
    text = output(server.cli(*QUICK))
    assert re.search(r"^Calls 0.0/s, 4 running, 0 queued", text, re.MULTILINE)
    assert re.search(r"^APP .*\nspinner .* 1 +cpu 1\nfetcher +0.0 .* 3 +upstream 3\nhello .* -$", text, re.MULTILINE)
    assert re.search(r"^operator .* 4 +cpu 1, upstream 3$", text, re.MULTILINE)
    apps = {app["name"]: app for app in document(server.cli(*QUICK, "--json"))["apps"]}
    assert apps["hello"]["cpu_percent"] == 0 < apps["spinner"]["cpu_percent"]
    assert all(call.is_pending() for call in [spinning, *fetches])


def test_a_tenant_sees_itself_alone_and_frames_are_lines_of_json(server, tmp_path):
    tenant = server.add_tenant("acme")
    server.deploy("shop", "hello", tenant)
    as_tenant = [*QUICK, "--token-file", secret_file(tmp_path, tenant)]
    assert re.fullmatch(r"TENANT .*\nacme .*\n\nAPP .*\nshop .*\n", output(server.cli(*as_tenant)))
    frames = [json.loads(line) for line in output(server.cli(*as_tenant, "--json", "--frames", "3")).splitlines()]
    assert [frame["apps"][0]["name"] for frame in frames] == ["shop"] * 3


def read_until(terminal, end):
    seen = b""
    while end not in seen:
        assert select.select([terminal], [], [], PATIENCE_S)[0], seen
        seen += os.read(terminal, 1)
    return seen


@pytest.mark.parametrize("ending", ["q", signal.SIGINT, signal.SIGTERM])
def test_on_a_terminal_it_redraws_within_the_window_and_gives_it_back(server, ending):
    deploy_copies(server, "hello", 12)
    terminal, seat = pty.openpty()
    fcntl.ioctl(seat, termios.TIOCSWINSZ, struct.pack("4H", 14, 50, 0, 0))
    mode = termios.tcgetattr(seat)
    command, environment = [paths.CLOISTER, *QUICK, "--data", server.data], plain_environment() | {"TERM": "xterm"}
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, terminal)
        stack.callback(os.close, seat)
        top = stack.enter_context(subprocess.Popen(command, stdin=seat, stdout=seat, env=environment))
        stack.callback(top.kill)
        read_until(terminal, CLEAR_BELOW)
        frame = read_until(terminal, CLEAR_BELOW)
        lines = re.sub(r"\x1b\[\d*\w|\r", "", frame.decode()).split("\n")
        assert frame.startswith(HOME)
        assert len(lines) <= 14
        assert max(map(len, lines)) < 50
        assert re.fullmatch(r"and \d+ more", lines[-1])
        os.write(terminal, b"q") if ending == "q" else top.send_signal(ending)
        read_until(terminal, LEAVE)
        assert top.wait(PATIENCE_S) == (0 if ending == "q" else -ending)
        assert termios.tcgetattr(seat) == mode
