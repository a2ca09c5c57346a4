"""The WASI that guests get: through a C library and the preview-1 adapter (printer), and directly (poller)."""

import time
import zlib

import pytest

from harness import paths
from harness.units import KIB, MIB

APPS = ["printer", "poller", "quitter", "hello"]

MS = 10**6
HOUR = 3_600_000 * MS
NEVER = 2**64 - 1


def assert_call_fails(reply, words):
    assert reply.status == 500
    assert reply.error.startswith("call failed:")
    assert words in reply.error


def test_printing_succeeds_and_the_host_sees_none_of_it(server):
    secret = "printed-in-the-enclave"
    assert server.call("printer", "print", text=secret, times=2000) == 2000 * (len(secret) + 1)
    assert server.call("printer", "print", text=secret * 50_000, times=1) == 50_000 * len(secret) + 1
    assert server.call("printer", "complain", text=secret) == len(secret) + 1
    assert secret not in server.log


def test_a_guest_has_no_environment(server):
    assert server.call("printer", "has-variable", name="PATH") is False
    assert server.call("printer", "is-terminal") is False
    assert server.call("poller", "has-arguments-or-folder") is False


def test_standard_input_is_closed(server):
    assert server.call("printer", "input-is-empty") is True
    assert server.call("poller", "count-closed-reads") == 6
    assert server.call("poller", "streams-are-ready") is True


def test_opening_a_file_never_reaches_the_hosts_disk(server, tmp_path):
    for path in ("notes.txt", str(tmp_path / "notes.txt")):
        assert server.call("printer", "open", path=path) == 0
    assert not list(tmp_path.iterdir())


def test_a_write_must_keep_to_check_write_unless_it_blocks(server):
    room = server.call("poller", "check-write")
    assert room == 64 * KIB
    assert server.call("poller", "write", bytes=0, blocking=False) is True
    assert server.call("poller", "write", bytes=room, blocking=False) is True
    assert server.call("poller", "write", bytes=MIB, blocking=True) is True
    assert_call_fails(server.try_call("poller", "write", bytes=room + 1, blocking=False), "check-write allows 65536")


def test_exiting_fails_the_call(server):
    assert_call_fails(server.try_call("printer", "quit", status=0), "exited with success")
    assert_call_fails(server.try_call("printer", "quit", status=3), "exited with failure")
    assert_call_fails(server.try_call("quitter", "quit", code=42), "exited with status 42")


def test_clocks_show_whole_milliseconds(server):
    assert server.call("printer", "resolution-nanos") == [MS, MS]
    readings = [server.call("printer", "monotonic-nanos") for _ in range(5)]
    assert readings == sorted(readings)
    wall = server.call("printer", "wall-nanos")
    assert abs(wall - time.time_ns()) < HOUR
    assert all(reading % MS == 0 for reading in [*readings, wall])


def test_a_sleep_never_ends_early(server):
    for millis in (0, 1, 30):
        before = time.monotonic_ns()
        assert server.call("printer", "nap", millis=millis) >= millis * MS
        assert time.monotonic_ns() - before >= millis * MS
    assert server.call("poller", "alarm", nanos=200 * MS + 1) == [False, True, True]
    assert server.call("poller", "alarm", nanos=0) == [True, True, True]


def test_poll_reports_just_what_is_ready(server):
    assert server.call("poller", "race", nanos=[HOUR, 0, NEVER, 0]) == [1, 3]
    assert server.call("poller", "race", nanos=[NEVER, HOUR, 5 * MS]) == [2]


def test_poll_refuses_an_empty_or_huge_list(server):
    assert_call_fails(server.try_call("poller", "race", nanos=[]), "polled an empty list")
    assert server.call("poller", "poll-many", count=16384) == 16384
    assert_call_fails(server.try_call("poller", "poll-many", count=16385), "the limit is 16384")


def test_a_sleeper_waits_alone_and_ends_with_its_client(server):
    with server.start_call("poller", "race", nanos=[NEVER]) as sleeper:
        server.wait_for_calls(running=1)
        assert server.call("hello", "hello", name="you") == "Hello, you!"
        assert sleeper.is_pending()
    server.wait_for_calls(running=0)


@pytest.mark.parametrize("nanos", [HOUR, NEVER])
def test_a_sleep_ends_at_the_deadline_of_the_call(server, nanos):
    server.deploy("impatient", "poller", timeout_ms=50)
    assert server.try_call("impatient", "race", nanos=[nanos]).status == 504


def test_handles_are_limited_only_while_they_are_held(server):
    server.call("poller", "make-timers", count=200_000, drop=True)
    assert_call_fails(server.try_call("poller", "make-timers", count=200_000, drop=False), "handles")


def test_random_bytes_are_complete_and_never_repeat(server):
    first, second = (bytes(server.call("printer", "random", bytes=200_000)) for _ in range(2))
    assert len(first) == 200_000
    assert len(zlib.compress(first + second)) > 400_000
    assert first != second
    assert server.call("printer", "random", bytes=0) == []
    assert len({number for _ in range(2) for number in server.call("poller", "random-numbers")}) == 10


def test_one_request_for_random_bytes_is_limited(server):
    assert server.call("poller", "count-random-bytes", len=16 * MIB) == 16 * MIB
    assert_call_fails(server.try_call("poller", "count-random-bytes", len=16 * MIB + 1), "the limit is 16777216")


@pytest.mark.parametrize("version", [b"0.2.0", b"0.2.9"])
def test_any_patch_version_links(server, version):
    component = paths.guest("printer").read_bytes()
    assert b"wasi:io/streams@0.2.6" in component
    server.deploy("patched", component.replace(b"@0.2.6", b"@" + version))
    assert server.call("patched", "print", text="hi", times=1) == 3


def test_a_standard_import_that_is_missing_traps_by_name(server):
    server.deploy("patched", paths.guest("poller").read_bytes().replace(b"get-random-u64", b"get-random-u65"))
    assert server.call("patched", "check-write") > 0
    assert_call_fails(server.try_call("patched", "random-numbers"), "get-random-u65")
