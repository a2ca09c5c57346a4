"""An app's log: what its guests print and how they trap, for the owner alone."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from guarding import get_as, issue_token, printed
from helpers import assert_refused
from test_confidentiality import ring_recordings

from harness import http, paths
from harness.components import assemble
from harness.polling import PATIENCE_S, wait_until


@pytest.fixture
def app(server):
    """A talker with an empty log."""
    server.manage("DELETE", "/v1/apps/talker")
    server.deploy("talker")
    return "talker"


def records(server, app):
    *lines, last = map(json.loads, printed(server.cli("logs", app, "--json")).splitlines())
    assert last == {"end": "complete"}
    return lines


def texts(server, app):
    return [record["text"] for record in records(server, app)]


def say(server, app, *pieces):
    server.call(app, "say", pieces=pieces, **{"pause-millis": 0})


def start_following(server, app):
    return server.connect().send(http.request("GET", f"/v1/apps/{app}/logs?follow=1", None, server.authorization()))


def test_lines_have_times_and_a_long_one_is_cut_between_characters(server, app):
    assert records(server, app) == []
    long = "x" + "é" * 1500
    say(server, app, "one\ntw", "o\n\n", "y" * 2048 + "\n", long)
    lines = records(server, app)
    assert [line["text"] for line in lines] == ["one", "two", "", "y" * 2048, long[:1024], long[1024:]]
    assert all(abs(datetime.fromisoformat(line["time"]) - datetime.now(UTC)) < timedelta(minutes=5) for line in lines)
    assert printed(server.cli("logs", app)).startswith(f"{lines[0]['time']} stdout one\n")


def test_calls_that_run_at_once_keep_their_lines_apart(server, app):
    calls = [server.start_call(app, "say", pieces=[*word, "\n"], **{"pause-millis": 10}) for word in ("left", "RIGHT")]
    for call in calls:
        call.read_reply().ok()
    assert sorted(texts(server, app)) == ["RIGHT", "left"]


def test_a_trap_names_its_functions_to_the_owner_and_not_to_the_caller(server, app):
    reply = server.try_call(app, "stumble")
    assert reply.error == "call failed: the guest trapped: unreachable code was reached, as in an abort or a panic"
    last_words, cause, *frames = [(record["stream"], record["text"]) for record in records(server, app)]
    assert last_words == ("stderr", "last words")
    assert cause == ("trap", reply.error.replace("call failed", "stumble"))
    assert frames[:3] == [
        ("trap", f"  at {name}") for name in ("abort", "reconcile_the_books", "exports_talker_stumble")
    ]


def test_a_trace_is_bounded_in_frames_and_in_the_length_of_names(server):
    text = (paths.ROOT / "tests/guests/faulty.wat").read_bytes().replace(b"$recurse", b"$" + b"r" * 90_000)
    server.deploy("deep", assemble(text))
    assert_refused(server.try_call("deep", "recurse", n=1), 500, "stack overflow")
    assert_refused(server.try_call("deep", "abort", n=1), 500, "unreachable")
    lines = texts(server, "deep")
    assert (lines[1:-2], lines[-1]) == (["  at " + "r" * 200] * 24, "  at function 1")


@pytest.mark.parametrize("profile", [None, "sgx1"])
def test_the_deepest_stack_is_traced_when_memory_is_short(start_server, profile):
    server = start_server(memory="40M", sgx_profile=profile)
    server.deploy("diver")
    for _ in range(2):
        assert_refused(server.try_call("diver", "dive"), 500, "stack overflow")
    assert texts(server, "diver")[-1] == "  at down"


def test_a_deadline_is_logged_and_a_bad_request_is_not(server):
    server.deploy("slow", "talker", timeout_ms=300)
    assert server.try_call("slow", "say", pieces=7).status == 400
    assert server.try_call("slow", "say", pieces=["a"], **{"pause-millis": 60_000}).status == 504
    assert [record["stream"] for record in records(server, "slow")] == ["stdout", "trap"]


def test_the_log_says_how_many_lines_it_has_dropped(server, app):
    say(server, app, "".join(f"{i}\n" for i in range(3000)))
    first, *lines = records(server, app)
    assert [line["text"] for line in lines] == [str(i) for i in range(first["dropped"], 3000)]
    assert printed(server.cli("logs", app)).startswith(f"({first['dropped']} lines were dropped)\n")


def test_a_guest_cannot_drive_the_terminal(server, app):
    hostile = "\x1b[2J\r\x00\x9b\u202e\tend\r"
    say(server, app, hostile + "\n")
    assert texts(server, app) == [hostile]
    for flags in ([], ["--json"]):
        assert re.fullmatch(r"[ -~\n]*end[ -~\n]*", printed(server.cli("logs", app, *flags)))


def test_only_the_owner_reads_a_log(server):
    tenant = server.add_tenant("acme")
    server.deploy("theirs", "talker", tenant, access="private")
    tokens = [None, issue_token(server, "theirs", tenant), server.admin_token, tenant.token]
    assert [get_as(server, token, "/v1/apps/theirs/logs").status for token in tokens] == [401, 401, 403, 200]
    assert server.cli("logs", "theirs").returncode != 0


def test_following_gives_lines_as_they_come_across_a_deploy_and_ends_with_the_app(server, app):
    say(server, app, "before\n")
    command = [paths.CLOISTER, "logs", "-f", app, "--data", server.data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline().endswith(" before\n")
        server.deploy(app)
        say(server, app, "after\n")
        assert follower.stdout.readline().endswith(" after\n")
        server.manage("DELETE", f"/v1/apps/{app}").ok()
        assert (follower.stdout.read(), follower.wait(PATIENCE_S)) == ("(the app has been removed)\n", 0)


def test_followers_are_limited_and_one_that_leaves_frees_its_place(server, app):
    followers = [start_following(server, app) for _ in range(8)]
    assert [follower.read_reply().status for follower in followers] == [200] * 8
    assert_refused(start_following(server, app).read_reply(), 503, "8 clients")
    followers[0].close()
    wait_until(lambda: start_following(server, app).read_reply().status == 200, "another client may follow")


def test_the_host_sees_nothing_of_a_log(relayed):
    server, relay = relayed()
    server.deploy("talker")
    say(server, "talker", "a private remark\n")
    server.try_call("talker", "stumble")
    needles = ["a private remark", "reconcile_the_books"]
    assert all(needle in printed(server.cli("logs", "talker")) for needle in needles)
    seen = [*ring_recordings(relay), server.log.encode(), *(bytes(link.enclave.memory) for link in relay.links)]
    seen += [path.read_bytes() for path in server.data.rglob("*") if path.is_file()]
    assert not [needle for needle in needles for recorded in seen if needle.encode() in recorded]
