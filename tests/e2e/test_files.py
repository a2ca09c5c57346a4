"""What a guest gets from wasi:filesystem: through a C library (filer), and as a guest of Enclave OS does (keyed)."""

import itertools
import os
import resource
import time

import pytest
from helpers import assert_refused, assert_serving, within_budget

from harness import filer, http
from harness.filer import Step, summary
from harness.polling import wait_until
from harness.sealed import Entry, OperatorStore, fields
from harness.units import KIB, MIB

APPS = ["filer", "keyed", "dialer", "hello"]
SERVER_OPTIONS = {"memory": "40M"}
FOLDERS = (f"folder-{i}" for i in itertools.count())
BLOCK, TIB = 16 * KIB, 1 << 40
LARGE_BYTES = int(os.environ.get("LARGE_FILE_MIB", "48")) * MIB


@pytest.fixture
def here():
    return next(FOLDERS)


def expect(server, *pairs, app="filer"):
    """Each is a step and its outcome, or just a step that must succeed silently."""
    pairs = [(each, "") if isinstance(each, Step) else each for each in pairs]
    steps = [step for step, _ in pairs]
    assert list(zip(steps, filer.run(server, app, *steps), strict=True)) == pairs


def holds(path, text, size):
    return Step("check", path, text), str(size)


def used_bytes(server, tenant=None):
    return server.manage("GET", "/v1/state", tenant=tenant).ok()["disk_used_bytes"]


def wait_for_file(server, path, app="filer"):
    expect(server, Step("await", path), app=app)


def test_stdio_writes_appends_and_reads_across_calls(server, here):
    path = f"{here}/not/made/é.txt"
    expect(server, Step("put", path, "abc", 30))
    expect(server, Step("append", f"/{path}", "abc", 99 * KIB))
    expect(server, holds(f"./{path}", "abc", 30 + 99 * KIB), (Step("list", f"{here}/not"), "made/ "))


def test_refusals_have_the_errors_of_posix(server, here):
    file, name = f"{here}/file", "n" * 255
    expect(
        server,
        Step("put", file, size=1),
        (Step("put", here), "EISDIR"),
        (Step("put", f"{here}/new/"), "EISDIR"),
        (Step("put", f"{file}/below"), "ENOTDIR"),
        (Step("stat", f"{file}/"), "ENOTDIR"),
        (Step("open", file, "rd"), "ENOTDIR"),
        (Step("mkdir", f"{here}/missing/below"), "ENOENT"),
        (Step("rename", here, f"{here}/inside"), "EINVAL"),
        (Step("rmdir", here), "ENOTEMPTY"),
        (Step("stat", f"{here}/../../outside"), "EPERM"),
        (Step("symlink", f"{here}/absolute", "/etc/passwd"), "EPERM"),
        Step("symlink", f"{here}/up", "../.."),
        (Step("list", f"{here}/up"), "EPERM"),
        Step("symlink", f"{here}/circle", "circle"),
        (Step("stat", f"{here}/circle"), "ELOOP"),
        Step("put", f"{here}/{name}"),
        (Step("put", f"{here}/{name}n"), "ENAMETOOLONG"),
        (Step("stat", "a/" * 2049), "ENAMETOOLONG"),
        Step("open", file, "r"),
        Step("advise"),
        (Step("write", size=1), "EBADF"),
        (Step("resize"), "EBADF"),
        holds(file, "x", 1),
    )


def test_a_file_keeps_its_inode_number_and_the_time_that_it_was_given(server, here):
    old, new = f"{here}/old", f"{here}/new"
    before = time.time()
    _, number, written, other = filer.run(
        server, "filer", Step("put", old), Step("inode", old), Step("time", old), Step("inode", here)
    )
    assert before - 1 < float(written) < time.time() + 1
    assert number != other
    expect(server, Step("set-time", old, offset=1234, size=5), Step("rename", old, new))
    expect(server, (Step("time", new), "1234.000000005"), (Step("inode", new), number))
    expect(server, Step("symlink", old, "new"), (Step("inode", old), number))
    expect(server, Step("open", new, "w"), Step("set-time", offset=7), (Step("time", new), "7.000000000"))


def test_a_directory_larger_than_the_journal_is_listed_in_order_and_moved_whole(server, here):
    names = [f"{i:03}" for i in range(400)]
    listing = "".join(f"{name} " for name in names)
    expect(server, *(Step("put", f"{here}/a/{name}") for name in names[::-1]), (Step("list", f"{here}/a"), listing))
    expect(server, Step("rename", f"{here}/a", f"{here}/b"), (Step("list", f"{here}/b"), listing))


def test_a_hole_costs_nothing_and_reads_as_zeros(server, here):
    before = used_bytes(server)
    expect(
        server,
        Step("open", here, "rwc"),
        Step("pwrite", size=2, offset=TIB - 2),
        (Step("pwrite", size=1, offset=TIB), "EFBIG"),
        (Step("resize", size=TIB + 1), "EFBIG"),
        (Step("pread", size=100 * KIB, offset=TIB - 40 * KIB), summary(bytes(40 * KIB - 2) + b"xx")),
        Step("sync"),
    )
    assert used_bytes(server) - before < 20 * KIB
    expect(server, Step("open", here, "rw"), Step("resize", size=5), (Step("read", size=9), summary(bytes(5))))
    assert used_bytes(server) - before < KIB


def test_a_file_that_is_cut_and_grown_shows_none_of_its_old_bytes(server, here):
    expect(
        server,
        Step("put", here, size=3 * MIB),
        Step("open", here, "rw"),
        Step("resize", size=10),
        Step("resize", size=3 * MIB),
        (Step("read", size=3 * MIB), summary(b"x" * 10 + bytes(3 * MIB - 10))),
    )


def test_a_file_larger_than_the_budget_passes_through_and_its_room_comes_back(server, here):
    before = used_bytes(server)
    with within_budget(server):
        call = filer.start(server, "filer", Step("put", here, "0123456", LARGE_BYTES))
        assert_serving(server)
        assert filer.finish(call) == [""]
        expect(server, holds(here, "0123456", LARGE_BYTES))
    expect(server, Step("put", here, "new", 3), holds(here, "new", 3))
    wait_until(lambda: used_bytes(server) - before < KIB, "the old blocks are gone")


def test_calls_at_once_see_each_others_files_and_lose_no_append(server, here):
    def appender(letter):
        appends = [Step("write", text=letter, size=1000)] * 50
        return filer.start(server, "filer", Step("open", f"{here}/log", "wca"), Step("await", f"{here}/go"), *appends)

    calls = [appender("x") for _ in range(8)]
    server.wait_for_calls(8)
    expect(server, Step("put", f"{here}/go"))
    assert {line for call in calls for line in filer.finish(call)} == {""}
    expect(server, holds(f"{here}/log", "x", 8 * 50 * 1000))


def test_a_read_while_another_call_cuts_the_file_gives_only_bytes_that_it_held(server, here):
    expect(server, Step("put", here, size=BLOCK))
    rewrites = [Step("resize", size=1), Step("sync"), Step("pwrite", size=BLOCK), Step("sync")] * 15
    writer = filer.start(server, "filer", Step("open", here, "w"), *rewrites)
    found = filer.run(server, "filer", Step("open", here, "r"), *[Step("pread", size=BLOCK)] * 60)
    assert set(filer.finish(writer)) == {""}
    assert set(found[1:]) <= {summary(b"x"), summary(b"x" * BLOCK)}


def test_a_file_that_another_call_deletes_lasts_while_it_is_open(server, here):
    file = f"{here}/file"
    expect(server, Step("put", file, size=100 * KIB))
    before = used_bytes(server)
    steps = [Step("open", file, "r"), Step("put", f"{here}/open"), Step("await", f"{here}/gone")]
    reader = filer.start(server, "filer", *steps, Step("read", size=MIB))
    expect(server, Step("await", f"{here}/open"), Step("unlink", file), Step("put", f"{here}/gone"))
    assert filer.finish(reader)[-1] == summary(b"x" * 100 * KIB)
    assert used_bytes(server) < before - 99 * KIB


def test_a_tenant_with_little_memory_still_writes_a_large_file(server):
    server.deploy("cramped", "filer", server.add_tenant("cramped", memory_bytes=2 * MIB))
    expect(server, Step("put", "file", size=2 * MIB), holds("file", "x", 2 * MIB), app="cramped")


def test_writes_outlast_a_trap_and_a_deadline(server, here):
    server.deploy("hasty", "filer", timeout_ms=300)
    for ending, status in [(Step("trap"), 500), (Step("await", "never"), 504)]:
        call = filer.start(server, "hasty", Step("open", here, "wca"), Step("write", size=7), ending)
        assert call.read_reply().status == status
    server.deploy("hasty", "filer")
    expect(server, holds(here, "x", 14), app="hasty")


def test_files_are_an_apps_own_and_go_with_it(server, here):
    expect(server, Step("put", here))
    before = used_bytes(server)
    server.deploy("passing", "filer")
    expect(server, (Step("list", "/"), ""), Step("put", here, size=MIB), app="passing")
    expect(server, holds(here, "x", 0))
    server.manage("DELETE", "/v1/apps/passing").ok()
    wait_until(lambda: used_bytes(server) <= before, "the app's files are gone")
    server.deploy("passing", "filer")
    expect(server, (Step("list", "/"), ""), app="passing")


def test_the_disk_limit_refuses_the_write_that_passes_it_and_allows_deletions(server):
    tenant = server.add_tenant("tight")
    server.deploy("tight", "filer", tenant)
    limit = used_bytes(server, tenant) + MIB
    server.manage("PUT", "/v1/tenants/tight/limits", {"disk_bytes": limit}).ok()
    steps = [Step("put", "kept", size=300 * KIB), (Step("put", "large", size=MIB), "EDQUOT"), Step("open", "kept", "w")]
    expect(server, *steps, (Step("pwrite", size=16 * KIB, offset=MIB), "EDQUOT"), app="tight")
    assert limit - 16 * KIB < used_bytes(server, tenant) <= limit
    server.manage("PUT", "/v1/tenants/tight/limits", {"disk_bytes": 1}).ok()
    expect(
        server,
        holds("kept", "x", 300 * KIB),
        (Step("mkdir", "more"), "EDQUOT"),
        Step("open", "kept", "w"),
        Step("write", text="y", size=300 * KIB),
        Step("unlink", "large"),
        app="tight",
    )
    expect(server, holds("kept", "y", 300 * KIB), (Step("list", "/"), "kept "), app="tight")


def test_any_text_is_a_path_of_its_own_for_a_guest_of_enclave_os(server):
    keys = ["a/b/c", "a", "a/b", "a/b/c/d", "a//b", "a/b/", "a/./b", "x/../a", "../a", "..", "", "\0", "é" * 2000]
    keys += ["https://example.org/?q=1", "%" + "0" * 64]
    for key in keys:
        assert server.call("keyed", "set", key=key, value=f"old and longer {key}") == {"ok": None}
        assert server.call("keyed", "set", key=key, value=f"of {key}") == {"ok": None}
    assert [server.call("keyed", "get", key=key) for key in keys] == [{"ok": f"of {key}"} for key in keys]
    for key in ["missing", "missing/too", "a/b/c/e"]:
        assert server.call("keyed", "get", key=key) == {"err": "no-entry"}
    others = ["/a/b/c", "./a/b/c", "a/b"]
    assert [server.call("keyed", "are-same", key="a/b/c", other=other) for other in others] == [True, True, False]


@pytest.mark.parametrize(("function", "arguments"), [("tcp", {}), ("udp", {}), ("look-up", {"name": "localhost"})])
def test_sockets_and_lookups_are_denied(server, function, arguments):
    assert server.call("dialer", function, **arguments) == {"err": "access-denied"}


def test_a_standard_import_that_is_lacking_links_and_traps_by_name(server):
    reply = server.try_call("dialer", "utc-offset")
    assert_refused(reply, 500, "wasi:clocks/timezone")
    assert "utc-offset" in reply.error


@pytest.fixture
def filer_site(site):
    site.start().deploy("filer")
    return site


def test_a_kill_keeps_what_was_returned_or_synced_and_all_of_it_is_sealed(filer_site):
    site, secret = filer_site, "a-name-and-text-that-the-host-must-not-see"
    expect(site.server, Step("put", secret, secret, 100 * KIB), Step("put", "orphan", size=MIB))
    before = used_bytes(site.server)
    steps = [Step("open", "orphan", "r", slot=1), Step("unlink", "orphan"), Step("open", "synced", "wc")]
    steps += [Step("write", size=9), Step("sync"), Step("put", "unsynced"), Step("await", "never")]
    with filer.start(site.server, "filer", *steps):
        wait_for_file(site.server, "unsynced")
        site.kill("host")
    assert not any(secret.encode() in file.read_bytes() for file in site.data.rglob("*") if file.is_file())
    expect(site.start(), holds(secret, secret, 100 * KIB), holds("synced", "x", 9))
    assert used_bytes(site.server) < before - MIB


def test_a_kill_never_tears_a_file_that_is_replaced_by_renaming(filer_site):
    site, size = filer_site, 700 * KIB
    rounds = [[Step("put", "draft", str(i % 2), size), Step("rename", "draft", "file")] for i in range(100)]
    version = site.state()["version"]
    with filer.start(site.server, "filer", *itertools.chain(*rounds), Step("await", "never")):
        wait_until(lambda: site.state()["version"] > version + 5, "some rounds are durable")
        site.kill("enclave")
    found = filer.run(site.start(), "filer", Step("check", "file", "0"), Step("check", "file", "1"))
    assert sorted(found) == ["0", str(size)]


def test_a_full_disk_fails_the_call_whose_writes_it_loses(filer_site):
    server = filer_site.server
    server.deploy("tally")
    expect(server, Step("put", "kept", size=KIB))
    assert server.exchange(http.request("GET", "/apps/tally/")).status == 200
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    reply = filer.start(server, "filer", Step("put", "kept", "y", 2 * KIB)).read_reply()
    assert reply.status >= 500
    assert "cannot store the app's files" in reply.error
    assert "disk is full" in reply.error
    assert_refused(server.exchange(http.request("GET", "/apps/tally/")), 500, "cannot store the app's files")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    expect(server, holds("kept", "x", KIB), Step("put", "more"))


def test_a_forged_record_ends_the_call_and_harms_nothing_else(filer_site):
    site = filer_site
    expect(site.server, *(Step("put", name, size=1) for name in ["entry", "inode", "sound"]))
    site.server.stop()
    store = OperatorStore(site.data)
    prefix = b"d" + fields(store.entries[b"afiler"].value)["id"]
    in_root = prefix + b"d" + (1).to_bytes(8, "little")
    store.entries[in_root + b"entry"] = Entry(b"short", b"")
    store.entries[prefix + b"i" + store.entries[in_root + b"inode"].value[:8]] = Entry(b"\xff" * 72, b"")
    store.forge()
    server = site.start()
    for name in ["entry", "inode"]:
        assert "forged file" in filer.start(server, "filer", Step("check", name)).read_reply().error
    expect(server, holds("sound", "x", 1))
