"""`cloister backup` and `cloister restore`."""

import fcntl
import os
import resource
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from guarding import secret_file
from helpers import assert_refused, assert_serving
from running import SAVED_AS, Exit, assert_fails, document, output

from harness import paths
from harness.crashes import Deployer, KeyWriter, Uploader
from harness.documents import Collection
from harness.keeper import Bucket, Value
from harness.polling import wait_until
from harness.server import run_cli
from harness.units import KIB

MARKER = "a tenant's own words "
VALUE = Value(MARKER, 100 * KIB)


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def backup(site, tmp_path):
    """Taken while the server runs, after the tenant has stored a value and a document."""
    server = site.start()
    Bucket(server, "theirs").set("key", VALUE)
    Collection(server, "papers", site.tenant.token).create().put("letter", VALUE.contents)
    assert "admin.token" in output(server.cli("backup", tmp_path / "back up"))
    return tmp_path / "back up"


def test_a_backup_is_sealed_and_opens_under_another_key_once_the_tenant_recovers(site, backup, start_server, tmp_path):
    files = files_of(backup)
    sealing_key = (site.data / "simulated-sealing.key").read_bytes()
    assert not any(secret in data for data in files.values() for secret in (MARKER.encode(), b"papers", sealing_key))
    assert not any(path.stat().st_mode & 0o077 for path in [backup, *backup.rglob("*")])
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=backup, check=True)

    assert "cloister recover" in output(run_cli("restore", backup, "--data", tmp_path / "elsewhere"))
    server = start_server(data=tmp_path / "elsewhere")
    assert (server.data / "simulated-sealing.key").read_bytes() != sealing_key
    assert server.ca_file.read_text() == site.server.ca_file.read_text()
    assert_serving(server)
    assert_refused(server.try_call("theirs", "get", bucket="", key="key"), 423)
    output(server.cli("recover", "--yes", "--token-file", secret_file(tmp_path, site.tenant)))
    assert Bucket(server, "theirs").get("key") == VALUE.summary
    assert Collection(server, "papers", site.tenant.token).get("letter") == VALUE.contents
    assert files_of(backup) == files


def test_a_backup_without_keys_takes_them_from_another_folder(site, start_server, tmp_path):
    made = document(run_cli("backup", tmp_path / "bare", "--without-keys", "--json", data=site.data))
    assert (made["blobs"], made["has_admin_token"]) == (len(site.blobs), False)
    assert {path.name for path in (tmp_path / "bare").iterdir()} == {"SHA256SUMS", "blobs", "store.db"}
    assert "Put the server's admin.token" in output(run_cli("restore", tmp_path / "bare", data=tmp_path / "keyless"))
    output(run_cli("restore", tmp_path / "bare", "--keys", site.data, data=tmp_path / "again"))
    assert Bucket(start_server(data=tmp_path / "again"), "theirs").get("key") is None


def test_each_backup_of_a_busy_server_is_one_whole_state(site, running_server, tmp_path):
    server = site.start()
    Collection(server, "papers").create()
    writers = [KeyWriter("keys"), Uploader("first"), Uploader("second"), Deployer("app")]
    for writer in writers:
        writer.write_next(server)
    is_done, spans = threading.Event(), []
    with ThreadPoolExecutor(len(writers)) as pool:
        running = [pool.submit(writer.write_until_cut_off, server, is_done) for writer in writers]
        try:
            for number in range(4):
                before = [writer.acknowledged for writer in writers]
                output(server.cli("backup", tmp_path / f"{number}"))
                spans.append([range(first, w.acknowledged + 2) for first, w in zip(before, writers, strict=True)])
            assert not any(each.done() for each in running)
        finally:
            is_done.set()
    for number, span in enumerate(spans):
        output(run_cli("restore", tmp_path / f"{number}", data=tmp_path / f"restored-{number}"))
        with running_server(data=tmp_path / f"restored-{number}") as restored:
            for writer, numbers in zip(writers, span, strict=True):
                assert writer.read(restored) in map(writer.state, numbers), writer.name


def test_the_server_keeps_what_it_deletes_for_as_long_as_a_backup_runs(site):
    """The test takes the backup's lock, and then lets go of it as a killed backup would."""
    server = site.start()
    shelf = Collection(server, "papers").create()
    earlier = site.blobs
    shelf.put("letter", VALUE.contents)
    [blob] = site.blobs - earlier
    held = site.data / "blobs/held" / blob.name
    lock = os.open(site.data / "blobs", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    shelf.remove("letter")
    wait_until(held.exists, "the blob has been set aside")
    server.manage("DELETE", "/v1/tenants/other").ok()
    site.start()
    assert held.exists()
    os.close(lock)
    site.server.manage("DELETE", "/v1/apps/hello").ok()
    wait_until(lambda: not held.parent.exists(), "the next deletion has cleared it away")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def edit_list(backup, edit):
    (backup / "SHA256SUMS").write_text(edit((backup / "SHA256SUMS").read_text()))


DAMAGES = {
    "has changed since": lambda backup: flip_a_bit(next((backup / "blobs").iterdir())),
    "store.db has changed": lambda backup: flip_a_bit(backup / "store.db"),
    "there is no such file": lambda backup: next((backup / "blobs").iterdir()).unlink(),
    "has been cut short": lambda backup: edit_list(backup, lambda text: "".join(text.splitlines(True)[:-1])),
    "a line that no backup has": lambda backup: edit_list(backup, lambda text: text.replace("ca.pem", "../ca.pem")),
    "is not a finished backup": lambda backup: (backup / "SHA256SUMS").unlink(),
}


def test_a_damaged_backup_is_refused_and_leaves_nothing(backup, tmp_path):
    for number, (phrase, damage) in enumerate(DAMAGES.items()):
        damage(copy := shutil.copytree(backup, tmp_path / f"{number}"))
        run = run_cli("restore", copy, data=tmp_path / "target")
        assert_fails(run, Exit.NOT_FOUND if "finished" in phrase else Exit.FAILED, phrase)
        assert not (tmp_path / "target").exists()


def test_a_list_that_an_editor_has_saved_still_counts(backup, tmp_path):
    text = (backup / "SHA256SUMS").read_text()
    for name, save in SAVED_AS.items():
        (backup / "SHA256SUMS").write_bytes(save(text))
        output(run_cli("restore", backup, data=tmp_path / name))
        assert files_of(tmp_path / name).keys() == files_of(backup).keys() - {"SHA256SUMS"}


def test_neither_command_writes_over_anything(site, backup, tmp_path):
    before = files_of(backup)
    assert_fails(site.server.cli("backup", backup), Exit.FAILED, "not empty", "name a new folder")
    assert_fails(site.server.cli("restore", backup), Exit.FAILED, "in use or not empty")
    assert_fails(run_cli("backup", tmp_path / "new", data=tmp_path / "none"), Exit.NOT_FOUND, "--data")
    assert files_of(backup) == before
    assert_serving(site.server)
    (tmp_path / "mounted/lost+found").mkdir(parents=True)
    output(run_cli("restore", backup, data=tmp_path / "mounted"))


def test_a_backup_that_runs_out_of_room_leaves_nothing(site, tmp_path):
    run = subprocess.run(
        [paths.CLOISTER, "backup", tmp_path / "new", "--data", site.data],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64 * KIB, 64 * KIB)),
    )
    assert_fails(run, Exit.FAILED, "cannot")
    assert not (tmp_path / "new").exists()


def test_a_lost_blob_is_reported_and_the_rest_is_saved(site, tmp_path):
    site.blobs.pop().unlink()
    run = run_cli("backup", tmp_path / "new", data=site.data)
    assert run.returncode == Exit.FAILED
    assert "lacks 1 of the sealed files" in run.stderr
    assert document(run_cli("restore", tmp_path / "new", "--json", data=tmp_path / "again"))["blobs"] == len(site.blobs)
