"""The clock follows authenticated time, never goes back, and holds nobody up."""

import contextlib
import select
import sqlite3
import ssl
import subprocess
import time
from dataclasses import replace
from hashlib import sha256

import pytest
from helpers import assert_serving, body_of, fetch

from harness import http, paths
from harness.certificates import Authority
from harness.clocks import Chrony, WrongClock
from harness.polling import PATIENCE_S, wait_until
from harness.rings import STATUSES, Message
from harness.server import run_cli

SECOND = 10**9
HOUR_S = 3600
YEAR_S = 365 * 24 * HOUR_S
FLOOR_SPACE = 3
FLOOR_LEAD_S = 5
NO_CHECK_TIME = 0x200000


@pytest.fixture
def start_chrony(authority, tmp_path_factory):
    with contextlib.ExitStack() as running:

        def start(identity=None, wall_s=0):
            folder = tmp_path_factory.mktemp("chrony")
            clock = WrongClock(folder, wall_s) if wall_s else None
            return running.enter_context(Chrony(folder, identity or authority.issue(), clock))

        yield start


@pytest.fixture
def chrony(start_chrony):
    return start_chrony()


@pytest.fixture
def nts(authority, chrony):
    return {"time_server": chrony.address, "time_ca": authority.pem_file, "time_interval": "20ms"}


@pytest.fixture
def host_clock(pytestconfig, tmp_path):
    if pytestconfig.getoption("platform") != "sim":
        pytest.skip("a library cannot be preloaded into Gramine")
    return WrongClock(tmp_path / "host")


@pytest.fixture
def launch(tmp_path, dns):
    """launch(*flags) starts a server without waiting until it listens, and gives the process and its log's reader."""
    log = tmp_path / "launched.log"
    with contextlib.ExitStack() as running:

        def start(*flags):
            fixed = ["--data", tmp_path / "launched", "--listen", "127.0.0.1:0", "--dns-server", dns.address]
            command = [paths.CLOISTER, "serve", *fixed, *flags]
            errors = running.enter_context(log.open("w"))
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors))
            running.callback(process.terminate)
            return process, log.read_text

        yield start


def has_announced(process):
    return bool(select.select([process.stdout], [], [], 0)[0])


def clock_of(server):
    return server.metrics()["clock"]


def settings_of(server):
    return server.manage("GET", "/v1/state").ok()["settings"]


def wall(server):
    return server.call("printer", "wall-nanos")


def assert_shows(server, shift_s=0, slack_s=1):
    before = time.time_ns()
    shown = wall(server) - shift_s * SECOND
    assert before - slack_s * SECOND < shown < time.time_ns() + slack_s * SECOND
    assert shown % 10**6 == 0


def wait_for_syncs(server, count=2):
    wanted = clock_of(server)["syncs"] + count
    wait_until(lambda: clock_of(server)["syncs"] >= wanted, f"{count} more syncs")


def wait_for_failure(server, words):
    wait_until(lambda: words in clock_of(server)["last_failure"], f"a sync fails with '{words}'")


def crash(server):
    server.process.kill()
    server.process.wait()


def ignoring_dates(server):
    """Its certificate follows its clock."""
    server.tls.verify_flags |= ssl.VerifyFlags(NO_CHECK_TIME)
    return server


def sent(relay, kind):
    return [message for _, message in list(relay.links[0].messages) if message.kind == kind]


def floor_writes(relay):
    return sum(message.a == FLOOR_SPACE for message in sent(relay, "PAGE_CHANGES"))


def saved_floor(server):
    with contextlib.closing(sqlite3.connect(server.data / "store.db")) as store:
        return store.execute("SELECT bytes FROM pages WHERE space = ?", [FLOOR_SPACE]).fetchall()


def on_replies(relay, change):
    """Passes each reply of the time server through change(link, message)."""

    def hook(link, done):
        return change(link, done) if link.requests[done.id].kind == "DATAGRAM" and done.payload else done

    relay.hooks["DONE"] = hook


def test_without_a_time_server_the_clock_follows_the_host_and_contacts_nobody(relayed):
    server, relay = relayed()
    server.deploy("printer")
    assert_shows(server)
    assert clock_of(server) == {"source": "host", "ahead_ms": 0}
    assert not sent(relay, "CONNECT") + sent(relay, "DATAGRAM")
    assert not {"time_servers", "time_roots"} & settings_of(server).keys()


def test_the_security_settings_name_the_time_servers_and_their_roots(start_server, nts, chrony, authority):
    settings = settings_of(start_server(**nts))
    assert settings["time_servers"] == chrony.address
    assert settings["time_roots"] == sha256(sha256(authority.der).digest()).hexdigest()


@pytest.mark.parametrize("wall_s", [-YEAR_S, YEAR_S])
def test_certificates_and_guests_follow_the_time_server_on_a_host_whose_clock_is_wrong(
    start_server, nts, host_clock, upstream, wall_s
):
    host_clock.shift(wall_s)
    server = start_server(enclave_path=host_clock.program, **nts)
    server.deploy("printer")
    server.deploy("relay")
    assert_shows(server)
    assert body_of(fetch(server, upstream.route(http.response(b"in date")).url)) == b"in date"
    clock = clock_of(server)
    assert clock["source"] == "nts"
    assert clock["syncs"] >= 1
    assert clock["sync_age_ms"] < PATIENCE_S * 1000


def test_cookies_are_renewed_without_another_key_exchange(relayed, nts):
    server, relay = relayed(**nts)
    wait_for_syncs(server, 12)
    assert len(sent(relay, "CONNECT")) == 1
    cookies = [message.payload[-140:-40] for message in sent(relay, "DATAGRAM")]
    assert len(set(cookies)) == len(cookies)


def test_a_time_server_that_has_lost_its_keys_is_asked_for_new_ones(start_server, nts, chrony):
    server = start_server(**nts)
    chrony.stop()
    chrony.start()
    wait_for_syncs(server)


@pytest.mark.parametrize("name", ["localhost", "upstream.test"])
def test_a_time_server_may_have_a_name_and_be_vouched_for_by_the_egress_roots(start_server, chrony, name):
    assert clock_of(start_server(time_server=f"{name}:{chrony.port}"))["syncs"] == 1


def altered(link, done):
    """The server's time of sending, about 18 hours off."""
    return replace(done, payload=done.payload[:41] + bytes([done.payload[41] ^ 1]) + done.payload[42:])


def stripped(link, done):
    return replace(altered(link, done), payload=done.payload[: 48 + 36])


def replayed(link, done):
    requests = {message.id for _, message in link.messages if message.kind == "DATAGRAM"}
    first = next(message for _, message in link.messages if message.kind == "DONE" and message.id in requests)
    return replace(done, payload=first.payload)


@pytest.mark.parametrize(
    ("change", "words"), [(altered, "not authentic"), (stripped, "not authentic"), (replayed, "not to this request")]
)
def test_a_reply_that_the_host_has_changed_is_refused(relayed, nts, change, words):
    server, relay = relayed(**nts)
    server.deploy("printer")
    on_replies(relay, change)
    wait_for_failure(server, words)
    before = clock_of(server)
    wait_until(lambda: clock_of(server)["failures"] > before["failures"], "it has tried again")
    assert clock_of(server)["syncs"] == before["syncs"]
    assert_shows(server)
    assert words in server.log
    del relay.hooks["DONE"]
    wait_for_syncs(server)


def test_a_delayed_reply_is_refused(relayed, nts):
    server, relay = relayed(**nts)
    held = []
    on_replies(relay, lambda link, done: held.append(done))
    wait_for_failure(server, "no reply came within 1000 ms")
    syncs = clock_of(server)["syncs"]
    late = []

    def deliver_the_one_before(link, done):
        late.append(held.pop(0))
        held.append(done)
        return late[-1]

    on_replies(relay, deliver_the_one_before)
    wait_until(lambda: late and late[0] in sent(relay, "DONE"), "a late reply has been delivered")
    clock = clock_of(server)
    assert clock["syncs"] == syncs
    assert clock["sync_age_ms"] >= 1000


def test_a_host_that_overstates_the_round_trip_gains_nothing(relayed, nts):
    server, relay = relayed(**nts)
    server.deploy("printer")
    on_replies(relay, lambda link, done: replace(done, b=HOUR_S * SECOND))
    wait_for_syncs(server)
    assert_shows(server)


def test_calls_are_answered_and_the_clock_runs_on_while_the_time_server_is_silent(start_server, nts, chrony):
    server = start_server(**nts)
    server.deploy("hello")
    server.deploy("printer")
    chrony.fall_silent()
    wait_until(lambda: assert_serving(server) or "no reply came" in server.log, "a sync has timed out")
    assert clock_of(server)["sync_age_ms"] >= 1000
    assert_shows(server)
    chrony.speak_again()
    wait_for_syncs(server)


def test_the_median_of_the_servers_that_answer_is_taken(start_server, start_chrony, nts):
    servers = [start_chrony(wall_s=wall_s) for wall_s in (0, HOUR_S, 120, -HOUR_S)]
    servers[0].stop()
    server = start_server(**nts | {"time_server": [each.address for each in servers]})
    ignoring_dates(server).deploy("printer")
    assert_shows(server, 120)
    assert f"port {servers[0].port}: the key exchange failed: the connection was refused" in server.log


def test_no_client_is_served_until_the_first_time_has_come(launch, chrony, authority):
    chrony.stop()
    process, log = launch("--time-server", chrony.address, "--time-ca", authority.pem_file, "--time-interval", "20ms")
    wait_until(lambda: "refused; no client is served until the time is known" in log(), "it says why it waits")
    assert not has_announced(process)
    chrony.start()
    assert process.stdout.readline().startswith(b"listening on ")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("issuer", "the certificate is not trusted"),
        ("name", "IP address mismatch"),
        ("expired", "its certificate has expired"),
        ("early", "its certificate is not valid yet"),
        ("protocol", "the server speaks TLS, but not NTS"),
    ],
)
def test_a_time_server_with_a_bad_certificate_is_not_believed(
    launch, start_chrony, authority, upstream, tmp_path, fault, words
):
    address = {
        "issuer": lambda: start_chrony(Authority(tmp_path / "other").issue()).address,
        "name": lambda: start_chrony(authority.issue(["upstream.test"])).address,
        "expired": lambda: start_chrony(authority.issue(days=-1)).address,
        "early": lambda: start_chrony(wall_s=-YEAR_S).address,
        "protocol": lambda: f"127.0.0.1:{upstream.port}",
    }[fault]()
    process, log = launch("--time-server", address, "--time-ca", authority.pem_file)
    wait_until(lambda: words in log(), "it says why it waits")
    assert not has_announced(process)
    process.terminate()
    assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--time-server", "nts://127.0.0.1"], "--time-server"),
        (["--time-server", "127.0.0.1", "--time-server", "127.0.0.1:4460"], "is given twice"),
        ([f"--time-server=127.0.0.1:{port}" for port in range(1, 7)], "limit of 5 servers"),
        (["--time-ca", "ca.pem"], "--time-ca needs --time-server"),
    ],
)
def test_bad_time_settings_are_refused(tmp_path, flags, words):
    outcome = run_cli("serve", "--data", tmp_path / "data", "--listen", "127.0.0.1:0", *flags)
    assert outcome.returncode != 0
    assert words in outcome.stderr


def test_a_jump_of_the_hosts_clock_moves_the_time_by_a_minute_at_most(start_server, nts, chrony, host_clock):
    server = start_server(enclave_path=host_clock.program, **nts)
    server.deploy("printer")
    chrony.stop()
    wait_for_failure(server, "refused")
    host_clock.shift(YEAR_S, YEAR_S)
    assert_shows(server, 60, slack_s=2)
    shown = wall(server)
    chrony.start()
    wait_for_syncs(server)
    assert wall(server) >= shown
    assert 0 < clock_of(server)["ahead_ms"] <= 61_000


def test_the_clock_does_not_go_back_after_a_crash_until_it_is_reset(start_server, host_clock):
    host_clock.shift(YEAR_S)
    first = ignoring_dates(start_server(enclave_path=host_clock.program, may_exit=True))
    first.deploy("printer")
    assert_shows(first, YEAR_S)
    shown = wall(first)
    crash(first)

    host_clock.shift(0)
    second = ignoring_dates(start_server(data=first.data, enclave_path=host_clock.program, may_exit=True))
    assert shown <= wall(second) <= shown + FLOOR_LEAD_S * SECOND
    assert "--reset-clock" in second.log
    assert clock_of(second)["ahead_ms"] > (YEAR_S - HOUR_S) * 1000
    second.stop()

    for flag in (True, False):
        later = start_server(data=first.data, enclave_path=host_clock.program, reset_clock=flag, may_exit=True)
        assert_shows(later, slack_s=FLOOR_LEAD_S + 1)
        later.stop()


def test_the_clock_does_not_go_back_with_its_time_server(start_server, start_chrony, nts, tmp_path, authority):
    clock = WrongClock(tmp_path, 200)
    with Chrony(tmp_path, authority.issue(), clock) as chrony:
        options = nts | {"time_server": chrony.address, "may_exit": True}
        first = start_server(**options)
        first.deploy("printer")
        assert_shows(first, 200)
        shown = wall(first)
        clock.shift(0)
        wait_until(lambda: clock_of(first)["ahead_ms"] > 100_000, "it has heard the earlier time")
        assert wall(first) >= shown
        shown = wall(first)
        crash(first)
        assert wall(start_server(data=first.data, **options)) >= shown


def test_a_floor_from_the_hosts_word_does_not_bind_a_time_server(start_server, nts, host_clock):
    host_clock.shift(YEAR_S)
    first = ignoring_dates(start_server(enclave_path=host_clock.program, may_exit=True))
    first.deploy("printer")
    assert_shows(first, YEAR_S)
    first.stop()
    second = start_server(data=first.data, enclave_path=host_clock.program, **nts)
    assert clock_of(second)["ahead_ms"] == 0
    assert "it now follows them" in second.log


def test_a_damaged_floor_is_reported_and_not_believed(start_server):
    first = start_server(may_exit=True)
    first.deploy("printer")
    wall(first)
    first.stop()
    with contextlib.closing(sqlite3.connect(first.data / "store.db")) as store, store:
        assert store.execute("UPDATE pages SET bytes = randomblob(88) WHERE space = ?", [FLOOR_SPACE]).rowcount == 1
    second = start_server(data=first.data)
    assert "the clock's floor was sealed by another enclave or machine, or is damaged" in second.log
    assert_shows(second)


def test_the_floor_is_not_written_for_each_call(relayed):
    began = time.monotonic()
    server, relay = relayed()
    server.deploy("printer")
    for _ in range(50):
        wall(server)
    assert 1 <= floor_writes(relay) <= 1 + (time.monotonic() - began) / (FLOOR_LEAD_S - 1)


def test_the_floor_is_not_written_while_nothing_needs_the_time(start_server, host_clock):
    server = start_server(enclave_path=host_clock.program)
    server.deploy("hello")
    server.deploy("printer")
    wall(server)
    before = saved_floor(server)
    host_clock.shift(120, 120)
    assert_serving(server)
    server.add_tenant("later")  # Writes reach the disk in order.
    assert saved_floor(server) == before
    wall(server)
    assert saved_floor(server) != before


def test_a_guest_sees_no_time_before_the_floor_is_saved_and_waits_alone(relayed):
    server, relay = relayed()
    held = []
    relay.hooks["PAGE_CHANGES"] = lambda link, write: held.append(write) if write.a == FLOOR_SPACE else write
    server.deploy("hello")
    server.deploy("printer")
    call = server.start_call("printer", "wall-nanos")
    server.wait_for_calls(1)
    assert_serving(server)
    assert call.is_pending()
    del relay.hooks["PAGE_CHANGES"]
    relay.links[0].host.send(held[0])
    assert call.read_reply().value > 0


def test_the_clock_runs_on_when_the_disk_is_full(relayed):
    server, relay = relayed()
    full = STATUSES.index("DISK_FULL")
    relay.hooks["PAGE_CHANGES"] = lambda link, write: (
        link.enclave.send(Message("DONE", write.id, full)) if write.a == FLOOR_SPACE else write
    )
    server.deploy("printer")
    assert_shows(server)
    wait_until(lambda: "cannot save the clock's floor" in server.log, "the operator is told")
